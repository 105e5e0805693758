import type { Clock } from '../cluster/clock.ts';
import type { ApiError, Cluster } from '../cluster/cluster.ts';
import type { Hash, Instant, KubeObject, Labels, Pod } from '../core/kube/kube.ts';
import type { ReleaseEvent } from '../core/kube/write.ts';
import type { Alarms } from '../core/model/guard.ts';
import type { RouteId } from '../core/model/route.ts';
import type { Leads } from '../core/routers/alb/balancers.ts';
import type { AlbGroups } from '../core/routers/alb/status.ts';
import type { RouteRef, RouterInput } from '../core/routers/router.ts';
import type { MetricAccess } from '../metrics/access.ts';

export type LogFields = Record<string, unknown>;

export interface Log {
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
}

/** An object that Sluice steps. */
export interface Subject {
  kind: 'Rollout' | 'AnalysisRun' | 'Experiment';
  namespace: string;
  name: string;
}

/** A release event, with what a receiver outside the cluster needs to place it. */
export interface Announcement extends ReleaseEvent {
  cluster: string;
  subject: Subject;
  revision?: number;
  at: Instant;
  /** The subject's annotations, which hold its subscriptions. */
  annotations: Labels;
}

/** What a plan would do if the load balancer were ready. */
export interface Course {
  /** The selectors that would gain weight. One that has long been on stable is asked about only then. */
  gaining: readonly RouteId[];
  /** The stable revision that the release is going back to, and whether by an abort or a rollback. */
  backTo?: Hash;
  urgent: boolean;
  /** A revision that has traffic has no ready pod. */
  failing?: boolean;
}

export interface Inquiry {
  routeRefs: readonly RouteRef[];
  routerInput: RouterInput;
  pods: readonly Pod[];
  course?: Course;
  /** What this invocation has read or learnt already. */
  leads?(): Promise<Leads>;
  albs?: readonly AlbGroups[];
  answers?: Map<string, Promise<unknown>>;
}

export interface Verification {
  /** Why each route that the balancer has not taken up is unconfirmed. */
  unconfirmed: Record<RouteId, string>;
  /** Selectors on the way back that ELB could not tell of, and that are not held for it. */
  unanswered: readonly RouteId[];
  albs: readonly AlbGroups[];
}

/** Asks the load balancer what it has. */
export type Verifier = (inquiry: Inquiry) => Promise<Verification>;

/** What a watch remembers of one Rollout. */
export interface Recall {
  /** The Rollout as the last step left it. */
  left?: KubeObject;
  /** The step is to look at what no stream shows. */
  readonly polled: boolean;
  /** Until then, a status that changes only in detail can wait, for another step is sure to come. */
  readonly statusDueAt?: number;
  /** Nothing that is known so far is to be recalled. */
  distrust(): void;
  /**
   * While `read` runs, the context's cluster answers from memory that is current as of `ageMs` ago. What it recalled
   * lacks no change from before `currentAt`.
   */
  within<T>(ageMs: number, read: () => Promise<T>): Promise<{ value: T; currentAt: number }>;
}

/** Everything that a step on one cluster needs. Only `recall` holds any memory of earlier steps. */
export interface Context {
  cluster: Cluster;
  clock: Clock;
  log: Log;
  /** Argo's instance id: only objects labelled with it, or with none if it is absent, are stepped. */
  instanceId?: string;
  /** Why it cannot be told whether Argo is running: see `guardedBy`. */
  doubt?: Promise<ApiError | undefined>;
  /** The default for `sluice/settle-seconds`. */
  settleSeconds: number;
  metrics: MetricAccess;
  verify?: Verifier;
  /** Describes CloudWatch alarms in the cluster's own account and region. It must bound its own time. */
  alarms?(names: readonly string[]): Promise<Alarms>;
  /** Aborts when a watch sees, during this step, what may end the release. The step then stops waiting for CloudWatch. */
  hurry?: AbortSignal;
  recall?: Recall;
  /** Opens a cluster that a `sluice/after` names, to be read. Undefined if there is none of that name. */
  fleet?(name: string): Promise<Cluster | undefined>;
  /**
   * It steps beside an installation, as the CLI does on a kubeconfig. So it goes by the rules that the state records,
   * if any: their settle time, and this verifier if they ask balancers. With `standsIn`, the installation is down.
   */
  guest?: { verify?: Verifier; standsIn?: boolean };
  /** Awaited before each plan, where one process plans for many clusters and must still hear their replies in time. */
  pace?(): Promise<void>;
  /** Hears of every step that `reconcile` takes. */
  stepped?(subject: Subject, seconds: number, failed: boolean): void;
  /** Called once an invocation's writes are done. It must bound its own time; a failure is logged and dropped. */
  announce(announcements: readonly Announcement[]): Promise<void>;
}

/** Where an invocation left a subject. */
export interface Outcome {
  subject: Subject;
  /** Names the stored state that the wake belongs to. Absent if the subject is gone or is another controller's. */
  sequence?: number;
  /** This invocation wrote that state, so it, and no other, starts a chain of wakes. */
  won: boolean;
  /** How many writes it made. */
  writes: number;
  /** When the clock next gives it work. 0 if the invocation ran out of time with work left. */
  wakeInMs?: number;
  /** It waits for the cluster, so without a watch it is worth asking again soon. */
  polling: boolean;
  /** It has left a change of status to the next step. */
  deferred?: boolean;
  /** A read failed, or the server failed on a write, and the step went around it. */
  faulted?: boolean;
  /** Others that now have work: a run that it created, or the owner of a run that ended. */
  follow: readonly Subject[];
}
