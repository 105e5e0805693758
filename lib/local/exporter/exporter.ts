import type { IncomingMessage, ServerResponse } from 'node:http';
import { Registry } from 'prom-client';
import type { Clock } from '../../cluster/clock.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import { KINDS } from '../../core/kube/kube.ts';
import type { Deps, Sink } from '../../lambda/deps.ts';
import { WrongMethod } from '../../lambda/http/reply.ts';
import type { Announcement, Log, Subject } from '../../reconcile/context.ts';
import { intercept } from '../../reconcile/intercept.ts';
import { queriesOf } from '../../reconcile/subjects.ts';
import type { ServeOptions } from '../server.ts';
import { Activity } from './activity.ts';
import { gaugesOf } from './objects.ts';

/** Give a runner the first three, and its server the last. */
export interface Exporter {
  cluster: Cluster;
  sink: Sink;
  stepped: Deps['stepped'];
  serve: NonNullable<ServeOptions['extra']>;
}

/** One cluster's metrics, in Prometheus' format. A scrape lists the objects afresh, and fails if it cannot, so `up` tells. */
export function exporterOf(
  cluster: Cluster,
  { clock, log, instanceId }: { clock: Clock; log: Log; instanceId?: string },
  path = '/metrics',
): Exporter {
  // Times in status are in whole seconds.
  const activity = new Activity(clock.now() - 1000);

  async function scrape(): Promise<string> {
    const { rollouts, runs, experiments } = queriesOf(instanceId);
    const lists = [rollouts, runs, experiments, KINDS.analysisTemplate].map((query) => cluster.list(query));
    const objects = (await Promise.all(lists)).flat();
    const gauges = gaugesOf(objects, ({ kind, metadata: { namespace, name } }) =>
      log.warn('it is malformed, so /metrics leaves it out', { kind, namespace, name }),
    );
    const text = await Registry.merge([gauges, activity.registry]).metrics();
    // Afterwards, so that their last counts are scraped once.
    activity.keepOnly(objects);
    return text;
  }

  return {
    cluster: intercept(cluster, { sending: () => (object) => activity.wrote(object) }),
    sink: {
      name: path,
      send: async (announcements: readonly Announcement[]): Promise<void> => {
        for (const announcement of announcements)
          if (announcement.cluster === cluster.name) activity.announced(announcement);
      },
    },
    stepped(subject: Subject, seconds: number, failed: boolean, where: string): void {
      if (where === cluster.name) activity.stepped(subject, seconds, failed);
    },
    async serve({ method = 'GET', url = '' }: IncomingMessage, response: ServerResponse): Promise<boolean> {
      if (url.split('?')[0] !== path) return false;
      if (method !== 'GET') throw new WrongMethod(method, 'GET');
      const text = await scrape();
      response.writeHead(200, { 'content-type': Registry.PROMETHEUS_CONTENT_TYPE }).end(text);
      return true;
    },
  };
}
