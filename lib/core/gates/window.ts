import { DAYS, type Window } from '../api/policy.ts';
import { type Instant, timestampOf } from '../kube/kube.ts';
import { memoOf } from '../kube/memo.ts';
import type { Guard } from '../model/guard.ts';
import { type Answer, type Approach, closed, OPEN } from './answer.ts';
import { overrideRemedyOf, signersOf } from './approvers.ts';

const MINUTE_MS = 60_000;
const DAY = 24 * 60;
const WEEK = 7 * DAY;
/** Clocks change on a quarter of an hour, and by two hours at most. */
const [QUARTER, LONGEST_SHIFT] = [15, 120];

const clockOf = memoOf(
  (timeZone: string): Intl.DateTimeFormat =>
    new Intl.DateTimeFormat('en', {
      timeZone,
      weekday: 'short',
      hour: '2-digit',
      minute: '2-digit',
      hourCycle: 'h23',
    }),
);

const minutesOf = (time: string): number => Number(time.slice(0, 2)) * 60 + Number(time.slice(3));
const startOf = (day: string | undefined): number => DAYS.indexOf(day as (typeof DAYS)[number]) * DAY;

/** By the zone's wall clock, were it never to change. 0 while the window is open. */
function minutesUntil({ days = [...DAYS], from, to, timeZone = 'UTC' }: Window, at: Instant): number {
  const parts = clockOf(timeZone).formatToParts(at);
  const { weekday, hour, minute } = Object.fromEntries(parts.map(({ type, value }) => [type, value]));
  const time = startOf(weekday) + minutesOf(`${hour}:${minute}`);
  const length = (minutesOf(to) - minutesOf(from) + DAY) % DAY || DAY;
  const sinceOpenings = days.map((day) => (time - startOf(day) - minutesOf(from) + WEEK) % WEEK);
  return Math.min(...sinceOpenings.map((since) => (since < length ? 0 : WEEK - since)));
}

export const isOpenAt = (window: Window, at: Instant): boolean => minutesUntil(window, at) === 0;

/**
 * `now`, if the window is open. On a Friday, Monday 09:00 may be 65 hours away by the wall clock and come in 64,
 * so the last two hours are walked. So are the first two, in which a window that has just closed may come round again.
 */
export function openingOf(window: Window, now: Instant): Instant {
  let at = now;
  for (let left = minutesUntil(window, at); left > 0; left = minutesUntil(window, at)) {
    const minute = Math.floor(at / MINUTE_MS);
    const far = left > LONGEST_SHIFT && at - now >= LONGEST_SHIFT * MINUTE_MS;
    const stride = far ? left - LONGEST_SHIFT : Math.min(left, QUARTER - (minute % QUARTER));
    at = (minute + stride) * MINUTE_MS;
  }
  return at;
}

export function windowAnswer(
  { policy, windows, approvers }: Extract<Guard, { kind: 'window' }>,
  approach: Approach,
): Answer {
  const { now } = approach.facts;
  const until = Math.min(...windows.map((window) => openingOf(window, now)));
  if (until <= now || signersOf(approach, approvers, 'override').length > 0) return OPEN;
  return closed({
    gate: `window ${policy}`,
    subject: 'a release window',
    message: `the next release window of policy ${policy} opens at ${timestampOf(until)}`,
    remedy: overrideRemedyOf(approach, approvers),
    until,
  });
}
