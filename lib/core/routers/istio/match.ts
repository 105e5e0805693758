import { Fault } from '../../analysis/fault.ts';
import { type ObjectRef, refOf } from '../../kube/kube.ts';
import { listOf, missing, titleOf } from '../../kube/metadata.ts';
import type { RouteId, RouteValue } from '../../model/route.ts';
import { areAllIn, isShared } from '../boundary.ts';
import { rulesAhead } from '../foresight.ts';
import type { Edit, MatchRule, Reading, Router, RouterInput } from '../router.ts';
import {
  type Destination,
  dialectOf,
  find,
  type IstioRef,
  mirroredLegOf,
  type Rule,
  refTo,
  type VirtualService,
} from './rules.ts';
import { scopesOf } from './scope.ts';

/** By the weighted route that they twin. All have the managed route's name, which Istio lets rules share. */
type Twins = Map<Rule, Rule[]>;

/** The weighted HTTP routes. */
function modelsOf(
  object: VirtualService,
  routeRef: IstioRef,
  input: RouterInput,
): Rule[] | { problem: string } {
  const models: Rule[] = [];
  for (const http of [routeRef.http, ...(routeRef.others ?? [])]) {
    const found = find({ ...routeRef, http }, input);
    if ('problem' in found) return found;
    models.push(...found.rules.filter((rule) => listOf(object.spec?.http).includes(rule)));
  }
  if (models.length > 0) return models;
  return {
    problem: `${titleOf(refOf(object))} has no HTTP route to stable and canary, which managedRoutes need; add one`,
  };
}

/** A rule may have `mirror` or `mirrors`, not both. Older versions of Istio know only the first. */
function mirroring(model: Rule, destination: Destination | undefined, value: number): Rule {
  const {
    mirror,
    mirrors,
    mirrorPercent = 100,
    mirrorPercentage = { value: mirrorPercent },
    ...rest
  } = model;
  const theirs = mirror ? [{ destination: mirror, percentage: mirrorPercentage }] : listOf(mirrors);
  if (theirs.length === 0) return { ...rest, mirror: destination, mirrorPercentage: { value } };
  return { ...rest, mirrors: [...theirs, { destination, percentage: { value } }] };
}

/** Each twin is its model, with its timeout, retries, CORS and the rest, for fewer requests. */
function twinsOf(
  object: VirtualService,
  routeRef: IstioRef,
  input: RouterInput,
  to: RouteId,
  rule: MatchRule,
): Twins | { problem: string } {
  const models = modelsOf(object, routeRef, input);
  if ('problem' in models) return models;
  const title = `${titleOf(refOf(object))}: the managed route "${routeRef.route}"`;
  const twins: Twins = new Map();
  for (const model of models) {
    const scopes = scopesOf(model, rule);
    if (scopes instanceof Fault)
      return {
        problem: `${title} cannot keep to its weighted route: ${scopes.message}; match on an exact value, or on something else`,
      };
    const backend = listOf(model.route).find((one) => dialectOf(routeRef).legOf(one) === to);
    const twin = rule.setMirrorRoute
      ? mirroring(model, backend?.destination, rule.setMirrorRoute.percentage ?? 100)
      : { ...model, route: [{ ...backend, weight: 100 }] };
    twins.set(
      model,
      scopes.map((scope) => ({ ...twin, ...scope, name: routeRef.route })),
    );
  }
  if ([...twins.values()].flat().length > 0) return twins;
  return { problem: `${title} matches none of the weighted routes' requests; fix its match` };
}

/** The HTTP rules with one of these names. `managedRoutes` may name anything, another team's rule too. */
function managedIn(
  object: VirtualService,
  names: readonly (string | undefined)[],
  { rollout }: RouterInput,
): Rule[] {
  const isWithin = ({ route }: Rule): boolean =>
    !isShared(object, rollout) || areAllIn(rollout.metadata.namespace, object, listOf(route));
  return listOf(object.spec?.http).filter((rule) => names.includes(rule.name) && isWithin(rule));
}

/**
 * Istio takes the first rule that matches. So twins stand just ahead of their model, in the order of `managedRoutes`:
 * further up, they would take requests from the rules between.
 */
function replacing(
  object: VirtualService,
  routeRef: IstioRef,
  input: RouterInput,
  twins: Twins = new Map(),
): Edit[] {
  const before = listOf(object.spec?.http);
  const own = managedIn(object, [routeRef.route], input);
  const others = before.filter((rule) => !own.includes(rule));
  if (twins.size === 0 && others.length === before.length) return [{ put: object }];
  const laterNames = routeRef.managed?.slice(routeRef.managed.indexOf(routeRef.route ?? '') + 1) ?? [];
  const later = managedIn(object, laterNames, input);
  const http: Rule[] = [];
  for (const rule of others) {
    http.splice(http.findLastIndex((other) => !later.includes(other)) + 1, 0, ...(twins.get(rule) ?? []));
    http.push(rule);
  }
  return [{ put: { ...object, spec: { ...object.spec, http } } }];
}

/** Why this route could not be made, at any step that has it. */
function obstacleOf(
  object: VirtualService,
  routeRef: IstioRef,
  input: RouterInput,
): { problem: string } | undefined {
  const rules = new Set(rulesAhead(input).flatMap((inForce) => inForce.get(routeRef.route ?? '') ?? []));
  return [
    modelsOf(object, routeRef, input),
    ...[...rules].map((rule) => twinsOf(object, routeRef, input, routeRef.legs[1], rule)),
  ].find((result) => 'problem' in result);
}

function objectOf(routeRef: IstioRef, input: RouterInput): VirtualService | undefined {
  return input.lookup(refTo(routeRef, input.rollout.metadata.namespace)) as VirtualService | undefined;
}

function removing(routeRef: IstioRef, input: RouterInput): Edit[] {
  const object = objectOf(routeRef, input);
  return object ? replacing(object, routeRef, input) : [];
}

export const istioMatchRouter: Router<IstioRef> = {
  refs: (routeRef: IstioRef, namespace: string): ObjectRef[] => [refTo(routeRef, namespace)],

  read(routeRef: IstioRef, input: RouterInput): Reading {
    const object = objectOf(routeRef, input);
    if (!object) return missing(refTo(routeRef, input.rollout.metadata.namespace));
    const [rule] = managedIn(object, [routeRef.route], input);
    if (!rule) return obstacleOf(object, routeRef, input) ?? { value: { kind: 'match' } };
    // One that is there can be read, and so removed, whatever has become of its model.
    const [only, ...more] = listOf(rule.route);
    const to =
      mirroredLegOf(routeRef, rule) ??
      (only && more.length === 0 ? dialectOf(routeRef).legOf(only) : undefined);
    return { value: { kind: 'match', to: to ?? routeRef.legs[1] } };
  },

  write(routeRef: IstioRef, value: RouteValue, input: RouterInput, rule?: MatchRule): Edit[] {
    if (value.kind !== 'match' || !value.to) return removing(routeRef, input);
    const object = objectOf(routeRef, input);
    const twins = object && rule && twinsOf(object, routeRef, input, value.to, rule);
    return twins && !('problem' in twins) ? replacing(object, routeRef, input, twins) : [];
  },

  release: removing,
};
