/** What keeps a proxy from sending a leg its share, where the proxy reports nothing of it. */
import { KINDS, type Service } from '../kube/kube.ts';
import { listOf } from '../kube/metadata.ts';
import { type RouteId, serviceOf } from '../model/route.ts';
import { isGoingForward } from './foresight.ts';
import type { Reading, RouterInput } from './router.ts';

/** Undefined for a subset, or if the Service has not been read. */
export function serviceAt(leg: RouteId | undefined, input: RouterInput): Service | undefined {
  const name = leg && serviceOf(leg);
  const { namespace } = input.rollout.metadata;
  return name ? (input.lookup({ ...KINDS.service, namespace, name }) as Service | undefined) : undefined;
}

/** Istio answers 503 for such a leg, NGINX passes it over, and an ALB's controller and Traefik refuse the split. */
export function portFaultOf(
  leg: RouteId | undefined,
  port: string | number | undefined,
  input: RouterInput,
): string | undefined {
  const service = serviceAt(leg, input);
  const ports = listOf(service?.spec?.ports);
  if (!port || ports.length === 0 || ports.some((one) => one.port === port || one.name === port))
    return undefined;
  return `leads to port ${port} of Service "${service?.metadata.name}", which has no such port; add it, or fix the route`;
}

/** A fault holds a release. As a `problem` it would make the route unreadable, and so hold an abort too. */
export function heldBy(
  faults: readonly (string | undefined)[],
  title: string,
  input: RouterInput,
  reading: Reading,
): Reading {
  const fault = faults.find(Boolean);
  return fault && isGoingForward(input) ? { ...reading, unconfirmed: `${title} ${fault}` } : reading;
}
