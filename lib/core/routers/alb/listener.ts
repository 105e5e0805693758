/** Whether a balancer's listeners have taken up what an Ingress asks for. */
import { isDeepStrictEqual } from 'node:util';
import { parsed } from '../../kube/fields.ts';
import { listOf } from '../../kube/metadata.ts';
import { type Ingress, ingressOf, pathsOf } from '../ingress.ts';
import type { Site } from '../router.ts';
import { nameOf } from '../split.ts';
import { type AlbPlace, actionOf, annotationOf, capitalised, dialect, groupsOf } from './action.ts';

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
function namesOf(ingress: Ingress, place: AlbPlace, family: 'actions' | 'conditions'): string[] {
  const prefix = annotationOf(place, family, '');
  const keys = Object.keys(ingress.metadata.annotations ?? {});
  return keys.filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length));
}

function weightsAsked(ingress: Ingress, place: AlbPlace, action: string): Record<string, number> {
  const groups = groupsOf(actionOf(ingress, place, action)).filter(({ ServiceName }) => ServiceName);
  return Object.fromEntries(groups.map((group) => [group.ServiceName, dialect.weightOf(group)]));
}

/** Every Service that the place's rules may lead to, an experiment's included. */
export function servicesAt(place: AlbPlace, site: Site): string[] {
  const ingress = ingressOf(place.ingress, site);
  const asked = ingress ? Object.keys(weightsAsked(ingress, place, place.action)) : [];
  return [...new Set([...place.legs.map(nameOf), ...asked])];
}

const textOf = (weights: Record<string, number>): string =>
  Object.entries(weights)
    .map((entry) => entry.join(' '))
    .sort()
    .join(', ');

function splitLag(ingress: Ingress, place: AlbPlace, rules: readonly ListenerRule[]): string | undefined {
  const isSplit = (weights: object): boolean =>
    place.legs.every((leg) => Object.hasOwn(weights, nameOf(leg)));
  const wanted = weightsAsked(ingress, place, place.action);
  if (!isSplit(wanted)) return undefined;
  // A rule does not say which action it came from, and the user may have another over the same Services.
  const asked = namesOf(ingress, place, 'actions').map((name) => weightsAsked(ingress, place, name));
  const found = rules.map(({ weights }) => weights).filter(isSplit);
  const stale = found.find((weights) => !asked.some((other) => isDeepStrictEqual(other, weights)));
  if (stale) return `still has the weights ${textOf(stale)}`;
  const taken = found.some((weights) => isDeepStrictEqual(weights, wanted));
  return taken ? undefined : `has no rule with the weights ${textOf(wanted)} yet`;
}

const signatureOf = (headers: readonly Header[]): string =>
  headers
    .map(({ HttpHeaderName, Values }) => JSON.stringify([HttpHeaderName, [Values].flat().sort()]))
    .sort()
    .join();

function headersAsked(ingress: Ingress, place: AlbPlace, name: string): string {
  const text = ingress.metadata.annotations?.[annotationOf(place, 'conditions', name)];
  const conditions = listOf(capitalised(parsed(text)) as { HttpHeaderConfig?: Header }[]);
  return signatureOf(conditions.flatMap(({ HttpHeaderConfig }) => HttpHeaderConfig ?? []));
}

function matchLag(
  ingress: Ingress,
  place: AlbPlace,
  route: string,
  rules: readonly ListenerRule[],
): string | undefined {
  const found = rules
    .filter(({ weights, headers }) => headers.length > 0 && Object.keys(weights).length === 1)
    .map(({ headers }) => signatureOf(headers));
  if (pathsOf(ingress).some(({ backend }) => backend?.service?.name === route)) {
    const taken = found.includes(headersAsked(ingress, place, route));
    return taken ? undefined : `has no rule for the header route "${route}" yet`;
  }
  const asked = namesOf(ingress, place, 'conditions').map((name) => headersAsked(ingress, place, name));
  return found.every((one) => asked.includes(one)) ? undefined : 'still has a header route that was removed';
}

export function listenerLag(place: AlbPlace, site: Site, rules: readonly ListenerRule[]): string | undefined {
  const ingress = ingressOf(place.ingress, site);
  if (!ingress) return undefined;
  const lag = place.route ? matchLag(ingress, place, place.route, rules) : splitLag(ingress, place, rules);
  return lag && `the load balancer of Ingress "${place.ingress}" ${lag}`;
}
