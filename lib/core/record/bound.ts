/** What is kept of a record that has outgrown its room. */
import { Buffer } from 'node:buffer';
import { RECORD } from '../kube/keys.ts';
import type { Labels } from '../kube/kube.ts';
import { type Entry, MAX_COUNT, type ReleaseRecord } from '../model/record.ts';

/** A sweep lists every Rollout whole, each minute. */
export const MAX_RECORD_BYTES = 16 * 1024;
/** The API server's limit, for all of an object's keys and values together. */
const MAX_ANNOTATION_BYTES = 256 * 1024;
/** For the other annotations that the same write sets. */
const SPARE_BYTES = 512;

const bytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

/** The record has only what the other annotations leave, so it never keeps the state from being written (law 8). */
export function roomBeside(annotations: Labels): number {
  const taken = Object.entries(annotations).reduce(
    (sum, [key, value]) => sum + (key === RECORD ? 0 : Buffer.byteLength(key + value)),
    SPARE_BYTES,
  );
  return Math.min(MAX_RECORD_BYTES, MAX_ANNOTATION_BYTES - taken);
}

/** Earlier releases go first. Of the latest, gates go before commands, and its sender, approvals and outcome last. */
function worthOf({ revision, kind }: Entry, latest: number): number {
  if (revision !== latest) return 0;
  return kind === 'gate' ? 1 : kind === 'command' ? 2 : 3;
}

/** Undefined if not even an empty record fits. */
export function encodeRecord(record: ReleaseRecord, latest: number, room: number): string | undefined {
  const whole = JSON.stringify(record);
  if (Buffer.byteLength(whole) <= room) return whole;
  const kept = new Set(record.entries);
  let excess = bytesOf({ ...record, dropped: MAX_COUNT }) - room;
  for (const entry of record.entries.toSorted((a, b) => worthOf(a, latest) - worthOf(b, latest))) {
    if (excess <= 0) break;
    kept.delete(entry);
    excess -= bytesOf(entry);
  }
  const dropped = Math.min(MAX_COUNT, record.dropped + record.entries.length - kept.size);
  const text = JSON.stringify({ ...record, dropped, entries: [...kept] });
  return Buffer.byteLength(text) <= room ? text : undefined;
}
