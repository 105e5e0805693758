/** Reads each route afresh, and remembers its former values for as long as a proxy may have them. */
import { after } from '../governor/observed.ts';
import type { Instant } from '../kube/kube.ts';
import type { Revision } from '../model/revision.ts';
import {
  NOWHERE,
  type Route,
  type RouteId,
  type RouteValue,
  sameValue,
  selectedBy,
  selecting,
  weightsOf,
} from '../model/route.ts';
import type { Held, State } from '../model/state.ts';
import type { Reading, RouteRef } from '../routers/router.ts';
import { fitProblem, labelsDigestOf, routerOf, supersedes } from '../routers/routers.ts';
import { type Facts, isUnread } from '../snapshot/facts.ts';
import { rolesOf } from '../strategy/compile.ts';
import { contestOf } from './reverts.ts';

type Former = NonNullable<Held['was']>[number];

export interface Survey {
  routes: Map<RouteId, Route>;
  /** What the state should now remember. */
  held: Held[];
}

const FORMER_KEPT = 6;

const UNREADABLE: Record<RouteRef['kind'], RouteValue> = {
  selector: selecting(NOWHERE),
  split: { kind: 'split', weights: {} },
  match: { kind: 'match' },
};

export const unexpired = (was: Held['was'], now: Instant): Former[] =>
  (was ?? []).filter(({ until = Infinity }) => until > now);

/** Many values in a row are one long move, so the oldest stands in for those that follow it. */
function bounded(was: readonly Former[]): readonly Former[] {
  const [oldest, next, ...rest] = was;
  return was.length > FORMER_KEPT && oldest && next
    ? bounded([{ ...next, value: oldest.value }, ...rest])
    : was;
}

function formerValues(
  facts: Facts,
  last: Held | undefined,
  inForce: readonly RouteValue[],
  confirmed: boolean,
): Former[] {
  const [value, ...also] = inForce;
  const comparable = last?.value.kind === value?.kind;
  const former = [...unexpired(last?.was, facts.now), ...(last && comparable ? [{ value: last.value }] : [])];
  const gone = former.filter(
    (one: Former, index) =>
      ![...inForce, ...former.slice(index + 1).map((later) => later.value)].some((other) =>
        sameValue(other, one.value),
      ),
  );
  const until = facts.settleSeconds === 0 ? 0 : after(facts.now, facts.settleSeconds);
  const timed = confirmed ? gone.map((one) => ({ until, ...one })) : gone;
  return [...bounded(unexpired(timed, facts.now)), ...also.map((other) => ({ value: other }))];
}

function labelMismatchesOf({ revisions, routerInput }: Facts, routeRef: RouteRef): Route['labelMismatches'] {
  const labelMismatches: Route['labelMismatches'] = {};
  for (const { hash, size, number, replicaSet, pods } of revisions) {
    const labels = { ...pods[0]?.metadata.labels, ...replicaSet.spec.template.metadata?.labels };
    const judged = routeRef.router === 'service' ? size > 0 : pods.length > 0;
    const problem = judged && fitProblem(routeRef, routerInput, labels);
    if (problem)
      labelMismatches[hash] =
        `${routeRef.id} would select no pod of revision ${number}, which lacks one of its labels`;
  }
  return labelMismatches;
}

/** When a selector last took in another revision, or a split an experiment's leg. */
function joinedAtOf(
  { now }: Facts,
  { legs }: RouteRef,
  last: Held | undefined,
  value: RouteValue,
): Instant | undefined {
  const membersOf = (one: RouteValue): string[] => [
    ...selectedBy(one),
    ...Object.keys(weightsOf(one)).filter((leg) => !legs?.includes(leg)),
  ];
  const before = last ? membersOf(last.value) : selectedBy(value).slice(0, 1);
  // A Service that is made again has a new target group, whatever it selects.
  const isNew = (member: string): boolean =>
    !before.includes(member) && (member !== 'all' || before.includes(NOWHERE));
  const joined = !before.includes('all') && membersOf(value).some(isNew);
  return joined ? Math.floor(now / 1000) * 1000 : last?.joinedAt;
}

function readRoute(
  facts: Facts,
  { place, role }: Pick<Held, 'place' | 'role'>,
  last: Held | undefined,
  named: boolean,
): { route: Route; held: Held } {
  const { id, kind, total = 100 } = place;
  const unread = isUnread(facts, place);
  const reading: Reading = unread
    ? {
        value: last?.value ?? UNREADABLE[kind],
        unconfirmed: last?.was?.some(({ until }) => !until)
          ? `${id} cannot be read, so its move is unconfirmed`
          : undefined,
      }
    : routerOf(place).read(place, facts.routerInput);
  const {
    value,
    also = [],
    bypassed,
    unconfirmed = facts.unconfirmed[id],
  } = 'problem' in reading ? { value: UNREADABLE[kind] } : reading;
  const was = unread
    ? unexpired(last?.was, facts.now)
    : formerValues(facts, last, [value, ...also], unconfirmed === undefined);
  const fading = was.filter(({ until }) => until !== undefined);
  const labels = unread ? last?.labels : labelsDigestOf(place, facts.routerInput);
  const balancer = facts.balancers && !unread ? facts.balancers[id] : last?.balancer;
  const joinedAt = balancer || kind === 'split' ? joinedAtOf(facts, place, last, value) : undefined;
  const held: Held = {
    place,
    role,
    value,
    was: was.length > 0 ? was : undefined,
    reverts: last?.reverts,
    labels,
    balancer,
    joinedAt,
  };
  const route: Route = {
    id,
    role,
    named,
    value,
    live: [value, ...was.filter(({ until }) => until === undefined).map((one) => one.value)],
    fading: fading.map((one) => one.value),
    settlesAt: fading.length > 0 ? Math.max(...fading.map(({ until = 0 }) => until)) : undefined,
    unconfirmed,
    unread,
    // ELB is not asked about a selector that cannot be read.
    balancer: balancer && unread ? { ...balancer, verified: false } : balancer,
    joinedAt,
    bypassed,
    contested: contestOf(held, facts.routerInput),
    labelMismatches: kind === 'selector' ? labelMismatchesOf(facts, place) : undefined,
    total,
  };
  return { route, held };
}

/** Every route that the spec names or the state holds. While the spec is unusable, those held count as named. */
export function readRoutes(facts: Facts, state: State): Survey {
  const { spec, routeRefs } = facts;
  const roles = spec ? rolesOf(spec, routeRefs, state) : {};
  const lastOf = (routeRef: RouteRef): Held | undefined =>
    state.routes.find((held) => held.place.id === routeRef.id) ??
    state.routes.find((held) => supersedes(routeRef, held.place));
  const reads = [
    ...routeRefs.map((routeRef) =>
      readRoute(
        facts,
        { place: { ...routeRef }, role: roles[routeRef.id] ?? 'preview' },
        lastOf(routeRef),
        true,
      ),
    ),
    ...state.routes
      .filter((held) => !routeRefs.some((routeRef) => supersedes(routeRef, held.place)))
      .map((held) => readRoute(facts, held, held, !spec)),
  ];
  const routes = new Map(reads.map(({ route }) => [route.id, route]));
  const leadsToStable = (id: RouteId): boolean => ['stable', 'main'].includes(routes.get(id)?.role ?? '');
  for (const { route, held } of reads) {
    if (held.place.kind !== 'split' || !held.place.legs) continue;
    const [first, second] = held.place.legs;
    route.legs =
      leadsToStable(second) && !leadsToStable(first)
        ? { stableLeg: second, canaryLeg: first }
        : { stableLeg: first, canaryLeg: second };
  }
  return { routes, held: reads.map(({ held }) => held) };
}

/** After a loss of state, any route may have moved a moment ago, between any of the revisions that have pods. */
export function unsureOf(held: Held, revisions: readonly Revision[]): Held {
  const live = revisions.filter(({ size }) => size > 0);
  const { kind, legs = [] } = held.place;
  if (live.length === 0) return held;
  const values: Record<RouteRef['kind'], RouteValue[]> = {
    selector: live.map(({ hash }) => selecting(hash)),
    split: legs.map((leg) => ({ kind: 'split', weights: { [leg]: 1 } })),
    match: [],
  };
  return { ...held, was: values[kind].map((value) => ({ value })) };
}
