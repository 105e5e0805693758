import type { Outcome, Subject } from '../../reconcile/context.ts';
import { subjectKey } from '../../reconcile/subjects.ts';
import type { SweepQueue } from '../../reconcile/sweep/round.ts';
import { enqueue, originOf, tryEnqueue, type Visit } from '../visit.ts';
import { handOvers, progressed, safetyWakes, wakesAfter } from './chain.ts';
import type { Wake } from './wake.ts';

/** Two steps of one wait work out its end a little differently. */
const SAME_WAIT_MS = 2000;

/** The wake queue, as one sweep or watch uses it. */
export function sweepQueueOf(visit: Visit): SweepQueue | undefined {
  if (!visit.deps.queue) return undefined;
  // A watch steps a waiting subject whenever one of its pods changes.
  const armed = new Map<string, number>();

  async function wake(outcome: Outcome): Promise<void> {
    const origin = originOf(visit);
    const wait = `${subjectKey(outcome.subject)}@${outcome.sequence}`;
    const dueAt = origin.now + (outcome.wakeInMs ?? Number.NaN);
    const known = Math.abs(dueAt - (armed.get(wait) ?? Number.NaN)) < SAME_WAIT_MS;
    if (known && !progressed(outcome)) return;
    const chain = wakesAfter(origin, outcome);
    const wakes = chain.length > 0 ? chain : safetyWakes(origin, outcome, visit.deps.watchSeconds);
    if (wakes.length > 0) armed.set(wait, dueAt);
    await tryEnqueue(visit, wakes);
  }

  function sweep(namespaces: readonly string[]): Promise<void> {
    const { cluster, now } = originOf(visit);
    const message: Wake = { v: 1, do: 'sweep', cluster, dueAt: now, namespaces: [...namespaces] };
    return enqueue(visit, [{ wake: message, delaySeconds: 0 }]);
  }

  return {
    step: (subjects: readonly Subject[]): Promise<void> =>
      enqueue(visit, handOvers(originOf(visit), subjects)),
    wake,
    sweep,
  };
}
