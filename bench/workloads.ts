import type { Cluster } from '../lib/cluster/cluster.ts';
import type { CanaryStep, Rollout } from '../lib/core/api/rollout.ts';
import { KINDS, type KubeObject, type ObjectRef } from '../lib/core/kube/kube.ts';
import { ROUTE_KINDS } from '../lib/core/routers/kinds.ts';

/** Both controllers get the same, and it is short so that the figures are theirs and not the delay's. */
export const DRAIN_SECONDS = 2;

export const FIVE_STEPS: CanaryStep[] = [
  { setWeight: 20 },
  { pause: { duration: 1 } },
  { setWeight: 50 },
  { pause: { duration: 1 } },
  { setWeight: 80 },
];

export const HELD_STEPS: CanaryStep[] = [{ setWeight: 25 }, { pause: {} }, { setWeight: 75 }, { pause: {} }];

export const namesOf = (count: number, prefix = 'web'): string[] =>
  Array.from({ length: count }, (_, index) => `${prefix}${index}`);

export const rolloutRef = (namespace: string, name: string): ObjectRef => ({
  ...KINDS.rollout,
  namespace,
  name,
});

/** Headless, so that twenty thousand of them need no addresses. */
function service(namespace: string, app: string, name: string): KubeObject {
  const spec = {
    clusterIP: 'None',
    selector: { app },
    ports: [{ name: 'http', port: 80, targetPort: 8080 }],
  };
  return { ...KINDS.service, metadata: { namespace, name }, spec };
}

function rollout(namespace: string, name: string, replicas: number, strategy: object): KubeObject {
  const probe = { httpGet: { path: '/healthz', port: 8080 }, periodSeconds: 5 };
  const container = {
    name: 'web',
    image: 'shop/web:0',
    ports: [{ name: 'http', containerPort: 8080 }],
    env: Array.from({ length: 8 }, (_, index) => ({
      name: `SETTING_${index}`,
      value: `value-of-setting-${index}`,
    })),
    resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '256Mi' } },
    readinessProbe: probe,
    livenessProbe: probe,
  };
  const template = { metadata: { labels: { app: name } }, spec: { containers: [container] } };
  const spec = {
    replicas,
    revisionHistoryLimit: 2,
    selector: { matchLabels: { app: name } },
    template,
    strategy,
  };
  return { ...KINDS.rollout, metadata: { namespace, name }, spec };
}

/** In each of these the Rollout comes last, so that what it names exists by then. */
export function istioCanary(
  namespace: string,
  name: string,
  replicas: number,
  steps: CanaryStep[],
): KubeObject[] {
  const [stableService, canaryService] = [`${name}-stable`, `${name}-canary`];
  const route = [
    { destination: { host: stableService }, weight: 100 },
    { destination: { host: canaryService }, weight: 0 },
  ];
  const canary = {
    stableService,
    canaryService,
    steps,
    scaleDownDelaySeconds: DRAIN_SECONDS,
    // Short, because Argo flips the canary Service back and forth for as long as an aborted canary has pods.
    abortScaleDownDelaySeconds: 1,
    trafficRouting: { istio: { virtualService: { name, routes: ['primary'] } } },
  };
  const spec = { hosts: [name], http: [{ name: 'primary', route }] };
  return [
    service(namespace, name, stableService),
    service(namespace, name, canaryService),
    { ...ROUTE_KINDS.virtualService, metadata: { namespace, name }, spec },
    rollout(namespace, name, replicas, { canary }),
  ];
}

export function blueGreen(
  namespace: string,
  name: string,
  replicas: number,
  delaySeconds: number,
): KubeObject[] {
  const strategy = { blueGreen: { activeService: name, scaleDownDelaySeconds: delaySeconds } };
  return [service(namespace, name, name), rollout(namespace, name, replicas, strategy)];
}

export function plainCanary(namespace: string, name: string): KubeObject[] {
  return [rollout(namespace, name, 1, { canary: {} })];
}

export async function createAll(cluster: Cluster, objects: readonly KubeObject[]): Promise<void> {
  for (const object of objects) await cluster.create(object);
}

export function setImage(cluster: Cluster, ref: ObjectRef, tag: number | string): Promise<Rollout> {
  const path = '/spec/template/spec/containers/0/image';
  return cluster.patch<Rollout>(ref, [{ op: 'replace', path, value: `shop/web:${tag}` }]);
}

/** Runs `work` on every item, a few at a time. */
export async function forAll<T>(
  items: readonly T[],
  work: (item: T) => Promise<unknown>,
  width = 16,
): Promise<void> {
  const remaining = items.values();
  await Promise.all(
    Array.from({ length: width }, async () => {
      for (const item of remaining) await work(item);
    }),
  );
}
