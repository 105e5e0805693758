import { ApiError } from '../cluster/cluster.ts';
import { messageOf } from '../cluster/failures.ts';
import { Refusal } from '../core/kube/refusal.ts';
import type { RolloutView } from '../core/model/view.ts';
import { isPassing } from '../operations/canvass.ts';
import type { Client, Name } from './client/client.ts';
import { warningOf } from './failure.ts';
import type { Shell } from './shell.ts';

export interface Following {
  /** Before each look, step the release if nothing else does. */
  stepping: boolean;
  /** By the shell's clock. The last look is taken then. */
  until?: number;
}

export interface Look {
  view: RolloutView;
  /** A view shows the next step as taken. This one is still to be taken by the functions, which may be down. */
  early: boolean;
}

export const POLL_MS = 1000;

/** Warns of each thing once. */
function reporterOn({ terminal }: Shell): (text: string) => void {
  const reported = new Set<string>();
  return (text: string): void => {
    if (!reported.has(text)) terminal.note([warningOf(text)]);
    reported.add(text);
  };
}

/** Each call takes one look at a Rollout. With `stepping`, it first steps the release if nothing else does. */
export function lookerOf(
  shell: Shell,
  client: Client,
  name: Name,
  stepping: boolean,
  report = reporterOn(shell),
): () => Promise<Look> {
  let [steps, seen] = [stepping, false];

  async function step(): Promise<boolean> {
    try {
      return await client.step(name);
    } catch (error) {
      if (error instanceof Refusal && error.status === 404) throw error;
      // Someone who may only read can still wait for the functions to do the work.
      if (error instanceof Refusal || (error instanceof ApiError && error.status === 403)) steps = false;
      else if (!seen || !isPassing(error)) throw error;
      report(
        steps
          ? messageOf(error)
          : `only watching, as the release cannot be stepped from here: ${messageOf(error)}`,
      );
      return false;
    }
  }

  return async (): Promise<Look> => {
    const early = steps && (await step());
    const view = await client.view(name);
    seen = true;
    return { view, early };
  };
}

/** A Rollout's view, again and again. Once it has been seen, an outage is reported and waited out. */
export async function* follow(
  shell: Shell,
  client: Client,
  name: Name,
  { stepping, until = Number.POSITIVE_INFINITY }: Following,
): AsyncGenerator<Look> {
  const { clock } = shell;
  const report = reporterOn(shell);
  const look = lookerOf(shell, client, name, stepping, report);
  let seen = false;
  for (;;) {
    const last = clock.now() >= until;
    try {
      yield await look();
      seen = true;
    } catch (error) {
      if (!seen || !isPassing(error)) throw error;
      report(messageOf(error));
    }
    if (last) return;
    await clock.sleep(Math.min(POLL_MS, until - clock.now()));
  }
}
