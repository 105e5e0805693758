import type { Gate } from '../strategy/strategy.ts';
import { type Answer, type Approach, OPEN, waiting } from './answer.ts';

/** It begins once its stage is reached. A promote does not open it, but moves the release past it. */
export function pauseAnswer(
  { seconds }: Extract<Gate, { kind: 'pause' }>,
  { state: { pause }, facts }: Approach,
): Answer {
  if (!pause) return waiting();
  if (seconds === undefined) return waiting({ kind: 'promote', message: 'promote', since: pause.at });
  const until = pause.at + seconds * 1000;
  if (until <= facts.now) return OPEN;
  return waiting({ kind: 'pause', message: `a pause of ${seconds}s`, since: pause.at, until });
}
