import type { Cluster } from '../cluster/cluster.ts';
import type { Announcement, Context } from '../reconcile/context.ts';
import { announce } from './announce.ts';
import type { Deps } from './deps.ts';
import { logWith } from './log.ts';

export function contextOf(deps: Deps, cluster: Cluster): Context {
  const { clock, instanceId, settleSeconds, metrics, stepped } = deps;
  const log = logWith(deps.log, { cluster: cluster.name });
  return {
    cluster,
    clock,
    log,
    instanceId,
    settleSeconds,
    metrics,
    stepped: stepped && ((subject, seconds, failed): void => stepped(subject, seconds, failed, cluster.name)),
    verify: deps.verify?.(cluster),
    alarms: deps.alarms?.(cluster),
    fleet: async (name: string): Promise<Cluster | undefined> =>
      deps.clusters.names.includes(name) ? deps.clusters.open(name) : undefined,
    announce: (announcements: readonly Announcement[]): Promise<void> =>
      announce({ ...deps, log }, announcements),
  };
}
