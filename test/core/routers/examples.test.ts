import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { lint } from '../../../lib/core/manifest/lint.ts';
import { example } from '../../support/builders.ts';
import { World } from '../../support/world.ts';

const FOLDER = new URL('../../../examples/routers/', import.meta.url);

test.each(readdirSync(FOLDER))('%s draws no warning, and carries a release', async (file) => {
  expect(lint(readFileSync(new URL(file, FOLDER)))).toEqual({ problems: [], warnings: [], checked: 1 });
  const world = await World.given(example(`routers/${file.replace('.yaml', '')}`));
  await world.release('yellow');
  await world.advance(600);
  expect([world.status.phase, world.traffic()]).toEqual(['Paused', { red: 80, yellow: 20 }]);
  await world.promote();
  await world.until(() => world.sizes.red === 0);
  expect(world.traffic()).toEqual({ yellow: 100 });
});
