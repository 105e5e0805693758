/** A manifest describes objects at rest. These put back on it what a release has changed since. */

import type { Rollout } from '../api/rollout.ts';
import { sameData } from '../kube/digest.ts';
import { isFields } from '../kube/fields.ts';
import { HASH_LABEL, MANAGED_BY } from '../kube/keys.ts';
import { type KubeObject, keyOf, type ObjectRef, refOf, type Service } from '../kube/kube.ts';
import { marked, merged } from '../kube/metadata.ts';
import type { Problem } from '../kube/problem.ts';
import { SOURCE } from '../model/source.ts';
import type { MatchRule, Reading, RouteRef, RouterInput } from '../routers/router.ts';
import { routerOf } from '../routers/routers.ts';
import { isRouteMark } from './exported.ts';

/** A route that a live Rollout holds. */
export interface Hold {
  rollout: Rollout;
  place: RouteRef;
  /** The Rollout is blue-green, or is about to be, and this is a canary's route. */
  outgrown?: boolean;
}

export function refsOf({ rollout, place }: Hold): ObjectRef[] {
  return routerOf(place).refs(place, rollout.metadata.namespace ?? '');
}

/** The step that last set a header or mirror route. */
function ruleOf({ rollout, place }: Hold): MatchRule | undefined {
  const rules = (rollout.spec?.strategy?.canary?.steps ?? []).map(
    ({ setHeaderRoute, setMirrorRoute }): MatchRule | undefined => {
      if (setHeaderRoute?.match?.length && setHeaderRoute.name === place.route) return { setHeaderRoute };
      return setMirrorRoute?.match?.length && setMirrorRoute.name === place.route
        ? { setMirrorRoute }
        : undefined;
    },
  );
  return rules.slice(0, (rollout.status?.currentStepIndex ?? 0) + 1).findLast(Boolean) ?? rules.find(Boolean);
}

function isReleasing({ status }: Rollout): boolean {
  return status?.stableRS !== status?.currentPodHash && !status?.abort;
}

const agree = (a: Reading, b: Reading): boolean =>
  'value' in a && 'value' in b && sameData([a.value, a.also], [b.value, b.also]);

/** A Service's selector is replaced whole by an apply. Its pin is kept even when no readable Rollout names it. */
function withPin(body: KubeObject, live: KubeObject): KubeObject {
  const hash = live.kind === 'Service' && (live as Service).spec?.selector?.[HASH_LABEL];
  if (!hash || !live.metadata.annotations?.[MANAGED_BY] || !isFields(body.spec)) return body;
  const selector = merged((body as Service).spec.selector, { [HASH_LABEL]: hash });
  return { ...body, spec: { ...body.spec, selector } };
}

/**
 * The body, with each held route at its live value. `lookup` gives live objects. A manifest that leaves no room
 * for a route is a problem only during a release: at rest, that is how a route is renamed or removed.
 */
export function withRoutes(
  body: KubeObject,
  live: KubeObject,
  holds: readonly Hold[],
  lookup: RouterInput['lookup'],
): { body: KubeObject } | { problem: Problem } {
  const key = keyOf(refOf(body));
  const marks = Object.entries(live.metadata.annotations ?? {}).filter(
    ([name]) => isRouteMark(name) && name !== SOURCE,
  );
  let carried = withPin(marked(body, 'annotations', Object.fromEntries(marks)), live);
  for (const hold of holds) {
    const { rollout, place } = hold;
    const router = routerOf(place);
    const reading = router.read(place, { rollout, lookup });
    if ('problem' in reading) continue;
    const routerInput: RouterInput = {
      rollout,
      lookup: (ref) => (keyOf(ref) === key ? carried : lookup(ref)),
    };
    // A write would also mark the object as held, which is for a step to do.
    if (agree(router.read(place, routerInput), reading)) continue;
    for (const edit of router.write(place, reading.value, routerInput, ruleOf(hold))) {
      if ('put' in edit && keyOf(refOf(edit.put)) === key) carried = edit.put;
    }
    const after = router.read(place, routerInput);
    if ('problem' in after && isReleasing(rollout) && !hold.outgrown) {
      const message = `would break a route that Rollout "${rollout.metadata.name}" is releasing through: ${after.problem}`;
      return { problem: { path: ['spec'], message, remedy: 'or finish or abort that release first' } };
    }
  }
  return { body: carried };
}

/** An apply removes a field that the last one set. For `replicas` that would shrink a workload to one pod. */
export function withReplicas(body: KubeObject, live: KubeObject): KubeObject {
  if (!isFields(body.spec) || !isFields(live.spec)) return body;
  const replicas = body.spec.replicas ?? live.spec.replicas;
  return replicas === undefined ? body : { ...body, spec: { ...body.spec, replicas } };
}
