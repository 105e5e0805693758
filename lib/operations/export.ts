import { checksOf, templateRefsOf } from '../core/analysis/check/check.ts';
import { APPROVAL, POLICY, type ReleaseApproval, type ReleasePolicy } from '../core/api/policy.ts';
import type { Rollout } from '../core/api/rollout.ts';
import { isFields, without } from '../core/kube/fields.ts';
import { LAST_APPLIED } from '../core/kube/keys.ts';
import { controllerOf, KINDS, type KubeObject, keyOf, type ObjectRef, refOf } from '../core/kube/kube.ts';
import { marked } from '../core/kube/metadata.ts';
import { ManifestRefusal } from '../core/manifest/finding.ts';
import { boundaryProblems } from '../core/manifest/kinds.ts';
import { readManifests } from '../core/manifest/read.ts';
import { configRefOf, isConfig } from '../core/model/config.ts';
import { matches } from '../core/model/policy.ts';
import { storedIn } from '../core/model/state.ts';
import { versionsOf } from '../core/model/template-config.ts';
import { isOpenTo } from '../core/routers/boundary.ts';
import { candidatesOf, routeRefsOf, routerOf } from '../core/routers/routers.ts';
import { workloadOf } from '../core/snapshot/spec.ts';
import type { Context } from '../reconcile/context.ts';
import { intercept } from '../reconcile/intercept.ts';
import { listPolicies } from '../reconcile/policies.ts';
import { readCandidate } from '../reconcile/step/candidates.ts';
import { observeTemplates } from '../reconcile/step/check-objects.ts';
import { subjectOf } from '../reconcile/subjects.ts';
import { exportedConfig } from './export-config.ts';
import { viewOf } from './view.ts';

/**
 * The live objects that a release of these manifests would read: what a step reads today, and what the new spec
 * names besides. It only reads, and only kinds that a release uses. `ownRights` is for a caller who is the cluster's user
 * itself: `config` names the ConfigMaps and Secrets that it is about to apply.
 */
export async function snapshotFor(
  context: Context,
  namespace: string,
  bytes: Uint8Array | undefined,
  ownRights?: { config: readonly ObjectRef[] },
): Promise<KubeObject[]> {
  const wanted = bytes ? objectsOf(bytes, namespace) : [];
  const copies = new Map<string, KubeObject>();
  const cluster = intercept(context.cluster, {
    read: (object) => isConfig(object) || copies.set(keyOf(refOf(object)), object),
  });

  const keys = new Set([...wanted.map(refOf), ...(ownRights?.config ?? [])].map(keyOf));
  const trackedBy = (rollout: Rollout): ObjectRef[] =>
    [...versionsOf(storedIn(rollout).state?.config).keys()].map((id) => configRefOf(id, namespace));
  const isTouched = (rollout: Rollout): boolean =>
    [refOf(rollout), workloadOf(rollout), ...trackedBy(rollout)].some((ref) => ref && keys.has(keyOf(ref)));
  const live = (await context.cluster.list<Rollout>({ ...KINDS.rollout, namespace })).filter(isTouched);
  const rollouts = wanted.filter((object): object is Rollout => object.kind === KINDS.rollout.kind);

  await Promise.all([
    ...live.map((rollout) => viewOf({ ...context, cluster }, subjectOf('Rollout', rollout))),
    ...[...wanted.map(refOf), ...rollouts.flatMap(refsOf)].map((ref) => cluster.get(ref)),
    ...rollouts.flatMap(candidatesOf).map((ref) => readCandidate(cluster, ref)),
    listPolicies(cluster),
    observeTemplates(cluster, rollouts.flatMap(checksOf).flatMap(templateRefsOf), namespace),
  ]);
  for (const rollout of live) copies.set(keyOf(refOf(rollout)), copies.get(keyOf(refOf(rollout))) ?? rollout);
  function isOpen(object: KubeObject): boolean {
    if (object.kind === POLICY.kind)
      return [...live, ...rollouts].some((one) => matches(object as ReleasePolicy, one));
    if (object.kind === APPROVAL.kind)
      return (object as ReleaseApproval).spec.rollout?.namespace === namespace;
    return object.kind === KINDS.clusterAnalysisTemplate.kind || isOpenTo(namespace, object);
  }
  const objects = withoutStrangers([...copies.values()].filter(isOpen)).map(withoutTlsKey);
  const config = await exportedConfig(
    context.cluster,
    namespace,
    { live: objects, wanted },
    ownRights !== undefined,
  );
  return [...objects, ...config];
}

/** An OpenShift Route may hold its certificate's private key. */
function withoutTlsKey(object: KubeObject): KubeObject {
  const { kind, spec } = object;
  if (kind !== 'Route' || !isFields(spec) || !isFields(spec.tls)) return object;
  return {
    ...marked(object, 'annotations', { [LAST_APPLIED]: undefined }),
    spec: { ...spec, tls: without(spec.tls, ['key']) },
  };
}

function objectsOf(bytes: Uint8Array, namespace: string): KubeObject[] {
  const { manifests, problems } = readManifests(bytes, namespace);
  // What may not be applied may not be read either: that keeps Secrets and other namespaces out.
  const refused = manifests.flatMap(({ object, locate }) => boundaryProblems(object, namespace).map(locate));
  if (problems.length + refused.length > 0) throw new ManifestRefusal(422, [...problems, ...refused]);
  return manifests
    .map(({ object }) => ({ ...object, metadata: { ...object.metadata, namespace } }))
    .filter(({ metadata }) => metadata.name);
}

function refsOf(rollout: Rollout): ObjectRef[] {
  const routes = routeRefsOf(rollout).flatMap((routeRef) =>
    routerOf(routeRef).refs(routeRef, rollout.metadata.namespace ?? ''),
  );
  const workload = workloadOf(rollout);
  return workload ? [workload, ...routes] : routes;
}

/** A list also brings other Rollouts' objects, which a copy would collect as garbage or step. */
function withoutStrangers(objects: readonly KubeObject[]): KubeObject[] {
  const uids = new Set(objects.map(({ metadata }) => metadata.uid));
  const kept = objects.filter((object) => {
    const owner = controllerOf(object);
    const owned = ['ReplicaSet', 'Pod', 'AnalysisRun', 'Experiment'].includes(object.kind);
    return !owned || !owner || uids.has(owner.uid);
  });
  return kept.length === objects.length ? kept : withoutStrangers(kept);
}
