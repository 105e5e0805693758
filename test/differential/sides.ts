/** Plays cases under each controller. They take turns, since a running Argo edits Services that are not its own. */
import { openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import pMap from 'p-map';
import { STATE_CONDITION } from '../../lib/core/model/projection.ts';
import { ARGO_CRDS, startController, useArgoCrds } from '../dropin/argo.ts';
import type { ControlPlane } from '../support/control-plane.ts';
import { sluiceRun } from '../support/real-sluice.ts';
import { serveMetrics } from './metrics.ts';
import { Mirror } from './mirror.ts';
import { play, type Sight } from './play.ts';
import { Scene, type Side, type Told } from './scene.ts';
import type { Case } from './script.ts';

/** Most of a case's time is spent making sure that nothing more happens. */
const AT_ONCE = 30;

/** The resync is Argo's default. With a worker for each case, none waits in a queue and seems to be at rest. */
const ARGO_FLAGS = [
  '--logformat=json',
  '--rollout-resync=900',
  `--rollout-threads=${AT_ONCE}`,
  '--qps=500',
  '--burst=1000',
];

export type Sights = Record<string, Sight[]>;

async function playAll(
  plane: ControlPlane,
  cases: readonly Case[],
  sideOf: (mirror: Mirror) => Pick<Side, 'instanceId' | 'eventsIn' | 'isBusy'>,
): Promise<Sights> {
  const { cluster, kubelet } = plane;
  const stopping = new AbortController();
  const mirror = new Mirror(cluster, stopping.signal);
  const metrics = await serveMetrics();
  const side = { cluster, mirror, metrics: metrics.url, ...sideOf(mirror) };
  kubelet.setStart('shop/web:broken', 'never');
  const named = async (one: Case) => [
    one.name,
    await play(new Scene(side, await plane.namespace('case')), one),
  ];
  try {
    const longestFirst = cases.toSorted((a, b) => b.script.length - a.script.length);
    return Object.fromEntries(await pMap(longestFirst, named, { concurrency: AT_ONCE }));
  } finally {
    stopping.abort();
    metrics.close();
  }
}

const storedEvents = (mirror: Mirror, namespace: string, component: string): Told[] =>
  mirror
    .objectsIn(namespace)
    .filter(({ kind, source }) => kind === 'Event' && source?.component === component)
    .map(({ involvedObject: { kind, name }, type, reason, message }) => ({
      about: `${kind}/${name}`,
      type,
      reason,
      message,
    }));

export async function underSluice(plane: ControlPlane, cases: readonly Case[]) {
  const instanceId = 'sluice';
  const env = { SLUICE_SETTLE_SECONDS: '1' };
  const sluice = await sluiceRun(plane.kubeconfig, plane.dir, { instanceId, env });
  return playAll(plane, cases, (mirror) => ({
    instanceId,
    isBusy: ({ status }) =>
      status?.conditions?.some(({ type, reason }) => type === STATE_CONDITION && reason === 'Working'),
    eventsIn: (namespace) => storedEvents(mirror, namespace, 'sluice'),
  })).finally(() => sluice.kill());
}

/** Kubernetes' recorder drops all but an object's first 25 Events, so Argo's are read from its log, which has each. */
function loggedEvents(file: string, mirror: Mirror) {
  const events = new Map<string, Told[]>();
  const descriptor = openSync(file, 'r');
  let unfinished = '';
  return (namespace: string) => {
    const lines = (unfinished + readFileSync(descriptor, 'utf8')).split('\n');
    unfinished = lines.pop();
    for (const line of lines.filter((one) => one.includes('"event_reason"'))) {
      const entry = JSON.parse(line);
      const kind = ['AnalysisRun', 'Experiment', 'Rollout'].find((one) => entry[one.toLowerCase()]);
      const told = {
        about: `${kind}/${entry[kind.toLowerCase()]}`,
        type: entry.level === 'info' ? 'Normal' : 'Warning',
        reason: entry.event_reason,
        message: entry.msg,
      };
      events.set(entry.namespace, [...(events.get(entry.namespace) ?? []), told]);
    }
    // Some Warnings are logged as information.
    const stored = storedEvents(mirror, namespace, 'rollouts-controller');
    return (events.get(namespace) ?? []).map((told) => ({
      ...told,
      type: stored.find(({ reason }) => reason === told.reason)?.type ?? told.type,
    }));
  };
}

export async function underArgo(plane: ControlPlane, cases: readonly Case[]) {
  const instanceId = 'argo';
  if (ARGO_CRDS) await useArgoCrds(plane);
  const argo = await startController(plane, instanceId, ARGO_FLAGS);
  return playAll(plane, cases, (mirror) => ({
    instanceId,
    isBusy: () => false,
    eventsIn: loggedEvents(join(plane.dir, 'argo.log'), mirror),
  })).finally(() => argo.stop());
}
