import type { Clock } from '../cluster/clock.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { Instant } from '../core/kube/kube.ts';
import type { MetricAccess } from '../metrics/access.ts';
import type { Announcement, Context, Log, Subject, Verifier } from '../reconcile/context.ts';
import type { Delayed } from './wakes/wake.ts';

export interface Clusters {
  /** As they appear in routes and messages. */
  names: readonly string[];
  open(name: string): Promise<Cluster>;
}

export interface Queue {
  send(wakes: readonly Delayed[], signal: AbortSignal): Promise<void>;
}

/** Somewhere that hears of transitions and commands. */
export interface Sink {
  name: string;
  send(announcements: readonly Announcement[], signal: AbortSignal): Promise<void>;
}

export type Measure = 'Sweeps' | 'Rollouts' | 'Steps' | 'Writes' | 'FailedSteps' | 'WakeLateSeconds';

export interface StoredFile {
  bytes: Uint8Array;
  modifiedAt: Instant;
  etag?: string;
  versionId?: string;
}

/** Everything that the handlers take from the world. AWS, one machine and a simulation differ only here. */
export interface Deps {
  clusters: Clusters;
  clock: Clock;
  random(): number;
  log: Log;
  instanceId?: string;
  settleSeconds: number;
  /** How long a scheduled tick watches after its sweep began. 0 for no watch. */
  watchSeconds: number;
  metrics: MetricAccess;
  verify?(cluster: Cluster): Verifier | undefined;
  alarms?(cluster: Cluster): Context['alarms'];
  sinks: readonly Sink[];
  /** Without one, work is done inline and the schedule ends every wait. */
  queue?: Queue;
  meter?(cluster: string, values: Partial<Record<Measure, number>>): void;
  stepped?(subject: Subject, seconds: number, failed: boolean, cluster: string): void;
  /** When the schedule last swept a cluster, if it has lately. */
  lastSweep?(cluster: string): Promise<Instant | undefined>;
  /** The current version of an S3 object; undefined if it is gone. */
  readFile?(bucket: string, key: string, signal: AbortSignal): Promise<StoredFile | undefined>;
  /** Aborts when the process is shutting down. */
  signal?: AbortSignal;
}

export function clustersOf(clusters: readonly Cluster[]): Clusters {
  return {
    names: clusters.map(({ name }) => name),
    open: async (name: string): Promise<Cluster> => {
      const found = clusters.find((cluster) => cluster.name === name);
      if (!found) throw new Error(`no cluster "${name}"`);
      return found;
    },
  };
}
