/** Whether a balancer's listeners have taken up what an Ingress asks for. */
import { isDeepStrictEqual } from 'node:util';
import { parsed } from '../../kube/fields.ts';
import { listOf } from '../../kube/metadata.ts';
import { type Ingress, ingressOf, pathsOf } from '../ingress.ts';
import type { RouterInput } from '../router.ts';
import { nameOf } from '../split.ts';
import { type AlbRef, actionOf, annotationOf, capitalised, dialect, groupsOf } from './action.ts';

export interface Header {
  HttpHeaderName?: string;
  Values?: readonly string[];
}

/** A listener's rule, with only the target groups that were made for one Ingress. */
export interface ListenerRule {
  /** By Service. */
  weights: Record<string, number>;
  headers: readonly Header[];
}

/** The names of the actions or conditions that an Ingress has annotations for. */
function namesOf(ingress: Ingress, routeRef: AlbRef, family: 'actions' | 'conditions'): string[] {
  const prefix = annotationOf(routeRef, family, '');
  const keys = Object.keys(ingress.metadata.annotations ?? {});
  return keys.filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length));
}

function weightsAsked(ingress: Ingress, routeRef: AlbRef, action: string): Record<string, number> {
  const groups = groupsOf(actionOf(ingress, routeRef, action)).filter(({ ServiceName }) => ServiceName);
  return Object.fromEntries(groups.map((group) => [group.ServiceName, dialect.weightOf(group)]));
}

/** Every Service that the route ref's rules may lead to, an experiment's included. */
export function servicesAt(routeRef: AlbRef, input: RouterInput): string[] {
  const ingress = ingressOf(routeRef.ingress, input);
  const asked = ingress ? Object.keys(weightsAsked(ingress, routeRef, routeRef.action)) : [];
  return [...new Set([...routeRef.legs.map(nameOf), ...asked])];
}

const describeWeights = (weights: Record<string, number>): string =>
  Object.entries(weights)
    .map((entry) => entry.join(' '))
    .sort()
    .join(', ');

function splitLag(ingress: Ingress, routeRef: AlbRef, rules: readonly ListenerRule[]): string | undefined {
  const isSplit = (weights: object): boolean =>
    routeRef.legs.every((leg) => Object.hasOwn(weights, nameOf(leg)));
  const wanted = weightsAsked(ingress, routeRef, routeRef.action);
  if (!isSplit(wanted)) return undefined;
  // A rule does not say which action it came from, and the user may have another over the same Services.
  const asked = namesOf(ingress, routeRef, 'actions').map((name) => weightsAsked(ingress, routeRef, name));
  const found = rules.map(({ weights }) => weights).filter(isSplit);
  const stale = found.find((weights) => !asked.some((other) => isDeepStrictEqual(other, weights)));
  if (stale) return `still has the weights ${describeWeights(stale)}`;
  const taken = found.some((weights) => isDeepStrictEqual(weights, wanted));
  return taken ? undefined : `has no rule with the weights ${describeWeights(wanted)} yet`;
}

const signatureOf = (headers: readonly Header[]): string =>
  headers
    .map(({ HttpHeaderName, Values }) => JSON.stringify([HttpHeaderName, [Values].flat().sort()]))
    .sort()
    .join();

function headersAsked(ingress: Ingress, routeRef: AlbRef, name: string): string {
  const text = ingress.metadata.annotations?.[annotationOf(routeRef, 'conditions', name)];
  const conditions = listOf(capitalised(parsed(text)) as { HttpHeaderConfig?: Header }[]);
  return signatureOf(conditions.flatMap(({ HttpHeaderConfig }) => HttpHeaderConfig ?? []));
}

function matchLag(
  ingress: Ingress,
  routeRef: AlbRef,
  route: string,
  rules: readonly ListenerRule[],
): string | undefined {
  const found = rules
    .filter(({ weights, headers }) => headers.length > 0 && Object.keys(weights).length === 1)
    .map(({ headers }) => signatureOf(headers));
  if (pathsOf(ingress).some(({ backend }) => backend?.service?.name === route)) {
    const taken = found.includes(headersAsked(ingress, routeRef, route));
    return taken ? undefined : `has no rule for the header route "${route}" yet`;
  }
  const asked = namesOf(ingress, routeRef, 'conditions').map((name) => headersAsked(ingress, routeRef, name));
  return found.every((one) => asked.includes(one)) ? undefined : 'still has a header route that was removed';
}

export function listenerLag(
  routeRef: AlbRef,
  input: RouterInput,
  rules: readonly ListenerRule[],
): string | undefined {
  const ingress = ingressOf(routeRef.ingress, input);
  if (!ingress) return undefined;
  const lag = routeRef.route
    ? matchLag(ingress, routeRef, routeRef.route, rules)
    : splitLag(ingress, routeRef, rules);
  return lag && `the load balancer of Ingress "${routeRef.ingress}" ${lag}`;
}
