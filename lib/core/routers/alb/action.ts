import { isDeepStrictEqual } from 'node:util';
import { parsed } from '../../kube/fields.ts';
import { ledgerOf, listOf, marked, withLedger } from '../../kube/metadata.ts';
import { type RouteId, serviceRoute } from '../../model/route.ts';
import type { Ingress, IngressBackend } from '../ingress.ts';
import type { RouterInput } from '../router.ts';
import type { Dialect, Legged } from '../split.ts';

const PREFIX = 'alb.ingress.kubernetes.io';
/** Which Rollout wrote which annotation. */
export const ALB_LEDGER = 'sluice/alb-annotations';
/** Argo's own. A running Argo resets every action listed here for a Rollout that is not its own, so entries move out. */
export const ARGO_LEDGER = 'rollouts.argoproj.io/managed-alb-annotations';

export interface AlbRef extends Legged {
  ingress: string;
  /** The name by which the Ingress's paths call the weighted action. */
  action: string;
  port: number;
  prefix?: string;
}

export interface TargetGroup {
  ServiceName?: string;
  ServicePort?: string | number;
  Weight?: number;
}

export interface Action {
  Type?: string;
  ForwardConfig?: { TargetGroups?: readonly TargetGroup[]; TargetGroupStickinessConfig?: object };
}

export const dialect: Dialect<TargetGroup> = {
  legOf: ({ ServiceName }: TargetGroup): RouteId | undefined => ServiceName && serviceRoute(ServiceName),
  // A lone group needs no weight.
  weightOf: (group: TargetGroup): number => Number(group.Weight ?? 1) || 0,
  weighted: (group: TargetGroup, Weight: number): TargetGroup => ({ ...group, Weight }),
  toward: ({ ServicePort }: TargetGroup, ServiceName: string): TargetGroup => ({
    ServiceName,
    ServicePort,
    Weight: 0,
  }),
};

export const settingOf = (routeRef: AlbRef, name: string): string => `${routeRef.prefix ?? PREFIX}/${name}`;

export function annotationOf(
  routeRef: AlbRef,
  family: 'actions' | 'conditions' | 'transforms',
  name: string,
): string {
  return settingOf(routeRef, `${family}.${name}`);
}

/** The load balancer's controller looks for an action only behind this port name. */
export const callsAction = (backend: IngressBackend | undefined, name: string | undefined): boolean =>
  backend?.service?.name === name && backend?.service?.port?.name === 'use-annotation';

/** That controller ignores the case of keys: its manual writes `forwardConfig`, and Argo `ForwardConfig`. */
export function capitalised(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(capitalised);
  if (!(value instanceof Object)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [
      key.charAt(0).toUpperCase() + key.slice(1),
      capitalised(inner),
    ]),
  );
}

export function actionOf(ingress: Ingress, routeRef: AlbRef, name: string): Action | undefined {
  return capitalised(parsed(ingress.metadata.annotations?.[annotationOf(routeRef, 'actions', name)])) as
    | Action
    | undefined;
}

export const groupsOf = (action: Action | undefined): readonly TargetGroup[] =>
  listOf(action?.ForwardConfig?.TargetGroups);

/** Stickiness is as the spec says, or as it was once the spec has no ALB. */
export function forwarding(
  before: Action | undefined,
  groups: readonly TargetGroup[],
  input: RouterInput,
): Action {
  const alb = input.rollout.spec.strategy.canary?.trafficRouting?.alb;
  const { TargetGroupStickinessConfig: former, ...rest } = before?.ForwardConfig ?? {};
  const wanted = alb?.stickinessConfig?.enabled && {
    Enabled: true,
    DurationSeconds: alb.stickinessConfig.durationSeconds,
  };
  const stickiness = alb ? wanted : former;
  const ForwardConfig = {
    ...rest,
    TargetGroups: groups,
    ...(stickiness && { TargetGroupStickinessConfig: stickiness }),
  };
  return { ...before, Type: 'forward', ForwardConfig };
}

const managedBy = (ingress: Ingress, owner: string): string[] =>
  [ALB_LEDGER, ARGO_LEDGER].flatMap((ledger) => ledgerOf(ingress, ledger, owner));

export const isManaged = (ingress: Ingress, input: RouterInput, key: string): boolean =>
  managedBy(ingress, input.rollout.metadata.name).includes(key);

export function withManaged(ingress: Ingress, input: RouterInput, key: string, managed: boolean): Ingress {
  const owner = input.rollout.metadata.name;
  const others = managedBy(ingress, owner).filter((other) => other !== key);
  const taken = withLedger(ingress, ARGO_LEDGER, owner, []);
  return withLedger(taken, ALB_LEDGER, owner, managed ? [...others, key] : others);
}

/** Sets or removes an annotation of JSON. Text that already means the same is left as it was typed. */
export function withJson(
  ingress: Ingress,
  input: RouterInput,
  key: string,
  value: object | undefined,
): Ingress {
  const text = ingress.metadata.annotations?.[key];
  const same = value && isDeepStrictEqual(capitalised(parsed(text)), capitalised(value));
  const changed = same ? ingress : marked(ingress, 'annotations', { [key]: value && JSON.stringify(value) });
  return withManaged(changed, input, key, value !== undefined);
}
