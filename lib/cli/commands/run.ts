import { clusterFromKubeconfig } from '../../cluster/kubeconfig/kubeconfig.ts';
import { jsonLog } from '../../lambda/log.ts';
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
  const runner = createRunner({
    ...settings,
    instanceId: options.instanceId ?? settings.instanceId,
    clusters: [cluster],
    clock,
    log: jsonLog(clock),
    tickSeconds: options.tick,
  });
  const server = await serve(runner, { port: options.port });
  const stopped = interrupted();
  terminal.print([`listening on ${server.url}`]);
  runner.start();

  await stopped;
  await server.close();
  await runner.stop();
  return EXIT.ok;
}
