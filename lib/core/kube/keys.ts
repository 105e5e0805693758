/** Label and annotation keys. Users and stored objects depend on every one, so none may change. */

export const HASH_LABEL = 'rollouts-pod-template-hash';
export const INSTANCE_LABEL = 'argo-rollouts.argoproj.io/controller-instance-id';
/** The start of a label that the pods of two revisions share, so that one Service can select both. */
export const PAIR_LABEL = 'sluice/pair-';

export const REVISION = 'rollout.argoproj.io/revision';
export const REVISION_HISTORY = 'rollout.argoproj.io/revision-history';
export const DESIRED_REPLICAS = 'rollout.argoproj.io/desired-replicas';
export const EPHEMERAL_METADATA = 'rollout.argoproj.io/ephemeral-metadata';
export const WORKLOAD_GENERATION = 'rollout.argoproj.io/workload-generation';
export const MANAGED_BY = 'argo-rollouts.argoproj.io/managed-by-rollouts';
export const DEADLINE = 'scale-down-deadline';

export const STATE = 'sluice/state';
/** On an edited object: who sent the edit. Earlier versions of Sluice refuse a Rollout with a new key under `sluice/`. */
export const SENT = 'sluice.dev/sent';
export const RECORD = 'sluice.dev/record';
export const EPOCH = 'sluice/epoch';
/** On a pod that a restart may be evicting. Writing it fails that eviction. */
export const EVICTION_FENCE = 'sluice/eviction-fence';
/** Beside a deadline: the size that it was set for. */
export const DRAIN_TO = 'sluice/drain-to';
/** On live ReplicaSets: the routes that Sluice holds, should the state be lost. */
export const HELD_ROUTES = 'sluice/routes';
/** On a ReplicaSet: its verdict. */
export const OUTCOME = 'sluice/outcome';
export const STABLE_AT = 'sluice/stable-at';
/** On a ReplicaSet: it was a candidate under a guard, so it is good only if it says so itself. */
export const GUARDED = 'sluice/guarded';
/** On a Service that selects two revisions: the one that it is leaving. */
export const LEAVING = 'sluice/leaving';
/** On a Service: an apply that only drops the hash from its selector is to leave it there. */
export const KEEP_PIN = 'sluice/keep-pin';
/** On a Service: the other namespaces whose templates may call it. */
export const OPEN_TO = 'sluice/open-to';
export const AFTER = 'sluice/after';
export const ALARMS = 'sluice/alarms';
export const BEFORE_RELEASE = 'sluice/before-release';
export const BAKE = 'sluice/bake';
export const STANDBY_REPLICAS = 'sluice/standby-replicas';
export const SETTLE_SECONDS = 'sluice/settle-seconds';
export const STOP_DELAY_SECONDS = 'sluice/stop-delay-seconds';
/** On a ReplicaSet: what the stop delay has added to its template. */
export const STOP_DELAY = 'sluice/added-hooks';
export const TRACK_CONFIG = 'sluice/track-config';
export const UNTRACKED_CONFIG = 'sluice/untracked-config';
/** On a pod template: which version of each tracked ConfigMap and Secret it takes. */
export const CONFIG_VERSIONS = 'sluice/config-versions';
/** On a pod template: the ReplicaSet whose copies it names in place of their sources. */
export const CONFIG_COPIES = 'sluice/config-copies';
/** On a ReplicaSet, until its copies exist. */
export const AWAITS_COPIES = 'sluice/awaits-copies';
/** The label of a copy. */
export const CONFIG_COPY = 'sluice/config-copy';

/** Holds a deleted Rollout until its routes are released and the Deployment that it drained is back. */
export const FINALIZER = 'argoproj.io/sluice-release';

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

export const FIELD_MANAGER = 'sluice';
