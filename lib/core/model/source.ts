import { type Instant, instantOf, type KubeObject } from '../kube/kube.ts';

/** On an applied object: the stored file that it came from, and which version of that file. */
export const SOURCE = 'sluice/source';

export interface Source {
  name: string;
  /** Hexadecimal, and greater for each later version of the same name, as S3's `sequencer` is. */
  sequence: string;
  /** When this version was stored. It orders different files, whose sequences have no order. */
  at?: Instant;
}

export function stampOf({ name, sequence, at }: Source): string {
  return `v1 ${sequence} ${at ?? '-'} ${name}`;
}

function sourceOf({ metadata }: KubeObject): Source | undefined {
  const [, sequence, at, name] =
    /^v1 ([0-9a-fA-F]+) (\d+|-) (.*)$/s.exec(metadata.annotations?.[SOURCE] ?? '') ?? [];
  return sequence && name ? { name, sequence, at: at === '-' ? undefined : Number(at) } : undefined;
}

/** For a manifest that came from no file. The file's version stays on record, but its time no longer dates the object. */
export function keptStampOf(live: KubeObject): string | undefined {
  const last = sourceOf(live);
  return last && stampOf({ ...last, at: undefined });
}

function appliedAt({ metadata }: KubeObject, manager: string): Instant {
  const writes = (metadata.managedFields ?? []).filter((entry) => entry.manager === manager);
  return Math.max(0, ...writes.map(({ time }) => instantOf(time) ?? 0));
}

/**
 * How a file stands to what `manager` last applied to an object. `applied` is this very version: whatever has
 * changed the object since, such as an undo, is newer.
 */
export function standingOf(source: Source, live: KubeObject, manager: string): 'newer' | 'applied' | 'older' {
  const last = sourceOf(live);
  if (last?.name === source.name) {
    const lead = BigInt(`0x${source.sequence}`) - BigInt(`0x${last.sequence}`);
    if (lead <= 0n) return lead === 0n ? 'applied' : 'older';
    if (last.at !== undefined) return 'newer';
  }
  const lastAt = last?.at ?? appliedAt(live, manager);
  return source.at !== undefined && source.at < lastAt ? 'older' : 'newer';
}
