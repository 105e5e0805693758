/** The Rollouts that `sluice/after` names, in this cluster or another. */
import type { Rollout } from '../api/rollout.ts';
import { secondsOf } from '../kube/duration.ts';
import { AFTER } from '../kube/keys.ts';
import type { KubeObject } from '../kube/kube.ts';

/** `CLUSTER/NAMESPACE/NAME`. */
export type Place = string;

export interface Wave {
  upstream: Place;
  /** For how long it must have had the version stable. */
  seconds: number;
}

export const MAX_WAVES = 20;

export type Sighting =
  /** With no Rollout, there is none of that name. */
  | { kind: 'read'; rollout?: Rollout }
  | { kind: 'unreadable'; failure: string }
  /** Whoever reads has no cluster of that name. */
  | { kind: 'unknown' };

/** What one Rollout has read of those that it follows, and of those that they follow. */
export interface Upstreams {
  own: Place;
  seen: ReadonlyMap<Place, Sighting>;
}

export const placeOf = (cluster: string, { metadata }: KubeObject): Place =>
  `${cluster}/${metadata.namespace}/${metadata.name}`;

export function partsOf(place: Place): { cluster: string; namespace: string; name: string } {
  const [cluster = '', namespace = '', name = ''] = place.split('/');
  return { cluster, namespace, name };
}

const ENTRY =
  /^([0-9A-Za-z][\w-]{0,99}\/[a-z0-9][a-z0-9-]{0,62}\/[a-z0-9][a-z0-9.-]{0,252})(?:\s+for\s+(\S+))?$/;

export const entriesIn = (list = ''): string[] => list.split(',').flatMap((entry) => entry.trim() || []);

/** Undefined if it is malformed. */
export function waveIn(entry: string): Wave | undefined {
  const [, upstream, duration = '0'] = ENTRY.exec(entry) ?? [];
  const seconds = secondsOf(duration);
  return upstream && seconds !== undefined ? { upstream, seconds } : undefined;
}

/** A malformed one makes the spec invalid, which holds the release. */
export const wavesOf = ({ metadata }: KubeObject): Wave[] =>
  entriesIn(metadata.annotations?.[AFTER])
    .slice(0, MAX_WAVES)
    .flatMap((entry) => waveIn(entry) ?? []);

/** A place and all that are upstream of it, as far as they were read, the nearest first. */
export function lineageOf(place: Place, seen: Upstreams['seen']): Place[] {
  const lineage = new Set([place]);
  for (const one of lineage) {
    const sighting = seen.get(one);
    if (sighting?.kind === 'read' && sighting.rollout)
      for (const { upstream } of wavesOf(sighting.rollout)) lineage.add(upstream);
  }
  return [...lineage];
}
