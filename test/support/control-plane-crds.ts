import type { Cluster } from '../../lib/cluster/cluster.ts';
import { pathOf, pluralOf } from '../../lib/cluster/paths.ts';
import type { KubeObject } from '../../lib/core/kube/kube.ts';
import { waitFor } from './processes.ts';

export interface CustomKinds {
  group: string;
  /** The first is stored. */
  versions: readonly string[];
  kinds: readonly string[];
  scope?: 'Cluster';
}

export const ROUTER_KINDS: readonly CustomKinds[] = [
  {
    group: 'networking.istio.io',
    versions: ['v1', 'v1beta1', 'v1alpha3'],
    kinds: ['VirtualService', 'DestinationRule'],
  },
  { group: 'gateway.networking.k8s.io', versions: ['v1', 'v1beta1'], kinds: ['HTTPRoute', 'GRPCRoute'] },
  { group: 'gateway.networking.k8s.io', versions: ['v1alpha2'], kinds: ['TCPRoute', 'TLSRoute'] },
  {
    group: 'split.smi-spec.io',
    versions: ['v1alpha1', 'v1alpha2', 'v1alpha3', 'v1alpha4'],
    kinds: ['TrafficSplit'],
  },
  { group: 'traefik.io', versions: ['v1alpha1'], kinds: ['TraefikService'] },
  { group: 'traefik.containo.us', versions: ['v1alpha1'], kinds: ['TraefikService'] },
  { group: 'route.openshift.io', versions: ['v1'], kinds: ['Route'] },
];

/** Traefik itself reads nothing until these exist too. Each CRD costs start-up time, so they are not made by default. */
export const TRAEFIK_KINDS: readonly CustomKinds[] = [
  {
    group: 'traefik.io',
    versions: ['v1alpha1'],
    kinds: [
      ...['IngressRoute', 'IngressRouteTCP', 'IngressRouteUDP', 'Middleware', 'MiddlewareTCP'],
      ...['ServersTransport', 'ServersTransportTCP', 'TLSOption', 'TLSStore'],
    ],
  },
];

function definitionOf({ group, versions, scope }: CustomKinds, kind: string): KubeObject {
  const plural = pluralOf(kind);
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    // Groups under k8s.io are refused without this annotation.
    metadata: {
      name: `${plural}.${group}`,
      annotations: { 'api-approved.kubernetes.io': 'unapproved, for tests' },
    },
    spec: {
      group,
      scope: scope ?? 'Namespaced',
      names: { kind, plural },
      versions: versions.map((name, index) => ({
        name,
        served: true,
        storage: index === 0,
        schema,
        subresources: { status: {} },
      })),
    },
  };
}

/** Defines kinds with no schema, and waits until they are served. */
export async function defineKinds(cluster: Cluster, groups: readonly CustomKinds[]): Promise<void> {
  const define = async (group: CustomKinds, kind: string): Promise<void> => {
    await cluster.apply(definitionOf(group, kind));
    const path = pathOf({ apiVersion: `${group.group}/${group.versions[0]}`, kind });
    await waitFor(
      `${kind} to be served`,
      async () => (await cluster.send({ method: 'GET', path })).status === 200,
    );
  };
  await Promise.all(groups.flatMap((group) => group.kinds.map((kind) => define(group, kind))));
}
