import type { RolloutStatus } from '../api/rollout.ts';
import type { Instant } from '../kube/kube.ts';
import type { Write } from '../kube/write.ts';
import type { State } from '../model/state.ts';
import type { Wait } from '../model/wait.ts';
import type { Situation } from '../release/situation.ts';
import type { Facts } from '../snapshot/facts.ts';

/** What one step has decided: the next state, the writes, what it waits for and when to wake. */
export interface Plan {
  facts: Facts;
  /** Absent if there is no state to go by. */
  situation?: Situation;
  state?: State;
  /** Applied in order, stopping at the first failure. */
  writes: readonly Write[];
  /** An attempt begins, so it matters what its analyses lack. */
  opening?: boolean;
  /** The first write records the command. */
  commanded?: boolean;
  /** The write that carries it out, if that is to another object. */
  commandWrite?: Write;
  /** What status is to say. It is written once nothing else is left to write, or requests are failing. */
  status(): RolloutStatus;
  waitingFor: readonly Wait[];
  wakeAt?: Instant;
  /** It waits for the cluster, and has not given up. */
  polling: boolean;
}

/** The earliest of these that is still to come. */
export function nextOf(times: readonly (Instant | undefined)[], now: Instant): Instant | undefined {
  const next = Math.min(...times.map((at) => (at !== undefined && at > now ? at : Infinity)));
  return next < Infinity ? next : undefined;
}
