/** An alarm's change of state wakes the releases that name it. The event is only a hint: each step asks CloudWatch. */
import * as z from 'zod';
import type { Rollout } from '../../core/api/rollout.ts';
import { storedIn } from '../../core/model/state.ts';
import { alarmNamesOf, isUnwatched } from '../../reconcile/alarms/asking.ts';
import type { Subject } from '../../reconcile/context.ts';
import { listPolicies } from '../../reconcile/policies.ts';
import { asked } from '../../reconcile/step/outside.ts';
import { queriesOf, subjectOf } from '../../reconcile/subjects.ts';
import { Round, type SweepReport } from '../../reconcile/sweep/round.ts';
import { guarded, type Visit } from '../visit.ts';
import { sweepQueueOf } from './sweep-queue.ts';

export const ALARM_TYPE = 'CloudWatch Alarm State Change';

export const alarmEvent = z.object({
  account: z.string(),
  region: z.string(),
  detail: z.object({ alarmName: z.string() }),
});

export type AlarmEvent = z.infer<typeof alarmEvent>;

async function namersOf({ context }: Visit, { account, region, detail }: AlarmEvent): Promise<Subject[]> {
  const { cluster, instanceId } = context;
  const { home = {} } = cluster;
  if ((home.account ?? account) !== account || (home.region ?? region) !== region) return [];
  const policies = await asked(listPolicies(cluster));
  const names = (rollout: Rollout): boolean =>
    alarmNamesOf({ rollout, policies }).includes(detail.alarmName) && !isUnwatched(storedIn(rollout).state);
  const subjects: Subject[] = [];
  for await (const { items } of cluster.pages<Rollout>(queriesOf(instanceId).rollouts))
    subjects.push(...items.filter(names).map((rollout) => subjectOf('Rollout', rollout)));
  return subjects;
}

export async function wakeByAlarm(visit: Visit, event: AlarmEvent): Promise<SweepReport> {
  const subjects = await namersOf(visit, event);
  const { context, until, signal } = subjects.length > 0 ? guarded(visit) : visit;
  const round = new Round(context, { until, signal, queue: sweepQueueOf(visit) });
  round.dispatch(subjects);
  return round.finish();
}
