import { expect, test } from 'vitest';
import { historyOf } from './history.ts';
import { play } from './play.ts';
import { shrunk, transcriptOf } from './shrink.ts';

const BATCH = 50;

async function expectNoBreach(seed: number) {
  const history = historyOf(seed);
  const [breach] = (await play(history)).judge.breaches;
  expect(breach && (await transcriptOf(await shrunk(history, breach)))).toBeUndefined();
}

test.each([0, 1, 2, 3, 4, 5])('the histories of batch %i break no law and drop no request', async (batch) => {
  for (let seed = batch * BATCH + 1; seed <= (batch + 1) * BATCH; seed++) await expectNoBreach(seed);
});

/** Each once broke a law. They stay true to their story only while histories are made in the same way. */
test.each([
  [401, 'a canary without a router is shrunk for a step that takes no time'],
  [500, 'a canary is shrunk for a pause of no length'],
  [1609, 'a client writes false into status'],
  [6512, 'a stalled create lands after a change of direction'],
  [6764, 'two outgoing revisions each keep a pod for a Service'],
  [2965, 'the state is wiped just after a Service was released'],
  [5741, 'a canary with traffic becomes a small blue-green preview'],
  [13602, 'a lone replica is replaced twice for a step that takes no time'],
  [14633, 'a revert puts weight on a stable selector that has yet to move'],
  [20322, 'with no surge, a full-size candidate starts again at a step that takes no time'],
  [21134, 'the router is dropped, and its split holds pods that maxSurge has no room for'],
  [30234, 'a candidate at weight 0 counts against the revision limit'],
  [32175, 'a revision whose delay is over counts against the revision limit'],
  [34181, 'two splits disagree, and each selector waits for the other'],
  [49637, 'a kept revision is itself short under a quota'],
  [51463, 'the stable selector returns under full load to a dynamic stable'],
  [55214, 'a stalled shrink and a later one spend the same spare pod'],
  [60423, 'the router is dropped, and stable has no room to take its weight back'],
  [64888, 'a split and its loaded leg would move in one step'],
  [66543, 'stable gives way to a candidate that looks ahead, and is wanted at the next step'],
  [71751, "a rollback's stamp stalls past the next change of direction"],
  [72575, 'a canary selector under load loses its hash, and a small candidate follows'],
  [76943, "a step dies between releasing a split's selectors and the split"],
])('seed %i: %s', (seed) => expectNoBreach(seed));

test('a history replays from its seed, to the last request', async () => {
  const history = historyOf(3);
  const transcript = await transcriptOf(history);
  expect(transcript).toContain('! stalledWrite');
  expect(await transcriptOf(history)).toBe(transcript);
});
