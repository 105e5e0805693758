import type { CheckObjects } from '../analysis/check/check.ts';
import type { ReleaseApproval, ReleasePolicy } from '../api/policy.ts';
import type { Rollout } from '../api/rollout.ts';
import { type KubeObject, keyOf, type ObjectRef, type Pod, type ReplicaSet } from '../kube/kube.ts';
import type { Balancer } from '../model/balancer.ts';
import type { Alarms, Asked } from '../model/guard.ts';
import type { Failure } from '../model/refusals.ts';
import type { RouteId } from '../model/route.ts';
import type { Upstreams } from '../model/upstream.ts';
import type { AlbGroups } from '../routers/alb/status.ts';
import type { RouterInput } from '../routers/router.ts';
import type { Config } from './config.ts';
import type { ResolvedSpec } from './spec.ts';

/** Everything that one step has read. */
export interface Snapshot {
  /** As stored, so its spec may be anything. */
  rollout: Rollout;
  /** What `workloadRef` names. */
  workload?: KubeObject;
  resolved: ResolvedSpec;
  /** The ConfigMaps and Secrets that it tracks, and their copies. */
  config?: Config;
  /** All that the selectors match, whoever controls them. */
  replicaSets: readonly ReplicaSet[];
  pods: readonly Pod[];
  /** The objects of the routes, by `keyOf`. */
  objects: ReadonlyMap<string, KubeObject>;
  /** The routes that the spec chooses by label, or by a name that may be in several API groups. */
  found: readonly KubeObject[];
  /** What a load balancer has not taken up, and why. */
  unconfirmed: Record<RouteId, string>;
  /** By the Service that each follows. Absent if they were not looked for, and then those last seen hold. */
  balancers?: Record<RouteId, Balancer>;
  /** What ELB has said of the Ingresses of an ALB split. Status has what it said before. */
  albs?: readonly AlbGroups[];
  checkObjects: CheckObjects;
  /** All that the cluster has. */
  policies?: Asked<readonly ReleasePolicy[]>;
  /** These three are read only for a guard that is about to be asked. */
  approvals?: Asked<readonly ReleaseApproval[]>;
  alarms?: Asked<Alarms>;
  upstreams?: Upstreams;
  /** What the analyses lack, if that has been asked. It is only for a plan that is `opening`. */
  lacks?: readonly string[];
  /**
   * Why each read that failed did: `runs`, `experiments`, `templates`, `pods`, `replicaSets`, `workload`, `config`, `search`,
   * `balancers`, `lease`, or a route's object by `keyOf`. What it would have given is empty.
   */
  unread: ReadonlyMap<string, string>;
  /** The same for reads that limit no step: a forbidden list of bindings, and the check for Argo's controller. */
  forgone?: readonly string[];
  /** The default for `sluice/settle-seconds`, and whether balancers are asked. */
  rules: { settleSeconds: number; verify: boolean };
  /** The rules are not this stepper's to set. */
  guest?: boolean;
  /** Only the Rollout has been read again. That is enough to record a command, and for nothing else. */
  stale?: boolean;
  /** The writes that have failed in this invocation. */
  failures?: readonly Failure[];
}

/** The Rollout with its spec resolved, or an empty one in place of a spec that cannot be trusted. */
export function routerInputOf({
  rollout,
  resolved,
  objects,
}: Pick<Snapshot, 'rollout' | 'resolved' | 'objects'>): RouterInput {
  return {
    rollout: { ...rollout, spec: resolved.spec ?? { strategy: {} } },
    lookup: (ref: ObjectRef): KubeObject | undefined => objects.get(keyOf(ref)),
  };
}
