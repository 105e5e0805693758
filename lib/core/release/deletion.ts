/**
 * A deleted Rollout's pods go with it. First the Deployment that it replaced comes back, and then its routes lose
 * their hashes and weights, so that none is left pointing at nothing.
 */

import { FINALIZER, HASH_LABEL } from '../kube/keys.ts';
import { controllerOf, instantOf } from '../kube/kube.ts';
import { update, type Write } from '../kube/write.ts';
import { Refusals } from '../model/refusals.ts';
import { type RouteValue, sameValue } from '../model/route.ts';
import type { Held, State } from '../model/state.ts';
import type { Wait } from '../model/wait.ts';
import { readRoutes } from '../routes/read.ts';
import { firstStamps } from '../routes/stamps.ts';
import { routeWrites } from '../routes/writes.ts';
import type { Facts } from '../snapshot/facts.ts';
import { type Deployment, replacedBy, resizing, sizeOf } from '../workload/workload-ref.ts';
import { numbered, recordOf, withFinalizer } from './record.ts';
import { recovered } from './recover.ts';

export interface Deletion {
  state?: State;
  writes: Write[];
  waits: Wait[];
}

/** With `--cascade=orphan` the pods stay, and so should their traffic. */
function leavesPods({ rollout, replicaSets }: Facts, { stable }: State): boolean {
  const orphaned = replicaSets.some(
    (one) => one.metadata.labels?.[HASH_LABEL] === stable && !controllerOf(one),
  );
  return orphaned || (rollout.metadata.finalizers ?? []).includes('orphan');
}

function restoreDeployment(facts: Facts, deployment: Deployment, { replicas }: State): Deletion | undefined {
  if (sizeOf(deployment) < replicas)
    return { writes: [resizing(deployment, replicas, 'the Rollout is deleted')], waits: [] };
  const available = deployment.status?.availableReplicas ?? 0;
  const since = instantOf(facts.rollout.metadata.deletionTimestamp) ?? facts.now;
  const until = since + facts.progressSeconds * 1000;
  // A foreground deletion takes the pods at once, and then the Deployment's first pod is better than none.
  const serving = facts.revisions.some((revision) => revision.available > 0);
  if (available >= replicas || !serving || until <= facts.now) return undefined;
  const message = `Deployment ${deployment.metadata.name} has ${available} of ${replicas} pods, and takes over before the Rollout goes`;
  return { writes: [], waits: [{ kind: 'pods', message, since, until }] };
}

/** With `pingPong`, either leg may be the stable one. A late proxy still has the other on the candidate. */
function restingOf({ place: { kind, legs } }: Held, { routes }: State): RouteValue {
  const stable = legs?.find((leg) => routes.some(({ place, role }) => place.id === leg && role === 'stable'));
  return kind === 'split' ? { kind, weights: { [stable ?? legs?.[0] ?? '']: 1 } } : { kind: 'match' };
}

/** Selectors first: once every proxy knows that they select every pod, weights can go anywhere. */
function unwinding(
  { routerInput }: Facts,
  state: State,
): { selectors: Write[]; weights: Write[]; rest: Write[] } {
  const isSelector = ({ place }: Held): boolean => place.kind === 'selector';
  const idsOf = (routes: readonly Held[]): Set<string> => new Set(routes.map(({ place }) => place.id));
  const resting = state.routes
    .filter((held) => !isSelector(held) && !sameValue(held.value, restingOf(held, state)))
    .map(
      (held) => [held.place.id, { value: restingOf(held, state), reason: 'the Rollout is deleted' }] as const,
    );
  const released = idsOf(state.routes.filter(isSelector));
  return {
    selectors: routeWrites(routerInput, state, { moves: new Map(), released, stamp: false }),
    weights: routeWrites(routerInput, state, { moves: new Map(resting), released: new Set(), stamp: false }),
    rest: routeWrites(routerInput, state, { moves: new Map(), released: idsOf(state.routes) }),
  };
}

/**
 * Law 5. A route that was about to be taken hold of has nothing to let go of, so no write would overtake one that has
 * stalled: 40 s later it would pin a Service to pods that have gone. So it is stamped first, and then has.
 */
function fenced(facts: Facts, stored: State | undefined, known: State): Deletion {
  const refusals = new Refusals(known.refusals, [], facts.now);
  const stamps = firstStamps(facts, known).filter(({ ref }) => !refusals.concern(ref));
  if (stamps.length > 0) return { state: known, writes: stamps, waits: [] };
  const state = numbered(facts, stored, { ...known, leaving: true });
  return { state, writes: recordOf(facts, stored, state), waits: [] };
}

export function deletionOf(facts: Facts, stored: State | undefined): Deletion {
  const { rollout } = facts;
  if (!rollout.metadata.finalizers?.includes(FINALIZER)) return { writes: [], waits: [] };
  const gone: Deletion = {
    writes: [update(withFinalizer(rollout, false), 'nothing is left to release')],
    waits: [],
  };
  const known = stored?.leaving ? stored : recovered(facts, stored);
  if (leavesPods(facts, known)) return gone;
  const deployment = replacedBy(facts);
  const waiting = deployment && restoreDeployment(facts, deployment, known);
  if (waiting) return { ...waiting, state: known };

  if (!known.leaving && known.routes.length > 0) return fenced(facts, stored, known);
  // Only the routes that it holds are released, not any that its spec has only just named.
  const { routes, held } = readRoutes({ ...facts, spec: undefined, routeRefs: [] }, known);
  const { selectors, weights, rest } = unwinding(facts, { ...known, routes: held });
  const until = Math.max(0, ...[...routes.values()].map(({ settlesAt = 0 }) => settlesAt));
  const settled = until <= facts.now;
  const writes = selectors.length > 0 ? selectors : weights.length > 0 ? (settled ? weights : []) : rest;
  if (writes.length > 0) return { state: known, writes, waits: [] };
  if (settled || (!deployment && weights.length === 0)) return gone;
  const state = numbered(facts, stored, { ...known, routes: held });
  const message = 'proxies are learning that the Services select every pod';
  return { state, writes: recordOf(facts, stored, state), waits: [{ kind: 'settle', message, until }] };
}
