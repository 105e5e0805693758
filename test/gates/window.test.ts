import { expect, test } from 'vitest';
import { isOpenAt, openingOf } from '../../lib/core/gates/window.ts';
import { Random } from '../support/random.ts';

const hours = (from, to, timeZone?, ...days) => ({ from, to, timeZone, ...(days.length > 0 && { days }) });
const LONDON = 'Europe/London';
const office = hours('09:00', '16:00', LONDON, 'Mon', 'Tue', 'Wed', 'Thu');
const fridayNight = hours('22:00', '02:00', 'America/New_York', 'Fri');
const smallHours = hours('01:00', '01:30', LONDON);

// In 2030 London's clocks go forward on 31 March and back on 27 October, both Sundays, at 01:00 UTC.
test.each([
  ['is open from its first minute', office, '01-07T09:00', 'now'],
  ['is open in its last second', office, '01-07T15:59:59', 'now'],
  ['is closed from its end until the next day', office, '01-07T16:00', '01-08T09:00'],
  ['opens on the minute', office, '01-07T08:59:59.999', '01-07T09:00'],
  ['passes over the days that it does not list', office, '01-10T16:00', '01-14T09:00'],
  ['follows summer time', office, '07-01T07:30', '07-01T08:00'],
  ['opens an hour sooner after the clocks go forward', office, '03-29T12:00', '04-01T08:00'],
  ['opens an hour later after the clocks go back', office, '10-25T12:00', '10-28T09:00'],
  ['is in UTC if it names no zone', hours('09:00', '10:00'), '07-01T08:30', '07-01T09:00'],
  ['goes on past midnight', fridayNight, '01-12T06:59', 'now'],
  ['that crosses midnight belongs to the day on which it opens', fridayNight, '01-11T06:00', '01-12T03:00'],
  ['that crosses midnight ends on the next day', fridayNight, '01-12T07:00', '01-19T03:00'],
  ['goes on from Sunday into Monday', hours('23:00', '01:00', 'UTC', 'Sun'), '01-07T00:30', 'now'],
  ['may be a whole day', hours('00:00', '24:00', 'UTC', 'Mon'), '01-07T23:59:59', 'now'],
  ['of a whole day ends at midnight', hours('00:00', '24:00', 'UTC', 'Mon'), '01-08T00:00', '01-14T00:00'],
  ["has its zone's day", hours('09:00', '10:00', 'Pacific/Auckland', 'Mon'), '01-06T00:00', '01-06T20:00'],
  ["has its zone's minutes", hours('09:00', '10:00', 'Asia/Kathmandu'), '01-07T00:00', '01-07T03:15'],
  ['within the hour that is skipped misses that day', smallHours, '03-31T00:00', '04-01T00:00'],
  ['that starts in it opens with the change', hours('01:30', '03:00', LONDON), '03-30T12:00', '03-31T01:00'],
  ['within the hour that is repeated opens once', smallHours, '10-26T12:00', '10-27T00:00'],
  ['within the hour that is repeated opens again', smallHours, '10-27T00:45', '10-27T01:00'],
  ['across the change ends by the wall clock', hours('22:00', '06:00', LONDON), '03-31T05:00', '03-31T21:00'],
])('a window %s', (_, window, from, opens) => {
  const at = (time) => Date.parse(`2030-${time}Z`);
  expect(new Date(openingOf(window, at(from)))).toEqual(new Date(at(opens === 'now' ? from : opens)));
});

// Lord Howe's clocks change by half an hour, Troll's by two, and Santiago's at midnight.
test.each([
  [LONDON, '2030-03-31T01:00Z'],
  [LONDON, '2030-10-27T01:00Z'],
  ['Australia/Lord_Howe', '2030-04-06T15:00Z'],
  ['Australia/Lord_Howe', '2030-10-05T15:30Z'],
  ['Antarctica/Troll', '2030-03-31T01:00Z'],
  ['Antarctica/Troll', '2030-10-27T01:00Z'],
  ['America/Santiago', '2030-04-07T03:00Z'],
  ['America/Santiago', '2030-09-08T04:00Z'],
])('in %s, about %s, a window next opens at the first time that it is open', (timeZone, change) => {
  const [random, STEP_MS] = [new Random(1), 600_000];
  const time = () => {
    const tens = Math.floor(random.next() * 36) + 22 * 6;
    return `${String(Math.floor(tens / 6) % 24).padStart(2, '0')}:${tens % 6}0`;
  };
  for (let round = 0; round < 40; round++) {
    const window = hours(time(), time(), timeZone, 'Sat', 'Sun', 'Mon');
    const now = Date.parse(change) + (Math.floor(random.next() * 36) - 24) * STEP_MS;
    let first = now;
    while (!isOpenAt(window, first)) first += STEP_MS;
    expect(new Date(openingOf(window, now)), JSON.stringify([window, new Date(now)])).toEqual(
      new Date(first),
    );
  }
});
