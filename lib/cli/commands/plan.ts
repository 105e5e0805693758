import { durationText } from '../../core/view/time.ts';
import { localSettings } from '../../local/runner.ts';
import { EXIT } from '../exit.ts';
import { loadManifests, type Manifests, namespaceOf } from '../manifests.ts';
import type { Connection } from '../options.ts';
import { forecastsOf, releasedOf, type Start } from '../plan/forecast.ts';
import { reportLines, reportMarkdown } from '../plan/report.ts';
import type { Shell } from '../shell.ts';
import { show } from '../terminal/data.ts';

interface PlanOptions extends Connection {
  filename: string[];
  from?: string[];
  podStart: number;
  output?: 'json' | 'yaml' | 'markdown';
}

export async function plan(shell: Shell, options: PlanOptions): Promise<number> {
  const { terminal, clock, env } = shell;
  const { output, podStart: podStartMs } = options;
  if (options.from?.includes('-') && options.filename.includes('-'))
    throw new Error('only one file can be standard input');
  const change = await loadManifests(shell, options.filename);
  const { namespace, start } = await startOf(shell, change, options);
  const { settleSeconds } = localSettings(env);
  const rollouts = await forecastsOf(start, change.objects, {
    namespace,
    now: clock.now(),
    podStartMs,
    settleSeconds,
  });
  if (rollouts.length === 0)
    throw new Error('there is nothing to plan: the manifests hold no Rollout, and none refers to them');

  const pods = podStartMs > 0 ? `in ${durationText(podStartMs)}` : 'at once (see --pod-start)';
  const assumptions = [
    `This assumes that each promote comes at once, that each analysis passes, and that pods are ready ${pods}.`,
    'Nothing was applied.',
  ];
  const report = { rollouts, assumptions };
  if (output === 'markdown') terminal.emit(reportMarkdown(report));
  else show(terminal, { output }, report, reportLines(report));
  return rollouts.some(({ stuck }) => stuck) ? EXIT.degraded : EXIT.ok;
}

async function startOf(
  shell: Shell,
  change: Manifests,
  options: PlanOptions,
): Promise<{ namespace: string; start: Start }> {
  if (options.from) {
    const manifests = await loadManifests(shell, options.from);
    return {
      namespace: namespaceOf(change, options) ?? namespaceOf(manifests, options) ?? 'default',
      start: { manifests: manifests.objects },
    };
  }
  const client = await shell.open(options);
  const namespace = namespaceOf(change, options) ?? client.namespace;
  return { namespace, start: { live: await client.snapshot(namespace, releasedOf(change.objects)) } };
}
