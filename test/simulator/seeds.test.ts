import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { type History, historyOf } from './history.ts';
import { play } from './play.ts';
import { shrunk, transcriptOf } from './shrink.ts';

const BATCH = 50;
const HISTORIES = join(import.meta.dirname, 'histories');

async function expectNoBreach(history: History) {
  const [breach] = (await play(history)).judge.breaches;
  expect(breach && (await transcriptOf(await shrunk(history, breach)))).toBeUndefined();
}

test.each([0, 1, 2, 3, 4, 5])('the histories of batch %i break no law and drop no request', async (batch) => {
  for (let seed = batch * BATCH + 1; seed <= (batch + 1) * BATCH; seed++)
    await expectNoBreach(historyOf(seed));
});

/** Each once broke a law. They are stored whole, so a change to what a seed draws does not change them. */
test.each(readdirSync(HISTORIES))('%s', (file) =>
  expectNoBreach(JSON.parse(readFileSync(join(HISTORIES, file), 'utf8'))),
);

test('a history replays from its seed, to the last request', async () => {
  const history = historyOf(3);
  const transcript = await transcriptOf(history);
  expect(transcript).toContain('! stalledWrite');
  expect(await transcriptOf(history)).toBe(transcript);
});
