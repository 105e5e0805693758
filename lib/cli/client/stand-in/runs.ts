import { isDue } from '../../../core/analysis/due.ts';
import type { AnalysisRun } from '../../../core/api/analysis.ts';
import type { Experiment } from '../../../core/api/experiment.ts';
import { controllerOf, KINDS } from '../../../core/kube/kube.ts';
import type { Context, Subject } from '../../../reconcile/context.ts';
import { reconcile } from '../../../reconcile/step/reconcile.ts';
import { subjectOf } from '../../../reconcile/subjects.ts';
import type { Name } from '../client.ts';

type Run = AnalysisRun | Experiment;

/** Longer than a provider's default timeout, during which the functions are at work and have written nothing. */
const NEGLECT_MS = 40_000;
const MEASURE_MS = 35_000;

/**
 * Steps a Rollout's analyses and experiments, but only once the functions have left one overdue. This machine may not
 * reach the providers that they do, and its errors would count against a good release. Returns whether it has taken over.
 */
export function runsStandIn(): (context: Context, name: Name) => Promise<boolean> {
  let dueSince = new Map<string, number>();
  let neglected = false;

  return async (context: Context, name: Name): Promise<boolean> => {
    const { cluster, clock } = context;
    const due = (await runsOf(context, name)).filter((run) => isDue(run, cluster.serverTime()));
    const versions = due.map(({ metadata }) => `${metadata.uid}@${metadata.resourceVersion}`);
    dueSince = new Map(versions.map((version) => [version, dueSince.get(version) ?? clock.now()]));
    neglected ||= [...dueSince.values()].some((since) => clock.now() - since >= NEGLECT_MS);
    if (!neglected) return false;
    const until = clock.now() + MEASURE_MS;
    await Promise.all(
      due.map((run) => reconcile(context, subjectOf(run.kind as Subject['kind'], run), { until })),
    );
    return true;
  };
}

async function runsOf({ cluster }: Context, { namespace, name }: Name): Promise<Run[]> {
  const [runs, experiments] = await Promise.all([
    cluster.list<AnalysisRun>({ ...KINDS.analysisRun, namespace }),
    cluster.list<Experiment>({ ...KINDS.experiment, namespace }),
  ]);
  const isOurs = (run: Run): boolean => {
    const owner = controllerOf(run);
    if (owner?.kind === 'Rollout') return owner.name === name;
    return (
      run.kind === 'AnalysisRun' &&
      experiments.some((each) => each.metadata.uid === owner?.uid && isOurs(each))
    );
  };
  return [...experiments, ...runs].filter(isOurs);
}
