import { oneLine } from '../kube/problem.ts';
import type { Guard } from '../model/guard.ts';
import { type Answer, type Approach, closed, OPEN } from './answer.ts';

/** One with too little data is open: an alarm on a count of errors has none for as long as there are no errors. */
export function alarmAnswer(
  { alarm }: Extract<Guard, { kind: 'alarm' }>,
  { facts: { alarms }, exposed }: Approach,
): Answer {
  const held = (predicate: string, remedy?: string): Answer =>
    closed({
      gate: `alarm ${alarm}`,
      subject: 'an alarm',
      message: `alarm ${oneLine(alarm)} ${predicate}`,
      remedy,
    });
  if (!alarms) return held('has yet to be read');
  if (!alarms.value) return held(`cannot be read: ${alarms.failure}`);
  const { state, reason } = alarms.value.get(alarm) ?? {};
  if (!state) return held('does not exist', "create it in the cluster's account and region, or fix its name");
  if (state !== 'ALARM') return OPEN;
  // CloudWatch's reason has the latest value in it, so in a wait it would have status written every minute.
  if (!exposed) return held('is firing', 'the release goes on by itself once it clears');
  return { kind: 'fail', cause: `alarm ${oneLine(alarm)} fired${reason ? `: ${oneLine(reason)}` : ''}` };
}
