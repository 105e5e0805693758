import type { GatewayRouting, Rollout, TrafficRouting } from '../../api/rollout.ts';
import { GATEWAY_PLUGIN } from '../../api/schema/routing.ts';
import { type Kind, type KubeObject, selectorText } from '../../kube/kube.ts';
import { ROUTE_KINDS } from '../kinds.ts';
import type { RouteRef } from '../router.ts';
import { type Legged, matchesOf, type Routing } from '../split.ts';

const TYPES = ['httpRoute', 'grpcRoute', 'tcpRoute', 'tlsRoute'] as const;
type RouteType = (typeof TYPES)[number];

export interface GatewayRef extends Legged {
  type: RouteType;
  name: string;
  /** The Rollout's, if absent. */
  namespace?: string;
  /** The in-progress label, where the spec changes or disables it. */
  label?: { key?: string; value?: string } | false;
}

/** A list to make, for routes that the spec chooses by label. */
export interface Search extends Kind {
  namespace?: string;
  labelSelector: string;
}

export function searchesOf(rollout: Rollout): Search[] {
  const gateway = rollout.spec.strategy.canary?.trafficRouting?.plugins?.[GATEWAY_PLUGIN];
  return TYPES.flatMap((type) => {
    const selector = gateway?.[`${type}Selector`];
    const namespace = gateway?.namespace || rollout.metadata.namespace;
    return selector ? [{ ...ROUTE_KINDS[type], namespace, labelSelector: selectorText(selector) }] : [];
  });
}

/** With no route at all, a canary would pass its steps without ever being given a request. */
export function searchProblem(rollout: Rollout, found: readonly KubeObject[]): string | undefined {
  const empty = searchesOf(rollout).find(({ kind }) => !found.some((object) => object.kind === kind));
  if (!empty) return undefined;
  const { namespace } = rollout.metadata;
  const within =
    empty.namespace === namespace ? '' : ` and a rule that leads only to namespace "${namespace}"`;
  return `no ${empty.kind} in namespace "${empty.namespace}" has the labels ${empty.labelSelector}${within}; label one, or fix the selector, and check that its CRD is installed`;
}

function labelOf(gateway: GatewayRouting): Pick<GatewayRef, 'label'> {
  const { disableInProgressLabel, inProgressLabelKey: key, inProgressLabelValue: value } = gateway;
  if (disableInProgressLabel) return { label: false };
  return key || value ? { label: { ...(key && { key }), ...(value && { value }) } } : {};
}

function routesOf(
  gateway: GatewayRouting,
  type: RouteType,
  found: readonly KubeObject[],
): { name: string; useHeaderRoutes?: boolean }[] {
  const only = gateway[type];
  const chosen = found.filter(({ kind }) => gateway[`${type}Selector`] && kind === ROUTE_KINDS[type].kind);
  return [
    ...(gateway[`${type}s`] ?? []),
    ...(only ? [{ name: only, useHeaderRoutes: true }] : []),
    ...chosen
      .map(({ metadata }) => metadata.name)
      .sort()
      .map((name) => ({ name })),
  ];
}

export function gatewayRefs(
  { plugins }: TrafficRouting,
  routing: Routing,
  found: readonly KubeObject[],
): RouteRef[] {
  const gateway = plugins?.[GATEWAY_PLUGIN];
  if (!gateway) return [];
  const namespace = gateway.namespace === routing.namespace ? undefined : gateway.namespace;
  return TYPES.flatMap((type) =>
    routesOf(gateway, type, found).flatMap(({ name, useHeaderRoutes }) => {
      const split: GatewayRef = {
        id: `${type.toLowerCase()}/${namespace ? `${namespace}/` : ''}${name}`,
        router: 'gateway',
        kind: 'split',
        legs: routing.legs,
        ...routing.total,
        type,
        name,
        ...(namespace && { namespace }),
        ...labelOf(gateway),
      };
      const hasHeaders = useHeaderRoutes && (type === 'httpRoute' || type === 'grpcRoute');
      return [split, ...(hasHeaders ? matchesOf(split, split.id, routing) : [])];
    }),
  );
}
