import { secondsOf } from '../kube/duration.ts';
import { BAKE } from '../kube/keys.ts';
import { type KubeObject, timestampOf } from '../kube/kube.ts';
import { type Answer, type Approach, closed, OPEN } from './answer.ts';

/** A duration that cannot be understood makes the spec invalid, and must not end a bake meanwhile. */
export const bakeSecondsOf = ({ metadata }: KubeObject): number =>
  secondsOf(metadata.annotations?.[BAKE] ?? 0) ?? Infinity;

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
