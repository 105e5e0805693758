import type { KubeObject, PodTemplate } from '../../core/kube/kube.ts';
import { dropNulls, type Fields, isFields } from './json.ts';

const PROBES = ['livenessProbe', 'readinessProbe', 'startupProbe'];

const fieldsIn = (list: unknown): Fields[] => (Array.isArray(list) ? list.filter(isFields) : []);

function fill(target: unknown, defaults: Fields): void {
  if (isFields(target)) for (const key in defaults) target[key] ??= defaults[key];
}

function dropEmpty(metadata: object | undefined): void {
  const fields = metadata as Record<string, object | undefined> | undefined;
  for (const key of ['labels', 'annotations', 'finalizers', 'ownerReferences']) {
    if (fields?.[key] && Object.keys(fields[key]).length === 0) delete fields[key];
  }
}

function defaultContainer(container: Fields): void {
  const pinned = /(@|:(?!latest$)[^/]+$)/.test(String(container.image));
  fill(container, {
    resources: {},
    terminationMessagePath: '/dev/termination-log',
    terminationMessagePolicy: 'File',
    imagePullPolicy: pinned ? 'IfNotPresent' : 'Always',
  });
  for (const port of fieldsIn(container.ports)) fill(port, { protocol: 'TCP' });
  for (const { valueFrom } of fieldsIn(container.env)) {
    if (isFields(valueFrom)) fill(valueFrom.fieldRef, { apiVersion: 'v1' });
  }
  for (const probe of PROBES.map((name) => container[name]).filter(isFields)) {
    fill(probe, { timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3 });
    fill(probe.httpGet, { path: '/', scheme: 'HTTP' });
  }
}

function defaultPodSpec(spec: unknown): void {
  if (!isFields(spec)) return;
  fill(spec, {
    restartPolicy: 'Always',
    terminationGracePeriodSeconds: 30,
    dnsPolicy: 'ClusterFirst',
    securityContext: {},
    schedulerName: 'default-scheduler',
  });
  for (const container of fieldsIn(spec.containers)) defaultContainer(container);
  for (const container of fieldsIn(spec.initContainers)) defaultContainer(container);
  for (const { configMap, secret } of fieldsIn(spec.volumes))
    fill(configMap ?? secret, { defaultMode: 0o644 });
}

function defaultWorkload(spec: Fields): void {
  const template = spec.template as PodTemplate | undefined;
  spec.replicas ??= 1;
  if (spec.minReadySeconds === 0) delete spec.minReadySeconds;
  dropEmpty(template?.metadata);
  defaultPodSpec(template?.spec);
}

function defaultService(spec: Fields): void {
  fill(spec, { type: 'ClusterIP', sessionAffinity: 'None' });
  for (const port of fieldsIn(spec.ports)) fill(port, { protocol: 'TCP', targetPort: port.port });
  if (isFields(spec.selector) && Object.keys(spec.selector).length === 0) delete spec.selector;
}

function defaultSecret(secret: KubeObject & { stringData?: Record<string, string>; data?: Fields }): void {
  for (const [key, text] of Object.entries(secret.stringData ?? {})) {
    secret.data = { ...secret.data, [key]: Buffer.from(text).toString('base64') };
  }
  delete secret.stringData;
  fill(secret, { type: 'Opaque' });
}

/** Edits an incoming object as kube-apiserver does, so that what is read back differs from what was sent. */
export function applyDefaults(resource: string, object: KubeObject): void {
  dropNulls(object);
  dropEmpty(object.metadata);
  if (resource === '/secrets') defaultSecret(object);
  if (!isFields(object.spec)) return;
  if (resource === '/pods') defaultPodSpec(object.spec);
  if (resource === '/services') defaultService(object.spec);
  if (resource === 'apps/replicasets' || resource === 'apps/deployments') defaultWorkload(object.spec);
}

/** The status that an object is born with, whatever its creator sent. */
export function initialStatusOf(resource: string): object | undefined {
  if (resource === '/pods') return { phase: 'Pending' };
  if (resource === '/services') return { loadBalancer: {} };
  if (resource === 'apps/replicasets') return { replicas: 0 };
  if (resource === 'apps/deployments' || resource === 'batch/jobs') return {};
  if (resource !== 'apiextensions.k8s.io/customresourcedefinitions') return undefined;
  return { conditions: ['NamesAccepted', 'Established'].map((type) => ({ type, status: 'True' })) };
}
