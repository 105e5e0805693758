/**
 * A server-side apply replaces a Service's selector whole, hash and all. Where Kubernetes has mutating admission
 * policies, the API server itself can keep the hash, so that no request goes around a gate until the next step.
 */
import type { Cluster } from '../cluster/cluster.ts';
import { HASH_LABEL, KEEP_PIN, PAIR_LABEL } from '../core/kube/keys.ts';
import type { KubeObject } from '../core/kube/kube.ts';

const GROUP = 'admissionregistration.k8s.io';
const NAME = 'sluice-keep-pin';

const CONDITIONS = {
  marked: `has(object.metadata.annotations) && '${KEEP_PIN}' in object.metadata.annotations`,
  // A person's edit, or a controller that lets go of the Service, means to drop it.
  'by-an-applier': `has(request.options.fieldManager) && has(object.metadata.managedFields)
&& object.metadata.managedFields.exists(entry, entry.manager == request.options.fieldManager && entry.operation == 'Apply')`,
  // Any other change goes through as it is: with a new label, the pinned pods might match no longer.
  'only-the-pin-is-dropped': `has(object.spec.selector) && has(oldObject.spec.selector)
&& object.spec.selector.all(key, key in oldObject.spec.selector && oldObject.spec.selector[key] == object.spec.selector[key])
&& oldObject.spec.selector.all(key, key in object.spec.selector || key == '${HASH_LABEL}' || key.startsWith('${PAIR_LABEL}'))`,
};

function objectsAt(apiVersion: string): KubeObject[] {
  const expression = "[JSONPatch{op: 'replace', path: '/spec/selector', value: oldObject.spec.selector}]";
  const services = { apiGroups: [''], apiVersions: ['v1'], resources: ['services'], operations: ['UPDATE'] };
  const spec = {
    matchConstraints: { resourceRules: [services] },
    matchConditions: Object.entries(CONDITIONS).map(([name, expression]) => ({ name, expression })),
    mutations: [{ patchType: 'JSONPatch', jsonPatch: { expression } }],
    failurePolicy: 'Ignore',
    reinvocationPolicy: 'Never',
  };
  const metadata = { name: NAME };
  return [
    { apiVersion, kind: 'MutatingAdmissionPolicy', metadata, spec },
    { apiVersion, kind: 'MutatingAdmissionPolicyBinding', metadata, spec: { policyName: NAME } },
  ];
}

/** The policy and its binding, or nothing if the cluster does not serve them. */
export async function pinPolicyFor(cluster: Cluster): Promise<KubeObject[]> {
  for (const apiVersion of [`${GROUP}/v1`, `${GROUP}/v1beta1`]) {
    const { body } = await cluster.send({ method: 'GET', path: `/apis/${apiVersion}` });
    if (body.includes('"MutatingAdmissionPolicyBinding"')) return objectsAt(apiVersion);
  }
  return [];
}
