import type { Query } from '../cluster/cluster.ts';
import { HASH_LABEL, INSTANCE_LABEL } from '../core/kube/keys.ts';
import { controllerOf, KINDS, type Kind, type KubeObject, keyOf } from '../core/kube/kube.ts';
import type { Subject } from './context.ts';

const RUN_LABEL = 'analysisrun.argoproj.io/uid';
const SUBJECT_KINDS = ['Rollout', 'AnalysisRun', 'Experiment'] as const;

export const subjectKey = ({ kind, namespace, name }: Subject): string => `${kind}/${namespace}/${name}`;

export const kindKey = ({ apiVersion, kind }: Kind): string => `${apiVersion}/${kind}`;

/** How `keyOf` begins for every object of a kind. */
export const kindPrefixOf = (kind: Kind): string => keyOf({ ...kind, name: '' }).slice(0, -1);

/** Two queries of one kind differ by their selector: a `workloadRef` may name a ReplicaSet that has no hash. */
export const queryKey = (query: Query): string => `${kindKey(query)}?${query.labelSelector ?? ''}`;

export function subjectOf(kind: Subject['kind'], { metadata }: KubeObject): Subject {
  return { kind, namespace: metadata.namespace ?? '', name: metadata.name };
}

/** The subject that controls an object, if one does. */
export function ownerOf(object: KubeObject): Subject | undefined {
  const owner = controllerOf(object);
  const kind = SUBJECT_KINDS.find((each) => each === owner?.kind);
  if (!owner || !kind || owner.apiVersion !== KINDS.rollout.apiVersion) return undefined;
  return { kind, namespace: object.metadata.namespace ?? '', name: owner.name };
}

export type Queries = Record<'rollouts' | 'runs' | 'experiments' | 'replicaSets' | 'jobs', Query>;

/** The server leaves out other instances' subjects, and the ReplicaSets and Jobs that no release made. */
export function queriesOf(instanceId: string | undefined, namespace?: string): Queries {
  const ours = {
    namespace,
    labelSelector: instanceId ? `${INSTANCE_LABEL}=${instanceId}` : `!${INSTANCE_LABEL}`,
  };
  return {
    rollouts: { ...KINDS.rollout, ...ours },
    runs: { ...KINDS.analysisRun, ...ours },
    experiments: { ...KINDS.experiment, ...ours },
    replicaSets: { ...KINDS.replicaSet, namespace, labelSelector: HASH_LABEL },
    jobs: { ...KINDS.job, namespace, labelSelector: RUN_LABEL },
  };
}
