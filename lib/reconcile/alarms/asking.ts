/** When CloudWatch is asked. `observe` leaves alarms unread, which holds their gates. */
import { unlessAborted } from '../../cluster/abandon.ts';
import { MAX_ALARMS } from '../../core/api/policy.ts';
import type { Alarms, Asked } from '../../core/model/guard.ts';
import { isSettled, type State, storedIn } from '../../core/model/state.ts';
import { plan } from '../../core/plan.ts';
import { guardsOf } from '../../core/snapshot/guards.ts';
import type { Snapshot } from '../../core/snapshot/snapshot.ts';
import { lastAlarmsIn } from '../../core/status/alarms.ts';
import type { Context } from '../context.ts';
import { type Reading, recounted } from '../step/observe.ts';
import { asked } from '../step/outside.ts';

/** An invalid annotation may name thousands. Those of policies come first. */
const MOST_NAMES = 10 * MAX_ALARMS;

export const alarmNamesOf = (snapshot: Pick<Snapshot, 'rollout' | 'policies'>): string[] =>
  guardsOf(snapshot)
    .flatMap((guard) => (guard.kind === 'alarm' ? guard.alarm : []))
    .slice(0, MOST_NAMES);

/** It is neither releasing nor baking, so no alarm bears on it. */
export const isUnwatched = (state: State | undefined): boolean =>
  state !== undefined && (state.abort !== undefined || (isSettled(state) && state.bake === undefined));

export async function readAlarms(
  { alarms }: Context,
  snapshot: Snapshot,
): Promise<Asked<Alarms> | undefined> {
  const names = alarmNamesOf(snapshot);
  return names.length > 0 && alarms ? asked(alarms(names)) : undefined;
}

/** By the plan that does without them. If that is an abort, whatever caused it, CloudWatch must not delay it (law 8). */
function needsAlarms({ cluster }: Context, snapshot: Snapshot): boolean {
  const { state } = plan(snapshot, cluster.serverTime());
  return !state?.abort && !(isUnwatched(state) && isUnwatched(storedIn(snapshot.rollout).state));
}

/**
 * For a step. A failure is not asked about again in the same invocation. Undefined, at most once, if the wait was cut
 * short by news that may end the release: everything is then to be read again.
 */
export async function withAlarms(
  context: Context,
  snapshot: Snapshot,
  reading: Reading,
): Promise<Snapshot | undefined> {
  if (reading.hurried || alarmNamesOf(snapshot).length === 0) return snapshot;
  if (!reading.commanded && !needsAlarms(context, snapshot)) return snapshot;
  if (!reading.alarms?.failure) {
    const hurry = reading.interrupted ? undefined : context.hurry;
    reading.alarms = await unlessAborted(readAlarms(context, snapshot), hurry).catch(() => undefined);
    if (hurry?.aborted) {
      reading.interrupted = true;
      return undefined;
    }
  }
  return recounted(context, { ...snapshot, alarms: reading.alarms }, reading);
}

/** As the last step found them. A team can write status, so no write may rest on this. */
export function withLastAlarms(snapshot: Snapshot): Snapshot {
  const names = alarmNamesOf(snapshot);
  return names.length > 0 ? { ...snapshot, alarms: lastAlarmsIn(snapshot.rollout.status, names) } : snapshot;
}

/**
 * For a view. Each `wait` looks every second, which would use up the calls that steps need. So CloudWatch is asked only
 * if the view would show a step that is yet to be taken: it must not show a bake as over while an alarm is firing.
 */
export async function withShownAlarms(context: Context, snapshot: Snapshot): Promise<Snapshot> {
  const recalled = withLastAlarms(snapshot);
  if (!recalled.alarms) return snapshot;
  const ahead =
    plan(recalled, context.cluster.serverTime()).state?.seq !== storedIn(snapshot.rollout).state?.seq;
  return ahead && needsAlarms(context, snapshot)
    ? { ...snapshot, alarms: await readAlarms(context, snapshot) }
    : recalled;
}
