import { timestampOf } from '../kube/kube.ts';
import { bakeSecondsOf } from '../model/guard.ts';
import { type Answer, type Approach, closed, OPEN } from './answer.ts';

/** This is only its clock. The alarms and the background analysis answer for themselves. */
export function bakeAnswer({ facts, state: { bake: since = 0, revision } }: Approach): Answer {
  const end = since + bakeSecondsOf(facts.rollout) * 1000;
  if (end <= facts.now) return OPEN;
  const until = Number.isFinite(end) ? end : undefined;
  return closed({
    gate: 'bake',
    subject: 'a bake to end',
    message: `revision ${revision} is baking${until ? ` until ${timestampOf(until)}` : ''}`,
    remedy: 'nothing is needed; a failure meanwhile rolls it back',
    since,
    until,
  });
}
