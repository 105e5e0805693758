/** Labels and annotations of runs and experiments. Stored objects depend on every one, so none may change. */
import { INSTANCE_LABEL } from '../kube/keys.ts';
import type { KubeObject, Labels } from '../kube/kube.ts';

export const SLOT_LABEL = 'rollout-type';
export const STEP_LABEL = 'step-index';
export const RUN_UID_LABEL = 'analysisrun.argoproj.io/uid';
export const EXPERIMENT_NAME = 'experiment.argoproj.io/name';
export const EXPERIMENT_TEMPLATE = 'experiment.argoproj.io/template-name';
/** A running Argo strips its own hash label from an experiment's Service, which would then select every revision. */
export const EXPERIMENT_HASH = 'sluice/experiment';

/** Sluice terminated it, so whatever it had measured by then is no pass. */
export const CANCELLED = 'sluice/cancelled';
/** An Experiment's Services may be getting traffic, so it keeps its pods. */
export const HOLD = 'sluice/hold';

/** In a measurement's metadata: it failed because a request of Sluice's own did, and says nothing of the release. */
export const REFUSED = 'sluice/refused';

/** How a router will reach an Experiment's Services: see `experiment/ports.ts`. */
export const ROUTED = 'sluice/routed';

export function isMarked({ metadata }: KubeObject, mark: string): boolean {
  return metadata.annotations?.[mark] !== undefined;
}

/** What a child needs in order to be stepped by the same instance as its owner. */
export function instanceLabelOf({ metadata }: KubeObject): Labels {
  const instance = metadata.labels?.[INSTANCE_LABEL];
  return instance ? { [INSTANCE_LABEL]: instance } : {};
}

/** An edited copy that its own planner will bring to an end. */
export function cancelled<T extends KubeObject & { spec: object }>(object: T): T {
  const annotations = { ...object.metadata.annotations, [CANCELLED]: 'true' };
  return {
    ...object,
    metadata: { ...object.metadata, annotations },
    spec: { ...object.spec, terminate: true },
  };
}
