import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { waitFor } from '../../test/support/processes.ts';
import { inArena } from '../arena.ts';
import { type Line, megabytes } from '../figures.ts';
import type { Lab } from '../lab.ts';
import { usageOf } from '../usage.ts';
import { namesOf, plainCanary } from '../workloads.ts';

const AT_ONCE = 20;
const CHECKPOINTS = 5;
/** Compiled code and caches still grow a little after the first checkpoint. */
const FLAT = 1.15;

/** Resident memory shows when the collector chose to run. What is left after it has run shows a leak. */
const heapProbe = (file: string): string => `
  import { writeFileSync } from 'node:fs';
  process.on('SIGUSR2', () => {
    gc();
    writeFileSync(${JSON.stringify(file)}, String(process.memoryUsage().heapUsed));
  });`;

export async function memory(lab: Lab): Promise<Line[]> {
  const { count: releases = 1000 } = lab.options;
  const names = namesOf(Math.min(AT_ONCE, Math.ceil(releases / CHECKPOINTS)));
  const rounds = Math.ceil(releases / names.length / CHECKPOINTS);
  const [probe, file] = [join(lab.plane.dir, 'heap-probe.mjs'), join(lab.plane.dir, 'heap')];
  writeFileSync(probe, heapProbe(file));
  const heaps: number[] = [];
  const residents: number[] = [];
  await inArena(
    lab,
    'sluice',
    async (arena) => {
      await arena.deploy(names.map((name) => plainCanary(arena.namespace, name)));
      for (let tag = 1; tag <= rounds * CHECKPOINTS; tag++) {
        await arena.observer.healthy(await arena.release(names, tag));
        if (tag % rounds !== 0) continue;
        await arena.observer.quiet(500);
        writeFileSync(file, '');
        process.kill(arena.pid, 'SIGUSR2');
        heaps.push(await waitFor('the size of the heap', async () => Number(readFileSync(file, 'utf8'))));
        residents.push(usageOf(arena.pid).residentBytes);
      }
    },
    { label: 'memory', nodeFlags: ['--expose-gc', `--import=${probe}`] },
  );
  return [
    {
      measure: `one process through ${rounds * CHECKPOINTS * names.length} releases: live heap after each fifth`,
      cells: { sluice: heaps.map(megabytes).join(', ') },
      target: 'flat: the last within 15% of the first',
      met: (heaps.at(-1) ?? 0) <= (heaps[0] ?? 0) * FLAT,
    },
    { measure: '… resident memory', cells: { sluice: residents.map(megabytes).join(', ') } },
  ];
}
