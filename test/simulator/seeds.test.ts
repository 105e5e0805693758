import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FLEET_SITUATIONS, fleetHistoryOf } from './fleet.ts';
import { type History, historyOf } from './history.ts';
import { played, shrunk, transcriptOf } from './shrink.ts';
import { SITUATIONS } from './situations.ts';

const [SEEDS, FLEETS] = [300, 18];
const HISTORIES = join(import.meta.dirname, 'histories');

async function expectNoBreach(history: History) {
  const {
    breaches: [breach],
    reached,
  } = await played(history);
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

test(`fleets 1 to ${FLEETS} expose no version before its upstreams allow it`, {
  timeout: 900_000,
}, async () => {
  const unreached = new Set(Object.keys(FLEET_SITUATIONS));
  for (let seed = 1; seed <= FLEETS; seed++) {
    for (const situation of await expectNoBreach(fleetHistoryOf(seed))) unreached.delete(situation);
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
