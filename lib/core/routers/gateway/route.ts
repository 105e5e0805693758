import { type Condition, type KubeObject, type ObjectRef, refOf } from '../../kube/kube.ts';
import { ledgerOf, listOf, marked, missing, ownersIn, titleOf } from '../../kube/metadata.ts';
import { type RouteId, serviceRoute } from '../../model/route.ts';
import { isShared, notesOn, withNotes } from '../boundary.ts';
import { isGoingForward } from '../foresight.ts';
import { ROUTE_KINDS } from '../kinds.ts';
import type { Reading, RouterInput } from '../router.ts';
import { type Dialect, faultOf, namesBothLegs, type Split, splitOn } from '../split.ts';
import type { GatewayRef } from './refs.ts';

const LABEL = { key: 'rollouts.argoproj.io/gatewayapi-canary', value: 'in-progress' };
/** Which Rollouts want the label. One that shares the route must not take it from another. */
const LABELLED = 'sluice/in-progress';
/** Each Rollout's header routes. */
export const HEADER_ROUTES = 'sluice/header-routes';

/** An accepted route still answers 500 for a backend that does not resolve, and may have lost a rule. */
const FAULTS = ['ResolvedRefs=False', 'PartiallyInvalid=True'];

export interface Backend {
  name: string;
  weight?: number;
}

export interface HeaderMatch {
  type?: string;
  name: string;
  value?: string;
}

export interface Match {
  path?: object;
  headers?: HeaderMatch[];
}

export interface Rule {
  name?: string;
  matches?: Match[];
  backendRefs?: Backend[];
}

interface ParentRef {
  namespace?: string;
  name?: string;
  sectionName?: string;
}

export interface GatewayRoute extends KubeObject {
  spec?: { parentRefs?: ParentRef[]; rules?: Rule[] };
  status?: {
    parents?: { parentRef?: ParentRef; conditions?: (Condition & { observedGeneration?: number })[] }[];
  };
}

export const dialect: Dialect<Backend> = {
  legOf: (backend: Backend): RouteId => serviceRoute(backend.name),
  weightOf: (backend: Backend): number => backend.weight ?? 1,
  weighted: (backend: Backend, weight: number): Backend => ({ ...backend, weight }),
  toward: (model: Backend, name: string): Backend => ({ ...model, name, weight: 0 }),
};

export function refTo(routeRef: GatewayRef, namespace: string | undefined): ObjectRef {
  return { ...ROUTE_KINDS[routeRef.type], namespace: routeRef.namespace ?? namespace, name: routeRef.name };
}

export function routeOf(routeRef: GatewayRef, input: RouterInput): GatewayRoute | undefined {
  return input.lookup(refTo(routeRef, input.rollout.metadata.namespace)) as GatewayRoute | undefined;
}

/** Sluice holds every rule that leads to both legs. A rule to one alone is the user's, and keeps its weight. */
export function find(
  routeRef: GatewayRef,
  input: RouterInput,
): { route: GatewayRoute; split: Split<Backend>; rules: Rule[] } | { problem: string } {
  const ref = refTo(routeRef, input.rollout.metadata.namespace);
  const route = routeOf(routeRef, input);
  if (!route) return missing(ref);
  const split = splitOn(route, routeRef, input, dialect);
  const all = listOf(route.spec?.rules);
  const rules = all.filter(({ backendRefs }) => namesBothLegs(split, listOf(backendRefs)));
  const near = all.filter(({ backendRefs }) =>
    listOf(backendRefs).some((backend) => routeRef.legs.includes(serviceRoute(backend.name))),
  );
  const nearest = near.find(({ backendRefs }) => !split.isBeyond?.(listOf(backendRefs))) ?? near[0];
  const fault = (rules.length > 0 ? rules : [nearest])
    .map((rule) => faultOf(split, listOf(rule?.backendRefs)))
    .find(Boolean);
  return fault ? { problem: `${titleOf(ref)}: its rule ${fault}` } : { route, split, rules };
}

const withCause = (text: string, { reason, message }: Partial<Condition> = {}): string =>
  [text, reason, message].filter(Boolean).join(': ');

/** Why a parent that reports status cannot be taken to serve this generation. */
function lagOf(route: GatewayRoute, input: RouterInput): string | undefined {
  const { generation = 0, namespace: own } = route.metadata;
  const keyOf = ({ namespace = own, name, sectionName = '' }: ParentRef = {}): string =>
    `${namespace}/${name}/${sectionName}`;
  for (const { parentRef, conditions } of listOf(route.status?.parents)) {
    // A parent that the route has left may never clear its entry.
    if (!listOf(route.spec?.parentRefs).some((ref) => keyOf(ref) === keyOf(parentRef))) continue;
    const parent = `${titleOf(refOf(route))}: parent "${parentRef?.name}"`;
    const accepted = listOf(conditions).find(({ type }) => type === 'Accepted');
    const fault = listOf(conditions).find(({ type, status }) => FAULTS.includes(`${type}=${status}`));
    const lag = `${parent} has not accepted generation ${generation}`;
    if ((accepted?.observedGeneration || generation) < generation) return withCause(`${lag} yet`, fault);
    if (accepted && accepted.status !== 'True') return withCause(lag, accepted);
    // The parent has these weights all the same, which is all that the way back needs to know.
    if (fault && isGoingForward(input))
      return withCause(`${parent} reports ${fault.type}=${fault.status}`, fault);
  }
  return undefined;
}

export function confirming(route: GatewayRoute, input: RouterInput, reading: Reading): Reading {
  const unconfirmed = lagOf(route, input);
  return unconfirmed ? { ...reading, unconfirmed } : reading;
}

/** Argo CD's ignore rules look for this label to leave the route alone during a release. */
export function labelled(
  route: GatewayRoute,
  routeRef: GatewayRef,
  { rollout }: RouterInput,
  inProgress: boolean,
): GatewayRoute {
  // A label such as `istio.io/rev` decides who serves a route, so a team does not choose one for another's.
  const { key, value } = { ...LABEL, ...routeRef.label, ...(isShared(route, rollout) && { key: LABEL.key }) };
  const wanted = inProgress && routeRef.label !== false ? { [key]: value } : {};
  const noted = withNotes(route, LABELLED, rollout, Object.keys(wanted));
  const inUse = ownersIn(noted, LABELLED).flatMap((other) => ledgerOf(noted, LABELLED, other));
  const ours = [...notesOn(route, LABELLED, rollout), ...(routeRef.label === false ? [] : [key])];
  const dropped = ours.filter((name) => !inUse.includes(name)).map((name) => [name, undefined]);
  return marked(noted, 'labels', { ...Object.fromEntries(dropped), ...wanted });
}
