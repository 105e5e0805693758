import { ApiError, type Cluster } from '../cluster/cluster.ts';
import { Fault } from '../core/analysis/fault.ts';
import { RUN_UID_LABEL } from '../core/analysis/marks.ts';
import { jobNameOf } from '../core/analysis/names.ts';
import type { Assessment } from '../core/analysis/phase.ts';
import { type Chore, isStopping, type Reading } from '../core/analysis/run/schedule.ts';
import type { AnalysisRun, JobMetric } from '../core/api/analysis.ts';
import {
  type Condition,
  controllerOf,
  KINDS,
  type KubeObject,
  type LabelSelector,
  type ObjectRef,
  ownedBy,
  type Pod,
  type PodTemplate,
  selectorText,
} from '../core/kube/kube.ts';

interface Job extends KubeObject {
  spec: { selector?: LabelSelector; template?: PodTemplate };
  status?: { conditions?: Condition[] };
}

type Containers = NonNullable<Pod['status']>['containerStatuses'];
type JobPod = Pod & { status?: { initContainerStatuses?: Containers } };

const UNPULLABLE = ['ErrImagePull', 'ImagePullBackOff', 'InvalidImageName'];

function newJobOf({ metadata, spec }: JobMetric, name: string, metric: string, run: AnalysisRun): Job {
  const { namespace = '', uid = '' } = run.metadata;
  const { template } = spec as Job['spec'];
  const mark = { [RUN_UID_LABEL]: uid };
  const annotations = {
    ...metadata?.annotations,
    'analysisrun.argoproj.io/name': run.metadata.name,
    'analysisrun.argoproj.io/namespace': namespace,
    'analysisrun.argoproj.io/metric-name': metric,
  };
  const pod = { ...template?.metadata, labels: { ...template?.metadata?.labels, ...mark } };
  const labels = { ...metadata?.labels, ...mark };
  return {
    ...KINDS.job,
    metadata: { name, namespace, labels, annotations, ownerReferences: [ownedBy(run)] },
    spec: { ...spec, template: { ...template, metadata: pod } },
  };
}

/** An invocation that overlaps this one may have been first. */
async function unlessDone(write: Promise<unknown>): Promise<void> {
  await write.catch((error) => {
    if (!(error instanceof ApiError && error.conflict)) throw error;
  });
}

async function discard(cluster: Cluster, ref: ObjectRef, run: AnalysisRun): Promise<void> {
  const job = await cluster.get(ref);
  if (!job || controllerOf(job)?.uid !== run.metadata.uid) return;
  const { uid, resourceVersion } = job.metadata;
  await cluster.delete(ref, { uid, resourceVersion }).catch((error) => {
    if (!(error instanceof ApiError) || !error.conflict) throw error;
    return discard(cluster, ref, run);
  });
}

function endOf({ status }: Job): Assessment | undefined {
  const end = status?.conditions?.find(
    ({ type, status }) => status === 'True' && (type === 'Complete' || type === 'Failed'),
  );
  if (!end) return undefined;
  return end.type === 'Complete' ? { phase: 'Successful' } : { phase: 'Failed', message: end.message };
}

async function pullFailureOf(cluster: Cluster, { metadata, spec }: Job): Promise<string | undefined> {
  if (!spec.selector) return undefined;
  const query = { ...KINDS.pod, namespace: metadata.namespace, labelSelector: selectorText(spec.selector) };
  return (await cluster.list<JobPod>(query)).flatMap(({ metadata, status }) =>
    [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])].flatMap(
      ({ name, state: { waiting: { reason = '', message = '' } = {} } = {} }) =>
        UNPULLABLE.includes(reason) ? `pod ${metadata.name}, container ${name}: ${reason}: ${message}` : [],
    ),
  )[0];
}

/**
 * Pending records the Job's name before it is made, so a run never ends with a Job that it does not know of.
 * Running says that it was made, so one that has vanished is not run a second time.
 */
export async function followJob(
  settings: () => Promise<JobMetric>,
  { track, open, nth }: Chore,
  run: AnalysisRun,
  cluster: Cluster,
): Promise<Reading> {
  const { namespace = '', uid = '' } = run.metadata;
  const metric = track.metric.name;
  const name = open?.metadata?.['job-name'] ?? jobNameOf(uid, metric, nth);
  const metadata = { 'job-name': name, 'job-namespace': namespace };
  if (!open) return { phase: 'Pending', metadata };
  const ref = { ...KINDS.job, namespace, name };
  const job = await cluster.get<Job>(ref);
  if (job && controllerOf(job)?.uid !== uid) throw new Fault(`Job ${name} exists, but is not this run's`);
  const end = job && endOf(job);
  if (end) return { ...end, metadata };
  const hindrance = isStopping(run) ? 'Metric Terminated' : job && (await pullFailureOf(cluster, job));
  if (hindrance) {
    // Left alone, it could start long after its release has moved on.
    await discard(cluster, ref, run);
    return { phase: 'Inconclusive', message: hindrance, metadata };
  }
  if (!job && open.phase !== 'Pending') throw new Fault(`Job ${name} was deleted before its end was seen`);
  if (!job) {
    if (nth > track.retention)
      await discard(cluster, { ...ref, name: jobNameOf(uid, metric, nth - track.retention) }, run);
    await unlessDone(cluster.create(newJobOf(await settings(), name, metric, run)));
  }
  return { phase: 'Running', metadata };
}
