import { messageOf } from '../cluster/failures.ts';
import { Refusal } from '../core/kube/refusal.ts';
import { guardedFromArgo } from '../reconcile/argo-guard.ts';
import type { Context, Outcome, Subject } from '../reconcile/context.ts';
import { reconcile } from '../reconcile/step/reconcile.ts';
import { contextOf } from './context.ts';
import { sendBy, withDeadline } from './deadline.ts';
import type { Deps } from './deps.ts';
import { handOvers, type Origin, progressed, wakesAfter } from './wakes/chain.ts';
import type { Delayed, StepWake } from './wakes/wake.ts';

/** One invocation's time on one cluster. */
export interface Visit {
  deps: Deps;
  context: Context;
  /** No step begins after this. Requests are cut off a little later. */
  until: number;
  signal: AbortSignal;
}

/** Lets a step that has begun finish. */
const GRACE_MS = 5000;
const ENQUEUE_MS = 2500;

export async function visiting<T>(
  deps: Deps,
  name: string,
  endAt: number,
  work: (visit: Visit) => Promise<T>,
): Promise<T> {
  const { clusters, clock } = deps;
  if (!clusters.names.includes(name)) {
    throw new Refusal(404, `cluster "${name}" is not one that Sluice manages; see SLUICE_CLUSTERS`);
  }
  const until = endAt - Math.min(GRACE_MS, (endAt - clock.now()) / 4);
  return withDeadline(deps, endAt, async (signal) => {
    const cluster = await clusters.open(name);
    return work({ deps, context: contextOf(deps, cluster.until(signal)), until, signal });
  });
}

/** For every path that writes. Its writes are refused while Argo Rollouts runs on the cluster. */
export function guarded(visit: Visit): Visit {
  return { ...visit, context: guardedFromArgo(visit.context) };
}

export function originOf({ context, deps }: Visit): Origin {
  return { cluster: context.cluster.name, now: context.clock.now(), watched: deps.watchSeconds > 0 };
}

/** Throws if the queue does not take them all. */
export async function enqueue({ deps }: Visit, wakes: readonly Delayed[]): Promise<void> {
  const { queue, clock } = deps;
  if (!queue || wakes.length === 0) return;
  const endAt = clock.now() + ENQUEUE_MS + wakes.length * 10;
  await sendBy(deps, endAt, (signal) => queue.send(wakes, signal));
}

/** The step's writes have been made, so a queue that is down must not turn it into a failure. */
export async function tryEnqueue(visit: Visit, wakes: readonly Delayed[]): Promise<void> {
  try {
    await enqueue(visit, wakes);
  } catch (error) {
    visit.context.log.warn(`could not queue a wake, so the next sweep carries on: ${messageOf(error)}`);
  }
}

/** Leaves to the queue all that a step left: its own wakes, and the subjects that now have work. */
export function handOn(visit: Visit, outcome: Outcome, cause?: StepWake): Promise<void> {
  const origin = originOf(visit);
  const follow = progressed(outcome) ? outcome.follow : [];
  return tryEnqueue(visit, [...wakesAfter(origin, outcome, cause), ...handOvers(origin, follow)]);
}

/** As `handOn`; but with no queue, the subjects that now have work are stepped here while time lasts. */
export async function carryOn(visit: Visit, outcome: Outcome, cause?: StepWake): Promise<void> {
  if (visit.deps.queue) return handOn(visit, outcome, cause);
  if (progressed(outcome)) await stepEach(visit, outcome.follow);
}

export async function step(visit: Visit, subject: Subject, cause?: StepWake): Promise<void> {
  const outcome = await reconcile(visit.context, subject, {
    until: visit.until,
    ifSequence: cause?.sequence,
  });
  await carryOn(visit, outcome, cause);
}

/** For work that is already stored in the cluster: a step that fails here is only late. */
export async function stepEach(visit: Visit, subjects: readonly Subject[]): Promise<void> {
  const left: Subject[] = [];
  for (const subject of subjects) {
    if (visit.context.clock.now() >= visit.until) {
      left.push(subject);
      continue;
    }
    await step(visit, subject).catch((error) => {
      visit.context.log.warn(`a step failed, and will be taken again: ${messageOf(error)}`, { ...subject });
      left.push(subject);
    });
  }
  await tryEnqueue(visit, handOvers(originOf(visit), left));
}
