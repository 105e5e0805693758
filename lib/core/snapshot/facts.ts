import { checkProblems } from '../analysis/check/problems.ts';
import { SETTLE_SECONDS } from '../kube/keys.ts';
import { controllerOf, type Instant } from '../kube/kube.ts';
import { numberIn, type Revision, revisionOf } from '../model/revision.ts';
import type { RouteRef, RouterInput } from '../routers/router.ts';
import { fitProblem, routeRefsOf, routerOf, searchProblem } from '../routers/routers.ts';
import { routerInputOf, type Snapshot } from './snapshot.ts';
import type { Spec } from './spec.ts';

const DEFAULT_PROGRESS_SECONDS = 600;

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
  progressSeconds: number;
}

function routeProblems(routeRefs: readonly RouteRef[], routerInput: RouterInput, spec: Spec): string[] {
  const problems = routeRefs.flatMap((routeRef) => {
    const reading = routerOf(routeRef).read(routeRef, routerInput);
    if ('problem' in reading) return reading.problem;
    return fitProblem(routeRef, routerInput, spec.template.metadata?.labels ?? {}) ?? [];
  });
  return [...new Set(problems)];
}

export function factsOf(snapshot: Snapshot, now: Instant): Facts {
  const { rollout, resolved, found, replicaSets, pods, checkObjects } = snapshot;
  const routerInput = routerInputOf(snapshot);
  const routeRefs = resolved.spec ? routeRefsOf(routerInput.rollout, found) : [];
  const faults = resolved.spec
    ? [
        searchProblem(routerInput.rollout, found) ?? [],
        routeProblems(routeRefs, routerInput, resolved.spec),
      ].flat()
    : resolved.problems;
  const spec = faults.length === 0 ? resolved.spec : undefined;
  const owned = replicaSets.filter(
    (replicaSet) =>
      controllerOf(replicaSet)?.uid === rollout.metadata.uid && !replicaSet.metadata.deletionTimestamp,
  );
  return {
    ...snapshot,
    now,
    routerInput,
    spec,
    routeRefs: spec ? routeRefs : [],
    problems: spec ? checkProblems(routerInput.rollout, checkObjects) : faults,
    revisions: owned.map((replicaSet) => revisionOf(replicaSet, pods, now)),
    settleSeconds: numberIn(rollout, SETTLE_SECONDS) ?? snapshot.settleSeconds,
    progressSeconds: resolved.spec?.progressDeadlineSeconds ?? DEFAULT_PROGRESS_SECONDS,
  };
}
