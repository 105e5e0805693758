import type { NginxRouting, TrafficRouting } from '../api/rollout.ts';
import { type Labels, type ObjectRef, refOf } from '../kube/kube.ts';
import { ledgerOf, marked, missing, ownerProblem, ownObject, titleOf, withLedger } from '../kube/metadata.ts';
import { type RouteValue, serviceRoute } from '../model/route.ts';
import { heldBy, portFaultOf } from './faults.ts';
import {
  CLASS_ANNOTATION,
  type Ingress,
  type IngressPath,
  ingressOf,
  ingressRef,
  namesIn,
  pathsOf,
  pathTo,
  rulesWith,
} from './ingress.ts';
import type { Edit, Reading, RouteRef, Router, RouterInput } from './router.ts';
import { type Legged, nameOf, type Routing, totalOf, unitsOf, weightsIn } from './split.ts';

const PREFIX = 'nginx.ingress.kubernetes.io';
const SUFFIX = '-canary';
const LONGEST_NAME = 253;
/** ingress-nginx takes any smaller `canary-weight-total` as this. */
const LEAST_TOTAL = 100;
/** The annotations that came from the spec, so that one taken out of it goes from the Ingress too. */
const COPIED = 'sluice/copied-annotations';

interface NginxRef extends Legged {
  /** The Ingress that Sluice makes. The id names the user's. */
  canary: string;
  prefix?: string;
}

export function nginxRefs({ nginx }: TrafficRouting, { rollout, legs, total }: Routing): RouteRef[] {
  return namesIn(nginx?.stableIngress, nginx?.stableIngresses).map(
    (stable): NginxRef => ({
      id: `nginx/${stable}`,
      router: 'nginx',
      kind: 'split',
      legs,
      ...total,
      canary: `${`${rollout}-${stable}`.slice(0, LONGEST_NAME - SUFFIX.length)}${SUFFIX}`,
      ...(nginx?.annotationPrefix && { prefix: nginx.annotationPrefix }),
    }),
  );
}

const keyOf = (routeRef: NginxRef, name: string): string => `${routeRef.prefix ?? PREFIX}/${name}`;

const leadsTo = (path: IngressPath, leg: string): boolean => path.backend?.service?.name === nameOf(leg);

function find(
  routeRef: NginxRef,
  input: RouterInput,
): { stable: Ingress; canary?: Ingress } | { problem: string } {
  const ref = ingressRef(nameOf(routeRef.id), input.rollout.metadata.namespace);
  const stable = ingressOf(ref.name, input);
  if (!stable) return missing(ref);
  if (!pathsOf(stable).some((path) => leadsTo(path, routeRef.legs[0]))) {
    return {
      problem: `${titleOf(ref)} has no path to Service "${nameOf(routeRef.legs[0])}"; add one or fix the name`,
    };
  }
  const canary = ingressOf(routeRef.canary, input);
  return ownerProblem(canary, input.rollout) ?? { stable, canary };
}

function shareOf(routeRef: NginxRef, canary: Ingress | undefined): number {
  const annotations = canary?.metadata.annotations ?? {};
  const total = Math.max(LEAST_TOTAL, Number(annotations[keyOf(routeRef, 'canary-weight-total')]) || 0);
  const weight = Number(annotations[keyOf(routeRef, 'canary-weight')]) || 0;
  return Math.min(1, Math.max(0, weight / total));
}

/** A multiple of the spec's total, so that shares stay exact: 1 in 30 is written as 4 in 120. */
const writtenTotalOf = (routeRef: NginxRef): number =>
  totalOf(routeRef) * Math.ceil(LEAST_TOTAL / totalOf(routeRef));

/** Only the paths to the stable Service: a canary of any other would claim a path that is not this Rollout's. */
function canarySpecOf({ legs }: NginxRef, stable: Ingress): Ingress['spec'] {
  const { ingressClassName, tls } = stable.spec ?? {};
  const rules = rulesWith(stable, (paths) =>
    paths.filter((path) => leadsTo(path, legs[0])).map((path) => pathTo(path, nameOf(legs[1]))),
  );
  return {
    ...(ingressClassName !== undefined && { ingressClassName }),
    ...(tls !== undefined && { tls }),
    rules: rules.filter((rule) => rule.http?.paths?.length),
  };
}

function withOptions(canary: Ingress, routeRef: NginxRef, options: NginxRouting): Ingress {
  const prefixed = Object.entries(options.additionalIngressAnnotations ?? {}).map(([key, value]) => [
    key.startsWith(routeRef.prefix ?? PREFIX) ? key : keyOf(routeRef, key),
    value,
  ]);
  const wanted: Labels = { ...Object.fromEntries(prefixed), ...options.canaryIngressAnnotations };
  const dropped = Object.fromEntries(ledgerOf(canary, COPIED, 'spec').map((key) => [key, undefined]));
  return withLedger(
    marked(canary, 'annotations', { ...dropped, ...wanted }),
    COPIED,
    'spec',
    Object.keys(wanted),
  );
}

export const nginxRouter: Router<NginxRef> = {
  refs: (routeRef: NginxRef, namespace: string): ObjectRef[] =>
    [routeRef.canary, nameOf(routeRef.id)].map((name) => ingressRef(name, namespace)),

  read(routeRef: NginxRef, input: RouterInput): Reading {
    const found = find(routeRef, input);
    if ('problem' in found) return found;
    const share = shareOf(routeRef, found.canary);
    const [stable, canary] = routeRef.legs;
    // After `canaryService` is renamed, the weight is still the former Service's.
    const paths = pathsOf(found.canary);
    const former = paths.some((path) => leadsTo(path, canary)) ? undefined : paths[0]?.backend?.service?.name;
    const weights = { [stable]: 1 - share, [canary]: 0 };
    const leg = former && share > 0 ? serviceRoute(former) : canary;
    weights[leg] = (weights[leg] ?? 0) + share;
    // The canary Ingress names the same ports as the user's.
    const ports = pathsOf(found.stable)
      .filter((path) => leadsTo(path, stable))
      .map(({ backend }) => backend?.service?.port);
    const faults = ports.map((port) => portFaultOf(canary, port?.number ?? port?.name, input));
    return heldBy(faults, `the canary of ${titleOf(refOf(found.stable))}`, input, {
      value: { kind: 'split', weights },
    });
  },

  write(routeRef: NginxRef, value: RouteValue, input: RouterInput): Edit[] {
    const found = find(routeRef, input);
    if ('problem' in found) return [];
    const { rollout } = input;
    const base = found.canary ?? ownObject(ingressRef(routeRef.canary, rollout.metadata.namespace), rollout);
    const copy = marked({ ...base, spec: canarySpecOf(routeRef, found.stable) } as Ingress, 'annotations', {
      [CLASS_ANNOTATION]: found.stable.metadata.annotations?.[CLASS_ANNOTATION],
    });
    const routing = rollout.spec.strategy.canary?.trafficRouting;
    const units = unitsOf({ ...routeRef, total: writtenTotalOf(routeRef) }, weightsIn(value));
    // A create has no precondition, so a stalled invocation's must move nothing.
    const weight = base.metadata.resourceVersion ? units[routeRef.legs[1]] : 0;
    const total =
      routeRef.total === undefined && !routing?.maxTrafficWeight
        ? undefined
        : String(writtenTotalOf(routeRef));
    const put = marked(routing?.nginx ? withOptions(copy, routeRef, routing.nginx) : copy, 'annotations', {
      [keyOf(routeRef, 'canary')]: 'true',
      [keyOf(routeRef, 'canary-weight')]: String(weight),
      [keyOf(routeRef, 'canary-weight-total')]: total,
    });
    return [{ put }];
  },

  release(routeRef: NginxRef, input: RouterInput): Edit[] {
    const canary = ingressOf(routeRef.canary, input);
    return canary && !ownerProblem(canary, input.rollout) ? [{ remove: canary }] : [];
  },
};
