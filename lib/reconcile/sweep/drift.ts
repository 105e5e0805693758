import { isDeepStrictEqual } from 'node:util';
import type { Rollout } from '../../core/api/rollout.ts';
import { type Kind, type KubeObject, keyOf, type ObjectRef, refOf } from '../../core/kube/kube.ts';
import { handBackOf } from '../../core/kube/ownership.ts';
import { sameValue } from '../../core/model/route.ts';
import type { Held } from '../../core/model/state.ts';
import type { RouterInput } from '../../core/routers/router.ts';
import { labelsDigestOf, routerOf } from '../../core/routers/routers.ts';
import { workloadOf } from '../../core/snapshot/spec.ts';
import type { Subject } from '../context.ts';
import { kindKey, kindPrefixOf, subjectOf } from '../subjects.ts';

/** What the sweep keeps of a resting Rollout while the other lists pass. */
interface Resting {
  subject: Subject;
  /** Without its template, status or bookkeeping, which are most of its size and which no router reads. */
  rollout: Rollout;
}

/** One thing that a resting Rollout takes to be so. */
interface Expectation {
  owner: Resting;
  claim: Held | { workloadGeneration: string | undefined };
  missing: number;
  /** Held only until the last of its objects has been listed. */
  found: KubeObject[];
}

/** Compares listed objects with what resting Rollouts expect of them, so that each page can then be dropped. */
export class DriftChecks {
  /** Only the kinds that some resting Rollout holds. */
  readonly kinds = new Map<string, Kind>();
  readonly #waiting = new Map<string, Expectation[]>();
  readonly #drifted: (subject: Subject) => void;

  constructor(drifted: (subject: Subject) => void) {
    this.#drifted = drifted;
  }

  expect(rollout: Rollout, routes: readonly Held[]): void {
    const owner = { subject: subjectOf('Rollout', rollout), rollout: trimmed(rollout) };
    if (handBackOf(rollout)) this.#drifted(owner.subject);
    for (const route of routes) {
      this.#await(owner, route, routerOf(route.place).refs(route.place, owner.subject.namespace));
    }
    const workload = workloadOf(rollout);
    if (workload)
      this.#await(owner, { workloadGeneration: rollout.status?.workloadObservedGeneration }, [workload]);
  }

  see(object: KubeObject): void {
    const key = keyOf(refOf(object));
    for (const check of this.#waiting.get(key) ?? []) {
      check.found.push(object);
      if (--check.missing === 0) this.#judge(check);
    }
    this.#waiting.delete(key);
  }

  /** What a finished list did not hold does not exist. Of a kind that could not be listed, nothing is known. */
  endOf(kind: Kind): void {
    const prefix = kindPrefixOf(kind);
    for (const [key, checks] of this.#waiting) {
      if (!key.startsWith(prefix)) continue;
      for (const check of checks) if (--check.missing === 0) this.#judge(check);
      this.#waiting.delete(key);
    }
  }

  #await(owner: Resting, claim: Expectation['claim'], refs: readonly ObjectRef[]): void {
    const check: Expectation = { owner, claim, missing: refs.length, found: [] };
    for (const ref of refs) {
      const key = keyOf(ref);
      const others = this.#waiting.get(key);
      if (others) others.push(check);
      else this.#waiting.set(key, [check]);
      this.kinds.set(kindKey(ref), { apiVersion: ref.apiVersion, kind: ref.kind });
    }
  }

  #judge(check: Expectation): void {
    if (!holds(check)) this.#drifted(check.owner.subject);
  }
}

function holds({ owner, claim, found }: Expectation): boolean {
  if (found.some((object) => handBackOf(object))) return false;
  if ('workloadGeneration' in claim) {
    return found[0] !== undefined && String(found[0].metadata.generation ?? 0) === claim.workloadGeneration;
  }
  const lookup: RouterInput['lookup'] = (ref) => found.find((object) => keyOf(refOf(object)) === keyOf(ref));
  try {
    return routeHolds(claim, { rollout: owner.rollout, lookup });
  } catch {
    // The step meets the same fault, and reports it against this Rollout alone.
    return false;
  }
}

function routeHolds({ place: routeRef, value, labels }: Held, routerInput: RouterInput): boolean {
  if (labels && labels !== labelsDigestOf(routeRef, routerInput)) return false;
  const router = routerOf(routeRef);
  const reading = router.read(routeRef, routerInput);
  if ('problem' in reading) return false;
  if (![reading.value, ...(reading.also ?? [])].every((each) => sameValue(each, value))) return false;
  if (value.kind !== 'split') return true;
  // The weights can be right while an object derived from the user's, such as NGINX's canary Ingress, is stale.
  return router
    .write(routeRef, value, routerInput)
    .every((edit) => 'put' in edit && isDeepStrictEqual(edit.put, routerInput.lookup(refOf(edit.put))));
}

function trimmed({ apiVersion, kind, metadata, spec }: Rollout): Rollout {
  const { name, namespace, uid } = metadata;
  return { apiVersion, kind, metadata: { name, namespace, uid }, spec: { strategy: spec.strategy } };
}
