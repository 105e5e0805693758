import { createHash } from 'node:crypto';
import type { Instant, KubeObject } from '../kube/kube.ts';
import { type ReleaseEvent, update, type Write } from '../kube/write.ts';

/** One step of a run or an Experiment. */
export interface Turn {
  writes: Write[];
  wakeAt?: Instant;
  polling: boolean;
}

/** The same text for the same data, however a server orders its keys. */
function canonical(value: unknown): string {
  return JSON.stringify(value ?? null, (_, item) =>
    item && typeof item === 'object' && !Array.isArray(item)
      ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)))
      : item,
  );
}

/** Names a stored state for its chain of wakes. Unlike a version, an edit to a label leaves it alone. */
export function sequenceOf(state: unknown): number {
  return createHash('sha256').update(canonical(state)).digest().readUIntBE(0, 6);
}

/** These kinds have no status subresource, so the write is conditional on the spec too. */
export function statusWrites(
  object: KubeObject,
  status: { phase?: string },
  events: ReleaseEvent[],
): Write[] {
  if (canonical(object.status) === canonical(status)) return [];
  return [{ ...update({ ...object, status }, `status: ${status.phase}`), events }];
}
