/** Plays cases under each controller. They take turns, since a running Argo edits Services that are not its own. */
import { openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { STATE_CONDITION } from '../../lib/core/model/projection.ts';
import { ARGO_CRDS, startController, useArgoCrds } from '../dropin/argo.ts';
import type { ControlPlane } from '../support/control-plane.ts';
import { sluiceRun } from '../support/real-sluice.ts';
import { serveMetrics } from './metrics.ts';
import { Mirror } from './mirror.ts';
import { play, type Sight } from './play.ts';
import { Pulse } from './pulse.ts';
import { Scene, type Side, type Told } from './scene.ts';
import type { Case } from './script.ts';

/** Most of a case's time is spent making sure that nothing more happens. More start while the controller keeps up. */
const AT_ONCE = { least: 12, most: 32 };
const TRIES = 3;

/** Argo sometimes stalls until a resync, so one comes within each rest. With a worker for each case, none waits in a queue and seems to be at rest. */
const ARGO_FLAGS = [
  '--logformat=json',
  '--rollout-resync=5',
  `--rollout-threads=${AT_ONCE.most}`,
  '--qps=500',
  '--burst=1000',
];

/** By case, filled in as each ends. */
export type Sights = Record<string, Sight[]>;

/** A case starts again if the machine's load cut a request short, whether its own or the controller's. */
async function playUndisturbed(newScene: () => Promise<Scene>, pulse: Pulse, one: Case): Promise<Sight[]> {
  for (let tries = 1; ; tries++) {
    try {
      const scene = await newScene();
      const sights = await play(scene, pulse, one);
      if (tries === TRIES || !scene.side.wasStarvedIn(scene.namespace)) return sights;
    } catch (error) {
      if (tries === TRIES || error.cause?.code !== 'ECONNRESET') throw error;
    }
  }
}

async function playAll(
  plane: ControlPlane,
  cases: readonly Case[],
  sights: Sights,
  sideOf: (mirror: Mirror) => Pick<Side, 'instanceId' | 'eventsIn' | 'isBusy' | 'wasStarvedIn'>,
) {
  const { cluster, kubelet } = plane;
  const stopping = new AbortController();
  const mirror = new Mirror(cluster, stopping.signal);
  const metrics = await serveMetrics();
  const side = { cluster, mirror, metrics: metrics.url, ...sideOf(mirror) };
  const newScene = async () => new Scene(side, await plane.namespace('case'));
  const pulse = new Pulse(await newScene(), stopping.signal);
  kubelet.setStart('shop/web:broken', 'never');
  const waiting = cases.toSorted((a, b) => b.script.length - a.script.length);
  async function playInTurn(_, lane: number) {
    for (let beat = 0; beat <= lane / 2; beat++) await pulse.next();
    while (waiting.length > 0) {
      const one = (pulse.prompt || lane < AT_ONCE.least) && waiting.shift();
      if (one) sights[one.name] = await playUndisturbed(newScene, pulse, one);
      else await setTimeout(lane * 500);
    }
  }
  try {
    await Promise.all(Array.from({ length: Math.min(cases.length, AT_ONCE.most) }, playInTurn));
  } finally {
    stopping.abort();
    metrics.close();
  }
}

/** The end of an Event's name is its time, so `kubectl get events` lists an object's in this order. */
const orderOf = ({ metadata }) => metadata.name.split('.').at(-1);

const storedEvents = (mirror: Mirror, namespace: string, component: string): Told[] =>
  mirror
    .objectsIn(namespace)
    .filter(({ kind, source }) => kind === 'Event' && source?.component === component)
    .sort((a, b) => (orderOf(a) < orderOf(b) ? -1 : 1))
    .map(({ involvedObject: { kind, name }, type, reason, message }) => ({
      about: `${kind}/${name}`,
      type,
      reason,
      message,
    }));

export async function underSluice(plane: ControlPlane, cases: readonly Case[], sights: Sights) {
  const instanceId = 'sluice';
  const env = { SLUICE_SETTLE_SECONDS: '1' };
  const sluice = await sluiceRun(plane.kubeconfig, plane.dir, { instanceId, env });
  await playAll(plane, cases, sights, (mirror) => ({
    instanceId,
    isBusy: ({ status }) =>
      status?.conditions?.some(({ type, reason }) => type === STATE_CONDITION && reason === 'Working'),
    eventsIn: (namespace) => storedEvents(mirror, namespace, 'sluice'),
    wasStarvedIn: (namespace) =>
      (sluice.log().match(/^.*(cut off|time ran out|socket hang up).*$/gm) ?? []).some((line) =>
        line.includes(`"namespace":"${namespace}"`),
      ),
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
      type:
        stored.find(({ about, reason }) => about === told.about && reason === told.reason)?.type ?? told.type,
    }));
  };
}

/** Argo drops a new ReplicaSet's Event if its next write to the Rollout meets a conflict. */
function lostACreation(events: Told[]) {
  const scaled = events.flatMap(
    ({ message }) => /^Scaled up ReplicaSet (\S+) \(revision (?!1\))/.exec(message)?.[1] ?? [],
  );
  return scaled.some(
    (name) => !events.some(({ message }) => message.startsWith(`Created ReplicaSet ${name} `)),
  );
}

/** Argo notes an Experiment's Service only as it makes it. After a conflict on that write, it weights one with no name. */
const lostAService = (events: Told[]) =>
  events.some(({ message }) => /additional: .*\{\d+ {2}\}/.test(message));

/** Cases that need other flags get a controller of their own, afterwards. */
export async function underArgo(plane: ControlPlane, cases: readonly Case[], sights: Sights) {
  if (ARGO_CRDS) await useArgoCrds(plane);
  for (const flags of new Set(cases.map(({ argoFlags }) => argoFlags))) {
    const group = cases.filter(({ argoFlags }) => argoFlags === flags);
    // The lease of a controller that has been stopped outlives it.
    const instanceId = `argo-${Date.now()}`;
    const argo = await startController(plane, instanceId, [...ARGO_FLAGS, ...(flags ?? [])]);
    await playAll(plane, group, sights, (mirror) => {
      const eventsIn = loggedEvents(join(plane.dir, 'argo.log'), mirror);
      return {
        instanceId,
        eventsIn,
        isBusy: () => false,
        wasStarvedIn: (namespace) => lostACreation(eventsIn(namespace)) || lostAService(eventsIn(namespace)),
      };
    }).finally(() => argo.stop());
  }
}
