import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { type History, historyOf } from './history.ts';
import { play } from './play.ts';
import { shrunk, transcriptOf } from './shrink.ts';
import { SITUATIONS } from './situations.ts';

const SEEDS = 300;
const HISTORIES = join(import.meta.dirname, 'histories');

async function expectNoBreach(history: History) {
  const {
    breaches: [breach],
    reached,
  } = await play(history);
  expect(breach && (await transcriptOf(await shrunk(history, breach)))).toBeUndefined();
  return reached;
}

test(`seeds 1 to ${SEEDS} break no law, and reach every situation`, { timeout: 900_000 }, async () => {
  const unreached = new Set(SITUATIONS);
  for (let seed = 1; seed <= SEEDS; seed++) {
    for (const situation of await expectNoBreach(historyOf(seed))) unreached.delete(situation);
  }
  expect([...unreached]).toEqual([]);
});

/** Each once broke a law. They are stored whole, so a change to what a seed draws does not change them. */
test.each(readdirSync(HISTORIES))('%s', (file) =>
  expectNoBreach(JSON.parse(readFileSync(join(HISTORIES, file), 'utf8'))),
);

test('a history replays from its seed, to the last request', async () => {
  const history: History = { ...historyOf(2), faults: ['stalledWrite', 'overlap', 'crashAfter'] };
  const transcript = await transcriptOf(history);
  expect(transcript).toContain('! stalledWrite');
  expect(await transcriptOf(history)).toBe(transcript);
});
