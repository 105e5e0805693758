import { POD_LABELS, warmOf } from '../governor/balanced.ts';
import { type Governed, govern } from '../governor/govern.ts';
import type { Observed } from '../governor/observed.ts';
import { LIVE, mainShareOf } from '../governor/shares.ts';
import type { Hash, KubeObject } from '../kube/kube.ts';
import type { Write } from '../kube/write.ts';
import type { Intent } from '../model/intent.ts';
import { projectionIn } from '../model/projection.ts';
import { isOfState, Refusals } from '../model/refusals.ts';
import { type Revision, withHash } from '../model/revision.ts';
import {
  type Route,
  type RouteId,
  sameValue,
  selectedBy,
  selecting,
  targetOf,
  weightsOf,
} from '../model/route.ts';
import { isSettled, type State } from '../model/state.ts';
import { objectAt } from '../routes/marks.ts';
import { leadingToServing, orphansIn, releasedOf } from '../routes/orphans.ts';
import { readRoutes } from '../routes/read.ts';
import { routeStamps } from '../routes/stamps.ts';
import { isReleased, routeWrites } from '../routes/writes.ts';
import type { Facts } from '../snapshot/facts.ts';
import { BLUE_GREEN_STAGE } from '../strategy/blue-green.ts';
import { cappedIntent } from '../strategy/capping.ts';
import { strategyOf } from '../strategy/compile.ts';
import { frozenIntent, pausedIntent } from '../strategy/holding.ts';
import type { Stage, Strategy } from '../strategy/strategy.ts';
import { replicaSetStamps } from '../workload/replica-sets.ts';
import { type Restart, restartOf } from '../workload/restart.ts';
import { type Checks, checkInputOf, checksAt, withExperimentLegs } from './checks.ts';
import { heldFirstDeploy } from './first-deploy.ts';
import { type Guarding, guardingOf } from './guarding.ts';

/** What a state asks of the cluster now, and how far the governor can take it. */
export interface Situation {
  /** With the routes as they were just read. */
  state: State;
  routes: ReadonlyMap<RouteId, Route>;
  /** The revisions, with only healthy targets counted as available. */
  warm: readonly Revision[];
  strategy?: Strategy;
  /** Only while a release is under way, and nothing is wrong with its spec. */
  stage?: Stage;
  checks: Checks;
  guarding: Guarding;
  /** A closed guard keeps the candidate from its first pods, or from the more that its stage asks for. */
  barred: boolean;
  intent: Intent;
  governed: Governed;
  restart: Restart;
  /** Routes that Sluice is letting go of. */
  released: ReadonlySet<RouteId>;
  /** Those that this epoch still lacks (law 5). */
  stamps: readonly Write[];
  /** Only refused ones are left, which hold no gate. */
  stamped: boolean;
  refusals: Refusals;
  /** Something cannot be read or recorded, so no gate opens, and only the way back and stable's size go on (law 8). */
  limited: boolean;
  reached: boolean;
}

/** Traffic is due back at stable: the candidate is rejected or has no pod, or it is on a revision that a newer candidate has replaced. */
export function isReturning(observed: Pick<Observed, 'revisions' | 'routes'>, state: State): boolean {
  const isReplaced = ({ hash }: Revision): boolean =>
    hash !== state.stable && hash !== state.candidate && mainShareOf(observed, hash, LIVE) > 0;
  return Boolean(state.abort || state.withdrawn) || observed.revisions.some(isReplaced);
}

/** The intent, and whether routes that the spec no longer names follow it. */
function intentOf(
  facts: Facts,
  state: State,
  observed: Observed,
  strategy?: Strategy,
  stage?: Stage,
  outside?: boolean,
): { intent: Intent; leads: boolean } {
  if (state.stable === '' && !isSettled(state) && !withHash(facts.revisions, state.candidate)?.size) {
    const { replicas } = state;
    return {
      intent: { replicas, stable: '', serving: '', sizes: {}, routes: {}, pace: { kind: 'frozen' } },
      leads: false,
    };
  }
  if (strategy && isSettled(state)) return { intent: strategy.settled, leads: true };
  if (strategy && (state.abort || outside)) return { intent: strategy.aborted, leads: true };
  if (!strategy || !stage) {
    // If only the template's lender could not be read, the strategy's surge budget still holds.
    const lent = facts.unread.has('workload') ? facts.rollout.spec.strategy : undefined;
    const intent = frozenIntent(observed, state, facts.resolved.spec?.strategy ?? lent);
    if (!isReturning(observed, state)) return { intent, leads: false };
    // No pod goes, so those that are kept stay behind their Service (law 4).
    const routes = [...observed.routes.values()];
    const staying = routes.filter(
      ({ id, role, value }) =>
        intent.pace.kind === 'frozen' &&
        !routes.some((split) => weightsOf(split.value)[id]) &&
        (role === 'canary' || role === 'preview') &&
        selectedBy(value).includes(state.candidate),
    );
    // An overlap is no goal, so it is left out, and stays as it is.
    const alone = staying.filter(({ value }) => sameValue(value, selecting(state.candidate)));
    const held = { ...intent, routes: Object.fromEntries(alone.map(({ id, value }) => [id, value])) };
    return {
      intent: leadingToServing(
        held,
        routes.filter((route) => !staying.includes(route)),
      ),
      leads: false,
    };
  }
  if (!facts.spec?.paused || stage.gate.kind !== 'ready') return { intent: stage.intent, leads: true };
  // `spec.paused` holds the candidate where it is. A revision that it has replaced, or a rejected one, keeps no traffic.
  const replaced = [...observed.routes.values()].some(
    ({ named, value }) =>
      named && selectedBy(value).some((hash) => !['all', state.stable, state.candidate].includes(hash)),
  );
  const routes = state.withdrawn || (replaced && strategy.kind === 'canary') ? strategy.aborted.routes : {};
  if (strategy.kind === 'canary')
    return { intent: { ...pausedIntent(observed, stage.intent, state.candidate), routes }, leads: false };
  const switching = state.stage === BLUE_GREEN_STAGE.switch;
  return { intent: switching ? { ...stage.intent, routes } : stage.intent, leads: !switching };
}

/** While another writer keeps sending traffic back, stable must be able to take it. */
function withStableHeld(intent: Intent, { routes }: State): Intent {
  if (intent.pace.kind === 'surge' || !routes.some(({ reverts }) => reverts)) return intent;
  return { ...intent, sizes: { ...intent.sizes, [intent.stable]: intent.replicas } };
}

/** Only the way back goes around them: going forward, a release waits. */
function stuckOf(
  { revisions, routerInput, podsLost }: Facts,
  state: State,
  routes: Observed['routes'],
  refusals: Refusals,
): Set<string> {
  if (!isSettled(state) && !state.abort) return new Set();
  const isStuck = (object: KubeObject | undefined): boolean =>
    object !== undefined && refusals.isStuck(object);
  const back = state.abort || state.skip === 'rollback';
  return new Set([
    ...(back && (refusals.arePodsStuck || podsLost) ? [POD_LABELS] : []),
    ...revisions.filter(({ replicaSet }) => isStuck(replicaSet)).map(({ hash }) => hash),
    ...state.routes.flatMap(({ place }) =>
      routes.get(place.id)?.unread || isStuck(objectAt(place, routerInput)) ? place.id : [],
    ),
  ]);
}

/**
 * A step may move a selector and die before it records that. If the selector then cannot be read, an abort must leave a
 * pod for it. But with no router that pod would serve, which is too much to pay for a canary Service (law 8).
 */
function doubtedOf(
  { stage, candidate }: State,
  routes: Observed['routes'],
  strategy?: Strategy,
): Hash | undefined {
  function mayHaveMoved({ id, role }: Route): boolean {
    const intent = strategy?.stages[stage]?.intent;
    return targetOf(intent?.routes[id]) === candidate && (role !== 'canary' || intent?.pace.kind !== 'surge');
  }
  return [...routes.values()].some((route) => route.unread && mayHaveMoved(route)) ? candidate : undefined;
}

/** `last` is the situation of the stage before. Its strategy is used again: 1,000 steps would be compiled 1,000 times. */
function strategyFor(
  { spec, routerInput, routeRefs, revisions }: Facts,
  state: State,
  last?: Situation,
): Strategy | undefined {
  const same = (['replicas', 'stable', 'candidate', 'standby', 'pong'] as const).every(
    (key) => last?.state[key] === state[key],
  );
  return same ? last?.strategy : spec && strategyOf(routerInput.rollout, routeRefs, revisions, state);
}

/** The stage has another rule for a header or mirror route that is in use, which may match more requests. */
function rewritesRules({ routerInput }: Facts, state: State, { routes }: Intent, { rules }: Stage): boolean {
  const inUse = state.routes.filter(
    ({ place, value }) => value.kind === 'match' && value.to && targetOf(routes[place.id]),
  );
  const moves = new Map(inUse.map(({ place, value }) => [place.id, { value, reason: '' }]));
  return routeWrites(routerInput, state, { moves, released: new Set(), rules, stamp: false }).length > 0;
}

export function situationOf(facts: Facts, stored: State, last?: Situation): Situation {
  const {
    revisions,
    now,
    settleSeconds,
    progressSeconds: patienceSeconds,
    routerInput,
    unread,
    failures = [],
  } = facts;
  const { routes, held } = readRoutes(facts, stored);
  const refusals = new Refusals(stored.refusals, failures, now);
  const stuck = stuckOf(facts, stored, routes, refusals);
  const sharesPods = Boolean((facts.workload?.spec as { replicas?: number } | undefined)?.replicas);
  const strategy = strategyFor(facts, stored, last);
  const doubted = doubtedOf(stored, routes, strategy);
  const observed: Observed = {
    revisions,
    routes,
    stuck,
    doubted,
    sharesPods,
    now,
    settleSeconds,
    patienceSeconds,
  };
  const guarding = guardingOf(facts, stored, observed);
  const closed = !isSettled(stored) && (guarding.waits.length > 0 || guarding.failure !== undefined);
  const candidate = withHash(revisions, stored.candidate);
  const shutOut = closed && (!candidate || (!guarding.exposed && !candidate.size));
  const outside = shutOut || stored.lacks !== undefined;
  const underWay =
    !isSettled(stored) && stored.stable !== '' && !stored.abort && !outside && facts.problems.length === 0;
  const stage = underWay ? strategy?.stages[Math.min(stored.stage, strategy.stages.length - 1)] : undefined;
  const checks = checksAt(facts, stored, strategy);

  const unborn = heldFirstDeploy(facts, stored, routes, strategy);
  const { intent: asked, leads } = unborn
    ? { intent: unborn, leads: false }
    : intentOf(facts, stored, observed, strategy, stage, outside);
  const limited = facts.blind || (stage !== undefined && unread.size > 0) || failures.some(isOfState);
  // A selector that is let go selects the candidate's pods too.
  const released = leads && !limited && !(closed && stage) ? releasedOf(observed, asked) : new Set<RouteId>();
  const followers = leads ? orphansIn(observed).filter(({ id }) => !released.has(id)) : [];
  const hosting = withExperimentLegs(asked, routes, stage && checks.gate, checkInputOf(facts, stored));
  const wanted = leadingToServing(hosting, followers);
  const read = { ...stored, routes: held };
  const capped =
    closed && stage
      ? (cappedIntent(observed, wanted, stored.candidate) ??
        (rewritesRules(facts, read, wanted, stage) ? wanted : undefined))
      : undefined;
  const warm = warmOf(observed);
  const restart = restartOf(
    { ...facts, revisions: warm },
    read,
    withStableHeld(capped ?? wanted, stored),
    mainShareOf(observed, stored.stable, LIVE),
  );
  const governed = govern(observed, { ...restart.intent, urgent: stored.abort !== undefined });

  const kept = held.filter(
    (one) => !released.has(one.place.id) || one.was || !isReleased(routerInput, read, one, released),
  );
  const state = { ...stored, routes: kept };
  const holding = { ...state, routes: kept.filter(({ place }) => !released.has(place.id)) };
  const fenced = projectionIn(facts.rollout.status)?.epoch === state.epoch;
  const stamps = fenced
    ? []
    : [
        ...(unread.has('replicaSets') ? [] : replicaSetStamps(facts, state, restart.intent)),
        ...routeStamps(facts, holding),
      ];
  const stamped = stamps.every((stamp) => refusals.of(stamp));
  const reached =
    governed.reached && !capped && !unborn && stamped && withHash(revisions, state.candidate) !== undefined;
  return {
    state,
    routes,
    warm,
    strategy,
    stage,
    checks,
    guarding,
    barred: shutOut || capped !== undefined,
    intent: restart.intent,
    governed,
    restart,
    released,
    stamps,
    stamped,
    refusals,
    limited,
    reached,
  };
}
