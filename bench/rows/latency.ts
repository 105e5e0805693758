import { type Arena, inTurn } from '../arena.ts';
import { forgetRequests, trace } from '../audit.ts';
import { type Edit, untilNextWrite, untilResized, untilRouteMoves } from '../edits.ts';
import { cellsOf, type Each, type Line, latencyOf, millis, p99Of, times, typicalOf } from '../figures.ts';
import type { Lab } from '../lab.ts';
import { now } from '../observer.ts';
import type { ContenderName } from '../options.ts';
import { HELD_STEPS, istioCanary, namesOf, rolloutRef } from '../workloads.ts';

/** Before a sample, so that it finds the contender idle. */
const GAP_MS = 100;

type Timer = (title: string, edit: Edit) => Promise<number>;

/** Each canary is promoted to its second pause, and aborted there. */
export async function* commands(lab: Lab): AsyncGenerator<Line[]> {
  for (const delayMs of lab.options.delays) {
    const results = await sampled(lab, 'commands', delayMs, async (arena, name, time) => {
      const { cluster, namespace, observer } = arena;
      const promote = await time('promote', untilNextWrite);
      await observer.until(`${name} is at its second pause`, () => {
        const { currentStepIndex, pauseConditions } = observer.statusOf(name, 0);
        return currentStepIndex === HELD_STEPS.length - 1 && Boolean(pauseConditions?.length);
      });
      const abort = await time('abort', untilRouteMoves);
      // Argo does not come to rest while an aborted canary has pods.
      await cluster.delete(rolloutRef(namespace, name));
      return { promote, abort };
    });
    const where = delayMs ? `with ${delayMs} ms on each request` : 'on loopback';
    yield [
      lineOf(`abort → route moved, ${where}`, results, ({ abort }) => abort),
      lineOf(`promote → next write, ${where}`, results, ({ promote }) => promote),
    ];
  }
}

export async function scale(lab: Lab): Promise<Line[]> {
  const results = await sampled(lab, 'scale', 0, (_arena, _name, time) => time('scale', untilResized));
  return [lineOf('scale edit → ReplicaSet resized', results, (ms) => ms)];
}

/** Each sample is of a paused canary of its own. The first warms the process up, and does not count. */
function sampled<T>(
  lab: Lab,
  label: string,
  delayMs: number,
  sample: (arena: Arena, name: string, time: Timer) => Promise<T>,
): Promise<Each<T[][]>> {
  const names = namesOf(lab.options.samples + 1);
  async function repeat(arena: Arena, contender: ContenderName): Promise<T[]> {
    const { namespace, observer } = arena;
    await arena.deploy(names.map((name) => istioCanary(namespace, name, 4, HELD_STEPS)));
    await arena.hold(names, 1);
    await observer.quiet(1200);
    forgetRequests(lab);
    const samples: T[] = [];
    for (const name of names) {
      const time: Timer = async (title, edit) => {
        await observer.quiet(GAP_MS + 2 * delayMs);
        const sentAt = now();
        const ms = await edit(arena, name);
        if (name === names.at(-1)) await trace(lab, contender, `${title}: ${millis(ms)}`, sentAt);
        return ms;
      };
      samples.push(await sample(arena, name, time));
    }
    return samples.slice(1);
  }
  return inTurn(lab, repeat, { delayMs, label: `${label}-${delayMs}ms` });
}

function lineOf<T>(measure: string, results: Each<T[][]>, msOf: (sample: T) => number): Line {
  const allOf = (repeats: T[][]): number[][] => repeats.map((samples) => samples.map(msOf));
  const { sluice, argo } = results;
  const ratio = sluice && argo && typicalOf(allOf(sluice)) / typicalOf(allOf(argo));
  return {
    measure,
    cells: cellsOf(results, (repeats) => latencyOf(allOf(repeats))),
    target: 'no slower than Argo; p99 under 1 s',
    ...(sluice && ratio && { ratio: times(ratio), met: ratio <= 1 && p99Of(allOf(sluice)) < 1000 }),
  };
}
