import type { SQSBatchResponse } from 'aws-lambda';
import * as z from 'zod';
import { messageOf } from '../cluster/failures.ts';
import { Refusal } from '../core/kube/refusal.ts';
import { pruneApprovals } from '../reconcile/sweep/prune.ts';
import type { SweepReport } from '../reconcile/sweep/round.ts';
import { sweep } from '../reconcile/sweep/sweep.ts';
import { Room } from '../reconcile/watch/memory.ts';
import { watch } from '../reconcile/watch/watch.ts';
import { Followers } from '../reconcile/waves/followers.ts';
import { endOf, type Invocation } from './deadline.ts';
import type { Deps } from './deps.ts';
import { type Handler, lambdaOf, logFailure } from './handler.ts';
import { parsed } from './names.ts';
import { guarded, step, type Visit, visiting } from './visit.ts';
import { ALARM_TYPE, alarmEvent, wakeByAlarm } from './wakes/alarm.ts';
import { sweepQueueOf } from './wakes/sweep-queue.ts';
import { type Wake, wakeOf } from './wakes/wake.ts';

export interface Swept {
  clusters: Record<string, SweepReport | { error: string }>;
}

/** A sweep ends before the next begins. */
const SWEEP_MS = 58_000;
/** For the steps that are under way when the watch closes. */
const AFTER_WATCH_MS = 15_000;

const queueEvent = z.object({ Records: z.array(z.object({ messageId: z.string(), body: z.string() })) });

/** The schedule sweeps, then watches. A message steps one subject, and an alarm the releases that name it. */
export function tickHandler(deps: Deps): Handler<Swept | SQSBatchResponse> {
  return lambdaOf<Swept | SQSBatchResponse>(deps, async (event, deps, invocation) => {
    if ('Records' in event) return onMessages(deps, event, invocation);
    if (event['detail-type'] === ALARM_TYPE) return onAlarm(deps, event, invocation);
    if (isSchedule(event)) return onSchedule(deps, invocation);
    throw new Refusal(
      400,
      "tick takes an EventBridge scheduled event, an alarm's change of state, SQS messages or {}; check its triggers",
    );
  });
}

function isSchedule(event: Record<string, unknown>): boolean {
  return (
    Object.keys(event).length === 0 ||
    event['detail-type'] === 'Scheduled Event' ||
    event.source === 'aws.events' ||
    event.source === 'aws.scheduler'
  );
}

async function onSchedule(deps: Deps, invocation: Invocation): Promise<Swept> {
  const watchMs = deps.watchSeconds * 1000;
  const watchUntil = deps.clock.now() + watchMs;
  const endAt = endOf(deps.clock, invocation, Math.max(SWEEP_MS, watchMs + AFTER_WATCH_MS));
  const shared = { followers: new Followers(), room: new Room() };
  const sweepOne = async (visit: Visit): Promise<SweepReport> => {
    const { context, until, signal } = visit;
    const options = { until, signal, queue: sweepQueueOf(visit) };
    const [report] = await Promise.all([
      watchMs > 0
        ? watch(context, { ...options, ...shared, watchUntil: Math.min(watchUntil, until) })
        : sweep(context, options),
      pruneApprovals(context),
    ]);
    record(visit, report, 1);
    return report;
  };
  return onEachCluster(deps, endAt, sweepOne);
}

function onAlarm(deps: Deps, event: unknown, invocation: Invocation): Promise<Swept> {
  const change = parsed(alarmEvent, event, "the alarm's event");
  return onEachCluster(deps, endOf(deps.clock, invocation, SWEEP_MS), async (visit) => {
    const report = await wakeByAlarm(visit, change);
    record(visit, report, 0);
    return report;
  });
}

/** Side by side, so one that is unreachable delays no other. */
async function onEachCluster(
  deps: Deps,
  endAt: number,
  work: (visit: Visit) => Promise<SweepReport>,
): Promise<Swept> {
  const errors: unknown[] = [];
  const entries = await Promise.all(
    deps.clusters.names.map(async (cluster) => {
      try {
        return [cluster, await visiting(deps, cluster, endAt, work)] as const;
      } catch (error) {
        logFailure(deps, error, { cluster });
        errors.push(error);
        return [cluster, { error: messageOf(error) }] as const;
      }
    }),
  );
  if (errors.length === entries.length) throw errors[0];
  return { clusters: Object.fromEntries(entries) };
}

function record({ deps, context }: Visit, report: SweepReport, sweeps: number): void {
  const { listed, steps, writes, failed } = report;
  if (writes + failed + report.left > 0) context.log.info('swept', { ...report });
  deps.meter?.(context.cluster.name, {
    ...(sweeps > 0 && { Sweeps: sweeps, Rollouts: listed }),
    Steps: steps,
    Writes: writes,
    FailedSteps: failed,
  });
}

/** Only the messages that failed are delivered again; in the end they reach the dead-letter queue. */
async function onMessages(deps: Deps, event: unknown, invocation: Invocation): Promise<SQSBatchResponse> {
  const { Records } = parsed(queueEvent, event, 'the SQS event');
  const endAt = endOf(deps.clock, invocation, SWEEP_MS);
  const failed = new Set<string>();
  await Promise.all(
    [...new Set(Records.map(({ body }) => body))].map(async (body) => {
      let wake: Wake | undefined;
      try {
        wake = wakeOf(body);
        await onWake(deps, wake, endAt);
      } catch (error) {
        logFailure(deps, error, { cluster: wake?.cluster, ...(wake?.do === 'step' && wake.subject) });
        failed.add(body);
      }
    }),
  );
  const failures = Records.filter(({ body }) => failed.has(body));
  return { batchItemFailures: failures.map(({ messageId }) => ({ itemIdentifier: messageId })) };
}

function onWake(deps: Deps, wake: Wake, endAt: number): Promise<void> {
  const lateSeconds = Math.max(0, deps.clock.now() - wake.dueAt) / 1000;
  return visiting(deps, wake.cluster, endAt, async (visit) => {
    deps.meter?.(wake.cluster, { WakeLateSeconds: lateSeconds });
    const { context, until, signal } = visit;
    if (wake.do === 'step') return step(guarded(visit), wake.subject, wake);
    const { namespaces } = wake;
    record(visit, await sweep(context, { until, signal, namespaces, queue: sweepQueueOf(visit) }), 0);
  });
}
