/** Each file holds a moment's time, then a cluster's objects as a release left them. Never regenerate one. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { World } from '../support/world.ts';

export async function loaded<W extends World>(world: W, name: string, change = (_objects) => {}) {
  const lines = readFileSync(join(import.meta.dirname, `${name}.jsonl`), 'utf8')
    .trim()
    .split('\n');
  const [{ at }, ...objects] = lines.map((line) => JSON.parse(line));
  await world.clock.advance(Date.parse(at) - world.clock.now());
  change(objects);
  world.load(objects);
  return world;
}
