import type { Clock } from '../../cluster/clock.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import { clusterFromKubeconfig } from '../../cluster/kubeconfig/kubeconfig.ts';
import { jsonLog } from '../../lambda/log.ts';
import { clusterName } from '../../lambda/names.ts';
import { exporterOf } from '../../local/exporter/exporter.ts';
import { createRunner, localSettings } from '../../local/runner.ts';
import { serve } from '../../local/server.ts';
import { EXIT } from '../exit.ts';
import { interrupted } from '../interrupt.ts';
import type { Kubeconfig } from '../options.ts';
import type { Shell } from '../shell.ts';

interface RunOptions extends Kubeconfig {
  port: number;
  tick: number;
  instanceId?: string;
}

/** One context is the cluster `default`. Several have their own names, which go into routes and `sluice/after`. */
async function clustersFor(
  { kubeconfig: path, context, contexts = [] }: Kubeconfig,
  clock: Clock,
): Promise<Cluster[]> {
  if (contexts.length < 2) return [await clusterFromKubeconfig({ path, context }, clock)];
  const unfit = contexts.find((name) => !clusterName.safeParse(name).success);
  if (unfit !== undefined) {
    throw new Error(
      `context "${unfit}" cannot name a cluster, which takes up to 100 letters, digits, "-" and "_"; rename it with \`kubectl config rename-context\``,
    );
  }
  return Promise.all(contexts.map((name) => clusterFromKubeconfig({ path, context: name, name }, clock)));
}

export async function run({ clock, env, terminal }: Shell, options: RunOptions): Promise<number> {
  const clusters = await clustersFor(options, clock);
  const settings = localSettings(env);
  const shared = { clock, log: jsonLog(clock), instanceId: options.instanceId ?? settings.instanceId };
  // Argo's series have no label for a cluster, so each is a target of its own.
  const exporters = clusters.map((cluster) =>
    exporterOf(cluster, shared, clusters.length > 1 ? `/clusters/${cluster.name}/metrics` : undefined),
  );
  const runner = createRunner({
    ...settings,
    ...shared,
    clusters: exporters.map(({ cluster }) => cluster),
    sinks: [...settings.sinks, ...exporters.map(({ sink }) => sink)],
    stepped(...step): void {
      for (const { stepped } of exporters) stepped?.(...step);
    },
    tickSeconds: options.tick,
  });
  const server = await serve(runner, {
    port: options.port,
    extra: async (request, response): Promise<boolean> =>
      (await Promise.all(exporters.map((each) => each.serve(request, response)))).includes(true),
  });
  const stopped = interrupted();
  terminal.print([`listening on ${server.url}`]);
  runner.start();

  await stopped;
  await server.close();
  await runner.stop();
  return EXIT.ok;
}
