/** What every bulk command does: look, show, ask, act and report. No cluster's work waits for another's. */
import pMap from 'p-map';
import { unlessAborted } from '../../cluster/abandon.ts';
import { systemClock } from '../../cluster/clock.ts';
import { messageOf } from '../../cluster/failures.ts';
import { durationText } from '../../core/view/time.ts';
import { PATIENCE_MS } from '../../operations/canvass.ts';
import { timeLimit } from '../../reconcile/time-limit.ts';
import type { Fleet } from '../client/fleet.ts';
import type { FleetOptions } from '../fleet/see.ts';
import type { Shell } from '../shell.ts';
import { tell } from '../terminal/data.ts';
import { type Item, itemLines, type Outcome, summarize } from './items.ts';

export interface BulkOptions extends Omit<FleetOptions, 'namespace'> {
  yes?: boolean;
}

export interface Job<Found> {
  /** Only reads. */
  survey(cluster: string): Promise<Found>;
  /** `silent` are the clusters that could not be surveyed. */
  plan(found: ReadonlyMap<string, Found>, silent: readonly string[]): Item[];
  /** What is done in one cluster depends on what the others have. */
  joint: boolean;
  /** How to finish after a failure, if more is needed than the same command. */
  advice?(): string | undefined;
}

/** In each cluster. */
const AT_ONCE = 8;

export const failure = (error: unknown): Outcome => ({ result: 'failed', message: messageOf(error) });

async function inTime<T>(work: Promise<T>, ms: number): Promise<T> {
  const { signal, end } = timeLimit(systemClock, systemClock.now() + ms);
  try {
    return await unlessAborted(work, signal);
  } catch (error) {
    throw signal.aborted ? new Error(`no answer in ${durationText(ms)}`) : error;
  } finally {
    end();
  }
}

async function itemsIn<Found>(
  clusters: readonly string[],
  job: Job<Found>,
  ms = PATIENCE_MS,
): Promise<Item[]> {
  const answers = await Promise.allSettled(clusters.map((cluster) => inTime(job.survey(cluster), ms)));
  const found = new Map<string, Found>();
  const unread: Item[] = [];
  for (const [index, answer] of answers.entries()) {
    const cluster = clusters[index] ?? '';
    if (answer.status === 'fulfilled') found.set(cluster, answer.value);
    else unread.push({ cluster, ...failure(answer.reason) });
  }
  const silent = unread.map(({ cluster }) => cluster);
  return [...job.plan(found, silent), ...unread];
}

async function isConfirmed({ terminal, stdin, attended }: Shell): Promise<boolean> {
  if (!attended) return false;
  terminal.note(['', 'Go ahead? [y/N]']);
  for await (const line of stdin) return /^y(es)?$/i.test(Buffer.from(line).toString().trim());
  return false;
}

/** A cluster's commands are all sent before any of them is waited for. Each item ends with its outcome. */
async function carryOut(items: readonly Item[], ended: (item: Item) => void): Promise<void> {
  async function take(item: Item, part: 'send' | 'follow'): Promise<void> {
    const work = item[part];
    if (!work || item.result === 'failed') return;
    const outcome = await work().catch(failure);
    Object.assign(item, outcome);
    if (part === 'follow' || !item.follow || outcome.result === 'failed') ended(item);
  }
  await pMap(new Set(items.map(({ cluster }) => cluster)), async (cluster) => {
    const own = items.filter((item) => item.cluster === cluster);
    for (const part of ['send', 'follow'] as const)
      await pMap(own, (item) => take(item, part), { concurrency: AT_ONCE });
  });
}

export async function runBulk<Found>(
  shell: Shell,
  fleet: Pick<Fleet, 'names' | 'target'>,
  options: BulkOptions,
  job: Job<Found>,
): Promise<number> {
  const say = (items: readonly Item[]): void => tell(shell.terminal, options, itemLines(items, fleet.names));
  let refused = false;
  async function run(clusters: readonly string[]): Promise<Item[]> {
    const items = await itemsIn(clusters, job, options.clusterTimeout);
    say(items);
    // What is already done needs no yes, but may still have to be waited for.
    const agreed = options.yes || items.every(({ send }) => !send) || (await isConfirmed(shell));
    const shown = new Map(items.map((item) => [item, item.result]));
    if (agreed) await carryOut(items, (item) => say(item.result === shown.get(item) ? [] : [item]));
    else refused = true;
    return items;
  }
  const apart = options.yes && !job.joint;
  const items = await Promise.all((apart ? fleet.names.map((name) => [name]) : [fleet.names]).map(run));
  const refusal = shell.attended ? 'the answer was not yes' : 'there is no terminal to ask in; add --yes';
  return summarize(shell, fleet, options, items.flat(), refused ? refusal : undefined, job.advice?.());
}
