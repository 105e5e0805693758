import { trialProblems } from '../analysis/check/problems.ts';
import { SETTLE_SECONDS } from '../kube/keys.ts';
import { controllerOf, type Instant } from '../kube/kube.ts';
import { numberIn, type Revision, revisionOf } from '../model/revision.ts';
import type { Place, Site } from '../routers/router.ts';
import { fitProblem, placesOf, routerOf, searchProblem } from '../routers/routers.ts';
import { type Snapshot, siteOf } from './snapshot.ts';
import type { Spec } from './spec.ts';

const DEFAULT_PROGRESS_SECONDS = 600;

/** What follows from a snapshot, whatever the state says. */
export interface Facts extends Snapshot {
  now: Instant;
  site: Site;
  /** Absent unless it is valid and every route that it names can be read. */
  spec?: Spec;
  places: readonly Place[];
  /** With any, a release neither starts nor goes on. A missing analysis template leaves `spec` usable. */
  problems: readonly string[];
  revisions: readonly Revision[];
  progressSeconds: number;
}

function routeProblems(places: readonly Place[], site: Site, spec: Spec): string[] {
  const problems = places.flatMap((place) => {
    const reading = routerOf(place).read(place, site);
    if ('problem' in reading) return reading.problem;
    return fitProblem(place, site, spec.template.metadata?.labels ?? {}) ?? [];
  });
  return [...new Set(problems)];
}

export function factsOf(snapshot: Snapshot, now: Instant): Facts {
  const { rollout, terms, found, replicaSets, pods, evidence } = snapshot;
  const site = siteOf(snapshot);
  const places = terms.spec ? placesOf(site.rollout, found) : [];
  const faults = terms.spec
    ? [searchProblem(site.rollout, found) ?? [], routeProblems(places, site, terms.spec)].flat()
    : terms.problems;
  const spec = faults.length === 0 ? terms.spec : undefined;
  const owned = replicaSets.filter(
    (replicaSet) =>
      controllerOf(replicaSet)?.uid === rollout.metadata.uid && !replicaSet.metadata.deletionTimestamp,
  );
  return {
    ...snapshot,
    now,
    site,
    spec,
    places: spec ? places : [],
    problems: spec ? trialProblems(site.rollout, evidence) : faults,
    revisions: owned.map((replicaSet) => revisionOf(replicaSet, pods, now)),
    settleSeconds: numberIn(rollout, SETTLE_SECONDS) ?? snapshot.settleSeconds,
    progressSeconds: terms.spec?.progressDeadlineSeconds ?? DEFAULT_PROGRESS_SECONDS,
  };
}
