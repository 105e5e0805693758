import type { Rollout } from '../../core/api/rollout.ts';
import { type Instant, instantOf } from '../../core/kube/kube.ts';
import { storedIn } from '../../core/model/state.ts';
import { plan } from '../../core/plan.ts';
import type { Snapshot } from '../../core/snapshot/snapshot.ts';
import { withLastAlarms } from '../../reconcile/alarms/asking.ts';
import type { Context } from '../../reconcile/context.ts';
import { observe } from '../../reconcile/step/observe.ts';
import { queriesOf } from '../../reconcile/subjects.ts';
import { listText, NO_SWEEP, type Result } from './diagnosis.ts';

/** Sweeps come each minute, and CloudWatch takes a minute or two to show one. */
const LATE_MS = 5 * 60_000;
const REMEDY = "look at the tick function's logs and its schedule, or start `sluice run`";

export async function sweepOf(
  context: Context,
  namespace: string,
  lastSweep?: () => Promise<Instant | undefined>,
): Promise<Result> {
  if (lastSweep) {
    const at = await lastSweep();
    if (at === undefined) {
      // A tick is counted only when its watch ends.
      const remedy = `if Sluice has only just started, ask again in three minutes; else ${REMEDY}`;
      return { state: 'failed', message: NO_SWEEP, remedy };
    }
    const age = context.clock.now() - at;
    const message = `the last sweep was ${Math.max(0, Math.round(age / 1000))} s ago`;
    return age > LATE_MS ? { state: 'failed', message, remedy: REMEDY } : { state: 'ok', message };
  }
  const overdue = await overdueIn(context, namespace);
  if (overdue.length > 0) {
    return {
      state: 'failed',
      message: `work that a sweep would have done is overdue on ${listText(overdue)}`,
      remedy: `${REMEDY}; \`sluice wait NAME\` steps one release from here`,
    };
  }
  return {
    state: 'unknown',
    message: `nothing is overdue in namespace ${namespace}, but a sweep with no work leaves no trace in the cluster`,
    remedy: 'add --api to ask the functions when they last swept',
  };
}

async function overdueIn(context: Context, namespace: string): Promise<string[]> {
  const { cluster, instanceId } = context;
  const rollouts = await cluster.list<Rollout>(queriesOf(instanceId, namespace).rollouts);
  const overdue: string[] = [];
  for (const rollout of rollouts) {
    const snapshot = await observe({ ...context, verify: undefined, guest: context.guest && {} }, rollout);
    if (wasDueAt(withLastAlarms(snapshot), cluster.serverTime() - LATE_MS))
      overdue.push(rollout.metadata.name);
  }
  return overdue;
}

/** Whether a step at that time would have found an edit to answer, a pause to end or a drain to finish. */
export function wasDueAt(snapshot: Snapshot, at: Instant): boolean {
  const { metadata, status } = snapshot.rollout;
  const edits = (metadata.managedFields ?? []).filter(({ fieldsV1 }) => fieldsV1?.['f:spec']);
  const editedAt = Math.max(
    ...[metadata.creationTimestamp, ...edits.map(({ time }) => time)].map((time) => instantOf(time) ?? 0),
  );
  if (status?.observedGeneration !== String(metadata.generation)) return editedAt < at;
  const { state: stored } = storedIn(snapshot.rollout);
  const { state, situation } = plan(snapshot, at);
  const passed = stored?.pause !== undefined && stored.pause.at < at && state?.stage !== stored.stage;
  const drained = situation?.governed.sizings.some(
    ({ revision: { deadline, size: from }, size }) => deadline && deadline.at < at && size < from,
  );
  return passed || drained === true;
}
