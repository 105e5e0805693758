import { clusterFromKubeconfig } from '../../cluster/kubeconfig/kubeconfig.ts';
import { jsonLog } from '../../lambda/log.ts';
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

export async function run({ clock, env, terminal }: Shell, options: RunOptions): Promise<number> {
  const cluster = await clusterFromKubeconfig({ path: options.kubeconfig, context: options.context }, clock);
  const settings = localSettings(env);
  const shared = { clock, log: jsonLog(clock), instanceId: options.instanceId ?? settings.instanceId };
  const exporter = exporterOf(cluster, shared);
  const runner = createRunner({
    ...settings,
    ...shared,
    clusters: [exporter.cluster],
    sinks: [...settings.sinks, exporter.sink],
    stepped: exporter.stepped,
    tickSeconds: options.tick,
  });
  const server = await serve(runner, { port: options.port, extra: exporter.serve });
  const stopped = interrupted();
  terminal.print([`listening on ${server.url}`]);
  runner.start();

  await stopped;
  await server.close();
  await runner.stop();
  return EXIT.ok;
}
