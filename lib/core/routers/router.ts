import type { Rollout } from '../api/rollout.ts';
import type { KubeObject, Labels, ObjectRef } from '../kube/kube.ts';
import type { RouteId, RouteValue } from '../model/route.ts';

/**
 * Where one route lives. It is small, plain JSON and is stored in the state, so it must be enough to read, write
 * and release the route after the spec has stopped naming it. Each router adds its own fields.
 */
export interface RouteRef {
  id: RouteId;
  router: string;
  kind: RouteValue['kind'];
  /** For a split: its stable selector, then its canary selector (ping, then pong, with `pingPong`). */
  legs?: readonly [RouteId, RouteId];
  /** For a split: the whole number that its weights add up to. 100 if absent. */
  total?: number;
  /** For a match: its name in `managedRoutes`. */
  route?: string;
}

/** What a router sees. */
export interface RouterInput {
  /** Its spec is valid, but may no longer name the route ref. */
  rollout: Rollout;
  /** An object that `refs` named, with the edits made so far in this step. */
  lookup(ref: ObjectRef): KubeObject | undefined;
}

export type Reading =
  | {
      value: RouteValue;
      /** Other values that the route ref holds at once, such as a second rule that disagrees with the first. */
      also?: readonly RouteValue[];
      /** Why the proxy cannot yet be taken to have this value, where it reports that. */
      unconfirmed?: string;
      /** The split is yet to be made, and until then its requests go to the pods of every revision. */
      bypassed?: boolean;
    }
  /** Names the object, the field and the remedy. */
  | { problem: string };

/** An object as it should be (a create if it has no `resourceVersion`), or one to delete. */
export type Edit = { put: KubeObject } | { remove: KubeObject };

type Step = NonNullable<NonNullable<Rollout['spec']['strategy']['canary']>['steps']>[number];

/** The step that defines a header or mirror route. */
export type MatchRule = Pick<Step, 'setHeaderRoute' | 'setMirrorRoute'>;

/** Translates between one kind of object and the route graph. It decides nothing about order or time. */
export interface Router<P extends RouteRef = RouteRef> {
  /** The objects to read. The first is the one that `write` changes, and carries the epoch. */
  refs(routeRef: P, namespace: string): ObjectRef[];
  read(routeRef: P, input: RouterInput): Reading;
  /**
   * Idempotent, and changes only what Sluice holds; the caller drops edits that change nothing.
   * A match that is to be present comes with its rule.
   */
  write(routeRef: P, value: RouteValue, input: RouterInput, rule?: MatchRule): Edit[];
  /** For a selector: all the labels that it asks of a pod. */
  labels?(routeRef: P, input: RouterInput): Labels | undefined;
  /** Removes Sluice's marks and the objects that it made. The route already has its resting value. Idempotent. */
  release(routeRef: P, input: RouterInput): Edit[];
}
