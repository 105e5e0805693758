import type { KubeObject, ObjectMeta, ReplicaSet } from '../../core/kube/kube.ts';
import { same } from './json.ts';
import { invalid, Rejection } from './rejection.ts';
import { selects } from './selectors.ts';

const SUBDOMAIN = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const SERVICE_NAME = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;
const LABEL_VALUE = /^([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?$/;
const KEY = /^([a-z0-9.-]{1,253}\/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
const ANNOTATION_BYTES = 256 * 1024;

function checkName(resource: string, object: KubeObject): void {
  const { name } = object.metadata;
  if (!name) throw invalid(object, 'metadata.name', 'Required value: name or generateName is required');
  if (resource.startsWith('rbac.') || resource === '/events') return;
  if (name.length > 253 || !(resource === '/services' ? SERVICE_NAME : SUBDOMAIN).test(name)) {
    throw invalid(object, 'metadata.name', `Invalid value: "${name}": must be a valid DNS name`);
  }
}

function checkMaps(
  object: KubeObject,
  path: string,
  metadata: Pick<ObjectMeta, 'labels' | 'annotations'>,
): void {
  let bytes = 0;
  for (const map of ['labels', 'annotations'] as const) {
    for (const [key, value] of Object.entries(metadata[map] ?? {})) {
      if (typeof value !== 'string') throw new Rejection(400, `${path}.${map}: "${key}" must be a string`);
      if (!KEY.test(key)) throw invalid(object, `${path}.${map}`, `Invalid value: "${key}": not a valid key`);
      if (map === 'annotations') bytes += key.length + Buffer.byteLength(value);
      else if (!LABEL_VALUE.test(value)) throw invalid(object, `${path}.labels`, `Invalid value: "${value}"`);
    }
  }
  if (bytes > ANNOTATION_BYTES) {
    throw invalid(object, `${path}.annotations`, `Too long: may not be more than ${ANNOTATION_BYTES} bytes`);
  }
}

function checkWorkload(object: ReplicaSet, before: ReplicaSet | undefined): void {
  if (!object.spec?.selector) throw invalid(object, 'spec.selector', 'Required value');
  const { replicas, selector, template } = object.spec;
  if (!Number.isInteger(replicas)) throw new Rejection(400, 'spec.replicas must be an integer');
  if (Number(replicas) < 0) throw invalid(object, 'spec.replicas', 'must be greater than or equal to 0');
  if (before && !same(before.spec.selector, selector))
    throw invalid(object, 'spec.selector', 'field is immutable');
  if (!selects(selector, template?.metadata?.labels)) {
    throw invalid(object, 'spec.template.metadata.labels', '`selector` does not match template `labels`');
  }
  const containers = template?.spec?.containers;
  if (!containers?.length) throw invalid(object, 'spec.template.spec.containers', 'Required value');
  for (const [index, { name, image }] of containers.entries()) {
    const field = `spec.template.spec.containers[${index}].${name ? 'image' : 'name'}`;
    if (!name || !image) throw invalid(object, field, 'Required value');
  }
  checkMaps(object, 'spec.template.metadata', template.metadata ?? {});
}

/** The checks of kube-apiserver that a release can run into. Custom kinds have no schema here. */
export function validate(resource: string, object: KubeObject, before?: KubeObject): void {
  if (!before) checkName(resource, object);
  checkMaps(object, 'metadata', object.metadata);
  if (object.metadata.ownerReferences?.some(({ uid }) => !uid)) {
    throw invalid(object, 'metadata.ownerReferences.uid', 'must not be empty');
  }
  if (resource === 'apps/replicasets' || resource === 'apps/deployments') {
    checkWorkload(object as ReplicaSet, before as ReplicaSet | undefined);
  }
}
