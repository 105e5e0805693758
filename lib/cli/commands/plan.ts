import { POLICY } from '../../core/api/policy.ts';
import { KINDS, type KubeObject, refOf } from '../../core/kube/kube.ts';
import type { Finding } from '../../core/manifest/finding.ts';
import { namespaceProblems, rankOf } from '../../core/manifest/kinds.ts';
import { placedIn } from '../../core/manifest/together.ts';
import { isConfig } from '../../core/model/config.ts';
import { durationText } from '../../core/view/time.ts';
import { localSettings } from '../../local/runner.ts';
import { destinationOf } from '../destination.ts';
import { EXIT } from '../exit.ts';
import { warningOf } from '../failure.ts';
import { findingText, invalid, loadManifests, type Manifests, namespaceOf, refusedIn } from '../manifests.ts';
import { type Connection, isFleet } from '../options.ts';
import { uncomparedIn } from '../plan/config.ts';
import { fleetAround, homeOf } from '../plan/fleet.ts';
import { type Forecast, forecastsOf, releasedOf, type Start } from '../plan/forecast.ts';
import { reportLines, reportMarkdown } from '../plan/report.ts';
import { waveEntriesOf } from '../plan/waves.ts';
import type { Shell } from '../shell.ts';
import { show } from '../terminal/data.ts';

interface PlanOptions extends Connection {
  filename: string[];
  from?: string[];
  podStart: number;
  output?: 'json' | 'yaml' | 'markdown';
}

export async function plan(shell: Shell, flags: PlanOptions): Promise<number> {
  const options = homeOf(flags);
  const { terminal, clock, env } = shell;
  const { output, podStart: podStartMs } = options;
  if (options.from?.includes('-') && options.filename.includes('-'))
    throw new Error('only one file can be standard input');
  const change = await loadManifests(shell, options.filename, options);
  const { cluster, namespace, startIn, cautions } = await sourceOf(shell, change, options);
  const strays = change.items.flatMap(({ object, locate }) =>
    options.namespace && rankOf(object) >= 0 ? namespaceProblems(object, namespace).map(locate) : [],
  );
  if (strays.length > 0) throw invalid(strays);
  const { settleSeconds } = localSettings(env);
  const setting = { now: clock.now(), podStartMs, settleSeconds };
  const rollouts: Forecast[] = [];
  const uncompared: string[] = [];
  for (const [home, objects] of byNamespace(change.objects, namespace)) {
    const forecasts = startIn(home, objects).then((start) => {
      if ('live' in start) uncompared.push(...uncomparedIn(start.live, objects));
      return forecastsOf(start, objects, { ...setting, namespace: home });
    });
    const sent = objects.filter((object) => rankOf(object) >= 0);
    rollouts.push(...(await forecasts.catch(refusedIn(change, sent))));
  }
  terminal.note([...change.warnings, ...cautions].map(findingText).map(warningOf));

  const pods = podStartMs > 0 ? `in ${durationText(podStartMs)}` : 'at once (see --pod-start)';
  const assumptions = [
    `This assumes that each promote comes at once, that each analysis passes, and that pods are ready ${pods}.`,
    ...(uncompared.length > 0
      ? [
          `It takes ${uncompared.join(', ')} to be unchanged, as live values cannot be read on this connection.`,
        ]
      : []),
    'Nothing was applied.',
  ];
  const arrivals = rollouts.flatMap(({ arrival }) => arrival ?? []);
  const others = isFleet(options) ? await fleetAround(shell, options, arrivals) : [];
  const waves = waveEntriesOf(cluster ?? '(this cluster)', arrivals, others, clock.now());
  const report = {
    rollouts: rollouts.map(({ arrival: _, ...forecast }) => forecast),
    waves: waves.length > 0 ? waves : undefined,
    assumptions,
  };
  if (output === 'markdown') terminal.emit(reportMarkdown(report));
  else show(terminal, { output }, report, reportLines(report));
  return rollouts.some(({ stuck }) => stuck) ? EXIT.degraded : EXIT.ok;
}

/** The objects that play a part in each namespace's releases. Those that name none are in `home`. */
function byNamespace(objects: readonly KubeObject[], home: string): Map<string, KubeObject[]> {
  const shared = objects.filter(({ kind }) =>
    [KINDS.clusterAnalysisTemplate.kind, POLICY.kind].includes(kind),
  );
  const groups = new Map<string, KubeObject[]>();
  for (const object of objects.filter((each) => rankOf(each) >= 0)) {
    const namespace = object.metadata.namespace || home;
    groups.set(namespace, [...(groups.get(namespace) ?? shared), object]);
  }
  for (const object of objects.filter(isConfig)) {
    const namespace = object.metadata.namespace || home;
    const group = groups.get(namespace) ?? (namespace === home ? [] : undefined);
    if (group) groups.set(namespace, [...group, object]);
  }
  return groups;
}

interface Source {
  /** As a `sluice/after` would name it, if that is known. */
  cluster?: string;
  namespace: string;
  /** What is in a namespace before these objects are applied to it. */
  startIn(namespace: string, objects: readonly KubeObject[]): Promise<Start>;
  /** What `apply` would refuse on this connection. The same files may be meant for kubectl or Argo CD. */
  cautions: Finding[];
}

async function sourceOf(shell: Shell, change: Manifests, options: PlanOptions): Promise<Source> {
  if (options.from) {
    const before = await loadManifests(shell, options.from, options);
    const namespace = namespaceOf(change, options) ?? namespaceOf(before, options) ?? 'default';
    const groups = byNamespace(before.objects, namespace);
    return {
      cluster: destinationOf(options, shell.env).cluster,
      namespace,
      startIn: async (home) => ({ manifests: groups.get(home) ?? [] }),
      cautions: [],
    };
  }
  const client = await shell.open(options);
  const namespace = namespaceOf(change, options) ?? client.namespace;
  return {
    cluster: client.address.cluster ?? client.address.context,
    namespace,
    startIn: async (home, objects) => {
      const config = objects.filter(isConfig).map((object) => refOf(placedIn(home, object)));
      const manifests = config.length < objects.length ? releasedOf(objects) : undefined;
      return { live: await client.snapshot(home, manifests, config) };
    },
    cautions: await client.objections(namespace, change.items),
  };
}
