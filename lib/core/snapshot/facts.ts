import { checkProblems } from '../analysis/check/problems.ts';
import { SETTLE_SECONDS } from '../kube/keys.ts';
import { controllerOf, type Instant, keyOf } from '../kube/kube.ts';
import type { Guard } from '../model/guard.ts';
import { shownFailureIn } from '../model/projection.ts';
import { numberIn, type Revision, revisionOf } from '../model/revision.ts';
import { awaitsCopies } from '../model/template-config.ts';
import type { RouteRef, RouterInput } from '../routers/router.ts';
import { boundaryProblem, fitProblem, routeRefsOf, routerOf, searchProblem } from '../routers/routers.ts';
import { guardsOf } from './guards.ts';
import { routerInputOf, type Snapshot } from './snapshot.ts';
import type { Spec } from './spec.ts';
import { countedByStatus, replicaSetsBehind } from './stand-ins.ts';

const DEFAULT_PROGRESS_SECONDS = 600;
const PASSING_MS = 3000;

/** What follows from a snapshot, whatever the state says. */
export interface Facts extends Snapshot {
  now: Instant;
  routerInput: RouterInput;
  /** Absent unless it is valid and every route that it names can be read. */
  spec?: Spec;
  routeRefs: readonly RouteRef[];
  /** With any, a release neither starts nor goes on. A missing analysis template leaves `spec` usable. */
  problems: readonly string[];
  revisions: readonly Revision[];
  guards: readonly Guard[];
  /** Pods, ReplicaSets, routes or the template could not be read. */
  blind: boolean;
  /** Pods have been unreadable for over 3 s, so it is no blip, and the way back must do without them. */
  podsLost: boolean;
  settleSeconds: number;
  progressSeconds: number;
}

export const isUnread = ({ unread, rollout }: Snapshot, routeRef: RouteRef): boolean =>
  unread.size > 0 &&
  routerOf(routeRef)
    .refs(routeRef, rollout.metadata.namespace ?? '')
    .some((ref) => unread.has(keyOf(ref)));

function routeProblems(routeRefs: readonly RouteRef[], routerInput: RouterInput, spec: Spec): string[] {
  const problems = routeRefs.flatMap((routeRef) => {
    const reading = routerOf(routeRef).read(routeRef, routerInput);
    if ('problem' in reading) return boundaryProblem(routeRef, routerInput) ?? reading.problem;
    // As in Argo, only a Service must fit the template. A subset may select a label that a webhook gives the pods.
    if (routeRef.router !== 'service') return [];
    return fitProblem(routeRef, routerInput, spec.template.metadata?.labels ?? {}) ?? [];
  });
  return [...new Set(problems)];
}

/** By how long status has told of this very failure. Another one may have been there for minutes. */
function arePodsLost({ rollout, unread }: Snapshot, now: Instant): boolean {
  const failure = unread.get('pods');
  const shown = failure === undefined ? undefined : shownFailureIn(rollout.status, failure);
  return now - (shown?.since ?? now) > PASSING_MS;
}

export function factsOf(snapshot: Snapshot, now: Instant): Facts {
  const { rollout, resolved, found, pods, checkObjects, unread } = snapshot;
  const routerInput = routerInputOf(snapshot);
  const routeRefs = resolved.spec ? routeRefsOf(routerInput.rollout, found) : [];
  const read = routeRefs.filter((routeRef) => !isUnread(snapshot, routeRef));
  const faults = resolved.spec
    ? [
        (!unread.has('search') && searchProblem(routerInput.rollout, found)) || [],
        routeProblems(read, routerInput, resolved.spec),
      ].flat()
    : resolved.problems;
  const spec = faults.length === 0 ? resolved.spec : undefined;
  const revisions = (unread.has('replicaSets') ? replicaSetsBehind(snapshot) : snapshot.replicaSets)
    .filter((one) => controllerOf(one)?.uid === rollout.metadata.uid && !one.metadata.deletionTimestamp)
    .filter((one) => !awaitsCopies(one))
    .map((replicaSet) => revisionOf(replicaSet, pods, now));
  // What could not be read is not known to be missing.
  const unsure = unread.has(spec ? 'templates' : 'workload');
  return {
    ...snapshot,
    now,
    routerInput,
    spec,
    routeRefs: spec ? routeRefs : [],
    problems: [
      ...(unsure ? [] : spec ? checkProblems(routerInput.rollout, checkObjects) : faults),
      ...(snapshot.config?.problems ?? []),
    ],
    revisions: unread.has('pods') ? revisions.map(countedByStatus) : revisions,
    guards: guardsOf(snapshot),
    blind: [...unread.keys()].some(
      (what) => !['runs', 'experiments', 'templates', 'balancers'].includes(what),
    ),
    podsLost: arePodsLost(snapshot, now),
    settleSeconds: numberIn(rollout, SETTLE_SECONDS) ?? snapshot.rules.settleSeconds,
    progressSeconds: resolved.spec?.progressDeadlineSeconds ?? DEFAULT_PROGRESS_SECONDS,
  };
}
