/** What is worth asking ELB. An account gets 10 reads a second in a region, and the balancer's controller shares them. */

import { LIVE, mainShareOf } from '../../core/governor/shares.ts';
import { sameData } from '../../core/kube/digest.ts';
import { without } from '../../core/kube/fields.ts';
import type { Instant } from '../../core/kube/kube.ts';
import type { Balancer } from '../../core/model/balancer.ts';
import { keptSize } from '../../core/model/revision.ts';
import { exceeds, type RouteId, sameValue, weightsOf } from '../../core/model/route.ts';
import { type Held, isSettled, type State, storedIn } from '../../core/model/state.ts';
import { plan } from '../../core/plan.ts';
import type { Plan } from '../../core/plans/plan.ts';
import type { AlbRef } from '../../core/routers/alb/action.ts';
import { isAlb } from '../../core/routers/alb/balancers.ts';
import type { Selection } from '../../core/routers/alb/targets.ts';
import type { RouteRef, RouterInput } from '../../core/routers/router.ts';
import { routerOf } from '../../core/routers/routers.ts';
import { unexpired } from '../../core/routes/read.ts';
import { routerInputOf, type Snapshot } from '../../core/snapshot/snapshot.ts';
import { lagsIn } from '../../core/status/lags.ts';
import type { Course } from '../context.ts';
import { routeRefsIn } from '../step/observe.ts';

export type Question = { id: RouteId; moved: boolean } & (
  | { rulesOf: AlbRef }
  /** `returning`: traffic is on its way back to stable, which trouble with AWS must not prevent. */
  | { selection: Selection; returning: boolean }
);

const isPending = ({ was = [] }: Held): boolean => was.some(({ until }) => until === undefined);

function questionOf(
  routeRef: RouteRef,
  routerInput: RouterInput,
  { gaining, backTo, urgent, failing }: Course,
): Question | undefined {
  const { id } = routeRef;
  if (!isAlb(routeRef) && routeRef.router !== 'service') return undefined;
  const reading = routerOf(routeRef).read(routeRef, routerInput);
  if ('problem' in reading) return undefined;
  const { value } = reading;
  const { state } = storedIn(routerInput.rollout);
  const held = state?.routes.find((route) => route.place.id === id);
  const moved = !held || !sameValue(held.value, value) || isPending(held);
  if (isAlb(routeRef)) return moved ? { id, moved, rulesOf: routeRef } : undefined;
  if (value.kind !== 'selector') return undefined;

  // In a release, even a Service that has not moved gains pods, and weight must wait for their targets.
  const releasing = state !== undefined && !isSettled(state);
  const overlap = value.joining !== undefined;
  const hash = value.joining ?? value.to;
  const onStable = hash === state?.stable;
  const standing = onStable && !moved && !overlap;
  // Even once settled: a move that was confirmed while pods could not be read was confirmed for none of them.
  const asked = standing ? gaining.includes(id) : moved || releasing || overlap || state?.skip === 'rollback';
  if (hash === 'all' || !asked) return undefined;
  const aborting = hash === backTo && urgent;
  const selection = {
    hash,
    urgent: standing || aborting,
    patient: standing && !aborting && !failing,
    shared: standing || overlap,
    // To leave an overlap for targets that fail their checks would drop every request.
    excused: onStable && releasing && !(overlap && aborting),
  };
  return { id, moved: moved || overlap, selection, returning: standing || hash === backTo };
}

export const questionsOf = (
  routeRefs: readonly RouteRef[],
  routerInput: RouterInput,
  course: Course = { gaining: [], urgent: false },
): Question[] => routeRefs.flatMap((routeRef) => questionOf(routeRef, routerInput, course) ?? []);

export function courseOf({ situation, state, facts }: Plan): Course {
  const gaining = [...(situation?.governed.moves ?? [])].flatMap(([id, { value }]) => {
    const present = weightsOf(situation?.routes.get(id)?.value);
    return Object.entries(weightsOf(value)).flatMap(([leg, weight]) =>
      exceeds(weight, present[leg] ?? 0) ? leg : [],
    );
  });
  const urgent = state?.abort !== undefined;
  const backTo = urgent || state?.skip === 'rollback' ? state?.stable : undefined;
  const failing =
    situation && facts.revisions.some(({ hash, ready }) => !ready && mainShareOf(situation, hash, LIVE) > 0);
  return { gaining, urgent, backTo, failing };
}

/** These follow an autoscaler, a command or a refusal, whatever a balancer says. */
const BOOKKEEPING = ['seq', 'turn', 'epoch', 'replicas', 'selectors', 'seen', 'keys', 'command', 'refusals'];
/** What a balancer's answer changes on these shows in the state first. */
const FOLLOWING = ['Rollout', 'ReplicaSet', 'Pod'];

/**
 * Whether a plan that took every route for confirmed relies on that. If not, as during a pause, the answer would
 * change nothing.
 */
export function reliesOnBalancer({
  facts: { rollout, stale, now },
  state,
  situation,
  writes,
}: Plan): boolean {
  if (stale || !state) return false;
  // A former value that has run out stays in the stored state until the next write.
  const gistOf = (one: State | undefined): object => ({
    ...without<unknown>(one, BOOKKEEPING),
    routes: one?.routes.map((held) => ({ ...held, was: unexpired(held.was, now) })),
  });
  return (
    Object.keys(lagsIn(rollout.status)).length > 0 ||
    [...(situation?.governed.moves.values() ?? [])].some(({ gainers = [] }) => gainers.length > 0) ||
    // A delay counts from a confirmed move, and pods go only after one.
    situation?.governed.sizings.some(
      ({ revision, size, deadline }) =>
        size < keptSize(revision, state.replicas) || (deadline && !revision.deadline),
    ) ||
    writes.some(({ ref }) => !FOLLOWING.includes(ref.kind)) ||
    !sameData(gistOf(state), gistOf(storedIn(rollout).state))
  );
}

const lastSeenIn = ({ rollout }: Snapshot): [RouteId, Balancer][] =>
  (storedIn(rollout).state?.routes ?? []).flatMap(({ place, balancer }) =>
    balancer ? [[place.id, balancer]] : [],
  );

const balancersIn = (snapshot: Snapshot): Record<RouteId, Balancer> =>
  snapshot.balancers ?? Object.fromEntries(lastSeenIn(snapshot));

/** The snapshot with these selectors left to the clock, as ELB could not tell of them. */
export function withUnanswered(snapshot: Snapshot, unanswered: readonly RouteId[]): Snapshot {
  if (unanswered.length === 0) return snapshot;
  const balancers = Object.entries(balancersIn(snapshot)).map(([id, balancer]) => [
    id,
    { ...balancer, verified: balancer.verified && !unanswered.includes(id) },
  ]);
  return { ...snapshot, balancers: Object.fromEntries(balancers) };
}

const UNASKED = 'the load balancer has yet to be asked whether it is ready';

/** For whoever only looks: the plan by what ELB last said, and with nothing passed that only ELB can pass. */
export function recalledPlan(seen: Snapshot, now: Instant): Plan {
  const timed = lastSeenIn(seen).flatMap(([id, { verified }]) => (verified ? [] : id));
  const snapshot = withUnanswered(seen, timed);
  const hoped = plan(snapshot, now);
  if (!snapshot.rules.verify || !reliesOnBalancer(hoped)) return hoped;
  const routerInput = routerInputOf(snapshot);
  const lags = lagsIn(snapshot.rollout.status);
  const answered = Object.keys(lags).length > 0;
  const questions = questionsOf(
    routeRefsIn(snapshot.rollout, routerInput.rollout, snapshot.found),
    routerInput,
    courseOf(hoped),
  );
  const open = questions.flatMap((question): [RouteId, string][] => {
    const { id, moved } = question;
    const asked = 'rulesOf' in question || balancersIn(snapshot)[id]?.verified;
    const lag = lags[id] ?? (asked && (moved || !answered) ? UNASKED : undefined);
    return lag ? [[id, lag]] : [];
  });
  return open.length > 0 ? plan({ ...snapshot, unconfirmed: Object.fromEntries(open) }, now) : hoped;
}
