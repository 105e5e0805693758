/** What Sluice adds to a revision's pods without making it a new revision: ephemeral metadata and anti-affinity. */

import type { Canary, PodMetadata } from '../api/rollout.ts';
import { canonical, sameData } from '../kube/digest.ts';
import { type Fields, without } from '../kube/fields.ts';
import { HASH_LABEL } from '../kube/keys.ts';
import { type Hash, type Labels, type PodTemplate, type ReplicaSet, refOf } from '../kube/kube.ts';
import { merged } from '../kube/metadata.ts';
import { setting } from '../kube/patch.ts';
import type { PatchOp, Write } from '../kube/write.ts';
import { isRunning, type Revision } from '../model/revision.ts';
import { isSettled, type State } from '../model/state.ts';
import { ephemeralOn, withoutInjectedTerms } from '../model/template.ts';
import type { Spec } from '../snapshot/spec.ts';

const FIELDS = ['labels', 'annotations'] as const;

function ephemeralMetadataOf({ strategy: { blueGreen, canary } }: Spec): {
  serving?: PodMetadata;
  underTest?: PodMetadata;
} {
  if (blueGreen) return { serving: blueGreen.activeMetadata, underTest: blueGreen.previewMetadata };
  return { serving: canary?.stableMetadata, underTest: canary?.canaryMetadata };
}

/** Changing a label that the ReplicaSet selects on would orphan its pods. */
const selectedKeys = ({ spec: { selector } }: ReplicaSet): string[] => [
  ...Object.keys(selector.matchLabels ?? {}),
  ...(selector.matchExpressions ?? []).map(({ key }) => key),
];

function wantedOn(replicaSet: ReplicaSet, hash: Hash, spec: Spec, state: State): Required<PodMetadata> {
  const { serving, underTest } = ephemeralMetadataOf(spec);
  const wanted = hash === state.stable ? serving : hash === state.candidate ? underTest : undefined;
  return {
    labels: without(wanted?.labels, selectedKeys(replicaSet)),
    annotations: wanted?.annotations ?? {},
  };
}

const antiAffinityOf = ({ strategy }: Spec): Canary['antiAffinity'] =>
  (strategy.blueGreen ?? strategy.canary)?.antiAffinity;

function withAntiAffinity(pod: Fields, spec: Spec, stable: Hash, namespace: string | undefined): Fields {
  const bare = withoutInjectedTerms(pod);
  const mode = antiAffinityOf(spec);
  if (!mode) return bare;
  const term = {
    labelSelector: { matchExpressions: [{ key: HASH_LABEL, operator: 'In', values: [stable] }] },
    namespaces: [namespace],
    topologyKey: 'kubernetes.io/hostname',
  };
  const preferred = mode.preferredDuringSchedulingIgnoredDuringExecution;
  const key = `${preferred ? 'preferred' : 'required'}DuringSchedulingIgnoredDuringExecution`;
  const affinity = (bare.affinity ?? {}) as { podAntiAffinity?: Record<string, unknown[]> };
  const terms = [
    ...(affinity.podAntiAffinity?.[key] ?? []),
    preferred ? { ...preferred, podAffinityTerm: term } : term,
  ];
  return {
    ...bare,
    affinity: { ...affinity, podAntiAffinity: { ...affinity.podAntiAffinity, [key]: terms } },
  };
}

export interface PodMetadataPlan {
  template: PodTemplate;
  /** For the ReplicaSet's annotation: what was added, so that it can be taken off again. */
  record?: string;
}

export function podMetadataOf(replicaSet: ReplicaSet, hash: Hash, spec: Spec, state: State): PodMetadataPlan {
  const { template } = replicaSet.spec;
  const [applied, wanted] = [ephemeralOn(replicaSet), wantedOn(replicaSet, hash, spec, state)];
  const metadata = { ...template.metadata };
  for (const field of FIELDS) {
    // Only the latest template is known, so only there can a value that was covered be given back.
    const own = hash === state.candidate ? spec.template.metadata?.[field] : undefined;
    const removed = Object.fromEntries(Object.keys(applied[field] ?? {}).map((key) => [key, own?.[key]]));
    const entries = merged(metadata[field], { ...removed, ...wanted[field] });
    if (!sameData(entries, metadata[field] ?? {}))
      metadata[field] = Object.keys(entries).length > 0 ? entries : undefined;
  }
  const underTest = hash === state.candidate && !isSettled(state);
  const pod =
    underTest || !antiAffinityOf(spec)
      ? withAntiAffinity(template.spec ?? {}, spec, state.stable, replicaSet.metadata.namespace)
      : template.spec;
  const added = FIELDS.filter((field) => Object.keys(wanted[field]).length > 0).map((field) => [
    field,
    wanted[field],
  ]);
  return {
    template: { ...template, metadata, spec: pod },
    record: added.length > 0 ? canonical(Object.fromEntries(added)) : undefined,
  };
}

const pointerOf = (field: string, key: string): string =>
  `/metadata/${field}/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`;

function changesOf(
  field: string,
  has: Labels | undefined,
  wanted: Labels | undefined,
  keys: readonly string[],
): PatchOp[] {
  const differing = keys.filter((key) => has?.[key] !== wanted?.[key]);
  const changes = differing.map((key): PatchOp => {
    const value = wanted?.[key];
    return value === undefined
      ? { op: 'remove', path: pointerOf(field, key) }
      : setting(pointerOf(field, key), value);
  });
  return has || changes.length === 0 ? changes : [setting(`/metadata/${field}`, {}), ...changes];
}

/** Running pods are changed in place, to match their ReplicaSet's template. */
export function podWrites({ replicaSet, hash, pods, size }: Revision, spec: Spec, state: State): Write[] {
  const sets = [ephemeralOn(replicaSet), ...Object.values(ephemeralMetadataOf(spec))];
  const keysOf = (field: (typeof FIELDS)[number]): string[] => [
    ...new Set(sets.flatMap((set) => Object.keys(set?.[field] ?? {}))),
  ];
  if (size === 0 || FIELDS.every((field) => keysOf(field).length === 0)) return [];
  const { metadata: wanted } = podMetadataOf(replicaSet, hash, spec, state).template;
  return pods.filter(isRunning).flatMap((pod): Write[] => {
    const { uid, labels, annotations, resourceVersion } = pod.metadata;
    const changes = FIELDS.flatMap((field) =>
      changesOf(field, pod.metadata[field], wanted?.[field], keysOf(field)),
    );
    // With no annotations to test, only the version shows that nobody has added any.
    const tested = annotations || keysOf('annotations').length === 0 ? { uid, labels } : { resourceVersion };
    const tests = Object.entries(tested).map(
      ([field, value]): PatchOp => ({ op: 'test', path: `/metadata/${field}`, value }),
    );
    return changes.length > 0
      ? [
          {
            op: 'patch',
            ref: refOf(pod),
            ops: [...tests, ...changes],
            reason: 'ephemeral metadata',
            together: true,
          },
        ]
      : [];
  });
}
