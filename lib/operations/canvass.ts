/** Asks each cluster of a fleet for its Rollouts, so that none waits for another. */
import { systemClock } from '../cluster/clock.ts';
import { ApiError } from '../cluster/cluster.ts';
import { messageOf } from '../cluster/failures.ts';
import { Refusal } from '../core/kube/refusal.ts';
import type { RolloutView } from '../core/model/view.ts';
import type { Report } from '../core/view/fleet/fleet.ts';
import { durationText } from '../core/view/time.ts';

/** Longer than a follower waits for an upstream that hangs, so that the follower's row does not pass for slow too. */
export const PATIENCE_MS = 8000;

/** The same request may well succeed later. */
export function isPassing(error: unknown): boolean {
  return (
    error instanceof ApiError &&
    (error.conflict || error.status === 0 || error.status === 429 || error.status >= 500)
  );
}

function stateAfter(error: unknown): Report['state'] {
  if (isPassing(error)) return 'down';
  const status = error instanceof ApiError || error instanceof Refusal ? error.status : undefined;
  if (status === 401 || status === 403) return 'forbidden';
  return status === 404 ? 'absent' : 'failed';
}

/** How long this process has had nothing to do but wait. Its own work on a large fleet makes no cluster slow. */
const waitedMs = (): number => performance.eventLoopUtilization().idle;

async function waitFor(ms: number, signal: AbortSignal): Promise<void> {
  const end = waitedMs() + ms;
  // A longer timer overflows and fires at once.
  while (waitedMs() < end && !signal.aborted)
    await systemClock.sleep(Math.min(end - waitedMs(), 2 ** 31 - 1), signal);
}

/** It times real requests, so it goes by the real clock. */
export class Canvass {
  readonly #reports: Map<string, Report>;
  /** Since when each outstanding question has been. */
  readonly #asking = new Map<string, number>();
  readonly #read: (cluster: string) => Promise<readonly RolloutView[]>;
  readonly #patienceMs: number;

  constructor(
    clusters: readonly string[],
    read: (cluster: string) => Promise<readonly RolloutView[]>,
    patienceMs = PATIENCE_MS,
  ) {
    this.#reports = new Map(
      clusters.map((cluster) => [cluster, { cluster, state: 'pending', rollouts: [] }]),
    );
    this.#read = read;
    this.#patienceMs = patienceMs;
  }

  /** The latest word of each cluster. */
  get reports(): Report[] {
    const problem = `no answer in ${durationText(this.#patienceMs)}`;
    return [...this.#reports].map(([cluster, report]) => {
      const since = this.#asking.get(cluster) ?? Infinity;
      return waitedMs() - since >= this.#patienceMs
        ? { cluster, state: 'slow', problem, rollouts: [] }
        : report;
    });
  }

  /**
   * Asks each that has no question outstanding, and returns once those have answered, or after `waitMs`. A later
   * answer still counts. `heard` is called after each.
   */
  async ask(waitMs = this.#patienceMs, heard?: () => void): Promise<Report[]> {
    const idle = [...this.#reports.keys()].filter((cluster) => !this.#asking.has(cluster));
    const answers = idle.map((cluster) => this.#askOf(cluster).then(heard));
    const over = new AbortController();
    await Promise.race([Promise.all(answers), waitFor(waitMs, over.signal)]).finally(() => over.abort());
    return this.reports;
  }

  async #askOf(cluster: string): Promise<void> {
    this.#asking.set(cluster, waitedMs());
    try {
      this.#reports.set(cluster, { cluster, state: 'read', rollouts: await this.#read(cluster) });
    } catch (error) {
      this.#reports.set(cluster, {
        cluster,
        state: stateAfter(error),
        problem: messageOf(error),
        rollouts: [],
      });
    }
    this.#asking.delete(cluster);
  }
}
