import { KINDS } from '../../../lib/core/kube/kube.ts';

export const VIRTUAL_SERVICE = { apiVersion: 'networking.istio.io/v1alpha3', kind: 'VirtualService' };

function workload(image) {
  const labels = { app: 'web' };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'web', image }] } };
  return { selector: { matchLabels: labels }, template };
}

export function replicaSet(namespace, { image = 'shop/web:red', ...spec } = {}) {
  const metadata = { name: 'web', namespace };
  return { ...KINDS.replicaSet, metadata, spec: { replicas: 0, ...workload(image), ...spec } };
}

export function rollout(namespace, metadata = {}) {
  const spec = { replicas: 2, ...workload('shop/web:red'), strategy: { canary: {} } };
  return { ...KINDS.rollout, metadata: { name: 'web', namespace, ...metadata }, spec };
}

export function route(namespace, metadata = {}, spec = { hosts: ['web'] }) {
  return { ...VIRTUAL_SERVICE, metadata: { name: 'web', namespace, ...metadata }, spec };
}

export function service(namespace) {
  const spec = { selector: { app: 'web' }, ports: [{ port: 80 }] };
  return { ...KINDS.service, metadata: { name: 'web', namespace }, spec };
}

export function quota(namespace, pods) {
  return {
    apiVersion: 'v1',
    kind: 'ResourceQuota',
    metadata: { name: 'pods', namespace },
    spec: { hard: { pods } },
  };
}

export function budget(namespace, limit) {
  const spec = { selector: { matchLabels: { app: 'web' } }, ...limit };
  return { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata: { name: 'web', namespace }, spec };
}
