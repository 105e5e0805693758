/** What a proxy or its API would reject in mid-release, as far as the Rollout alone shows it. */
import { Fault, orFault } from '../analysis/fault.ts';
import { patternOf } from '../analysis/pattern.ts';
import type { Canary, CanaryStep, SetHeaderRoute, TrafficRouting } from '../api/rollout.ts';
import { GATEWAY_PLUGIN, OPENSHIFT_PLUGIN } from '../api/schema/routing.ts';
import { type FieldPath, type Problem, under, when } from '../kube/problem.ts';
import { ALB_MOST } from '../routers/alb/limits.ts';
import { OPENSHIFT_MOST } from '../routers/openshift.ts';

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]{1,256}$/;
/** It names an Ingress backend, and follows `conditions.` in an annotation's name of at most 63 characters. */
const ALB_ROUTE_NAME = /^[a-z]([-a-z0-9]{0,50}[a-z0-9])?$/;
const GATEWAY_MOST = { weight: 1_000_000, backends: 16 };

function albHeaderProblems({ name, match = [] }: SetHeaderRoute): Problem[] {
  return [
    ...when(
      match.length > 0 && !ALB_ROUTE_NAME.test(name),
      ['name'],
      'cannot name a backend of an ALB Ingress',
      'use up to 52 lower-case letters, digits and hyphens, beginning with a letter',
    ),
    ...when(
      match.length >= ALB_MOST.values,
      ['match'],
      `has ${match.length} values, and an ALB rule takes ${ALB_MOST.values} with its host and path`,
      'divide them among several header routes',
    ),
    ...match.flatMap(({ headerName, headerValue: { exact = '' } }, index) =>
      under(
        ['match', index],
        [
          ...when(
            /^host$|.{41}/i.test(headerName),
            ['headerName'],
            'is not one that an ALB can match',
            'use up to 40 characters, and not Host',
          ),
          ...when(exact.length > 128, ['headerValue'], 'is too long for an ALB', 'use up to 128 characters'),
        ],
      ),
    ),
  ];
}

function istioPatternProblems({ setHeaderRoute, setMirrorRoute }: CanaryStep): Problem[] {
  const check = (path: FieldPath, { regex }: { regex?: string } = {}): Problem[] => {
    const fault = regex && orFault(() => patternOf(regex));
    return fault instanceof Fault
      ? [{ path: [...path, 'regex'], message: `is not RE2, which Istio needs: ${fault.message}` }]
      : [];
  };
  return [
    ...(setHeaderRoute?.match ?? []).flatMap(({ headerValue }, index) =>
      check(['setHeaderRoute', 'match', index, 'headerValue'], headerValue),
    ),
    ...(setMirrorRoute?.match ?? []).flatMap(({ method, path, headers = {} }, index) =>
      under(
        ['setMirrorRoute', 'match', index],
        [
          ...check(['method'], method),
          ...check(['path'], path),
          ...Object.entries(headers).flatMap(([name, value]) => check(['headers', name], value)),
        ],
      ),
    ),
  ];
}

/** The limits on a split of the strictest router among those named. */
function splitLimitsOf({ alb, plugins }: TrafficRouting): {
  router: string;
  backends: number;
  weight: number;
} {
  if (plugins?.[OPENSHIFT_PLUGIN]) return { router: 'an OpenShift Route', ...OPENSHIFT_MOST };
  if (alb) return { router: 'an ALB', backends: ALB_MOST.targetGroups, weight: ALB_MOST.weight };
  if (plugins?.[GATEWAY_PLUGIN]) return { router: 'Gateway API', ...GATEWAY_MOST };
  return { router: '', backends: Infinity, weight: Infinity };
}

function stepProblems(step: CanaryStep, routing: TrafficRouting): Problem[] {
  const { alb, istio, plugins } = routing;
  const { setHeaderRoute, experiment } = step;
  const gateway = plugins?.[GATEWAY_PLUGIN];
  const weighted = experiment?.templates.filter(({ weight }) => weight !== undefined).length ?? 0;
  const room = splitLimitsOf(routing).backends - 2;
  return [
    ...(alb && setHeaderRoute ? under(['setHeaderRoute'], albHeaderProblems(setHeaderRoute)) : []),
    ...(istio ? istioPatternProblems(step) : []),
    // Istio also matches on such names as `:authority`.
    ...(setHeaderRoute?.match ?? []).flatMap(({ headerName }, index) =>
      when(
        (alb || gateway) && !HEADER_NAME.test(headerName),
        ['setHeaderRoute', 'match', index, 'headerName'],
        'is not the name of a header',
        'leave out spaces and colons',
      ),
    ),
    ...when(
      weighted > room,
      ['experiment', 'templates'],
      `have ${weighted} weights, and the route has room for ${room} beside stable and canary`,
      'use fewer',
    ),
  ];
}

function routingProblems(routing: TrafficRouting, { stableService }: Canary): Problem[] {
  const { alb, istio, managedRoutes = [], maxTrafficWeight = 100 } = routing;
  const { router, weight: most } = splitLimitsOf(routing);
  // Sluice removes a managed route by its name.
  const weighted = [
    ...[istio?.virtualService, ...(istio?.virtualServices ?? [])].flatMap((one) => one?.routes ?? []),
    alb && (alb.rootService || stableService),
  ];
  return [
    ...when(
      maxTrafficWeight > most,
      ['maxTrafficWeight'],
      `is more than ${router} takes as a weight`,
      `use at most ${most}`,
    ),
    ...managedRoutes.flatMap(({ name }, index) =>
      when(
        weighted.includes(name),
        ['managedRoutes', index, 'name'],
        'is also the name of a weighted route, which would be removed with it',
        'use another name',
      ),
    ),
  ];
}

/** Paths start at the canary. */
export function proxyProblems(canary: Canary): Problem[] {
  const { trafficRouting: routing, steps = [] } = canary;
  if (!routing) return [];
  return [
    ...under(['trafficRouting'], routingProblems(routing, canary)),
    ...steps.flatMap((step, index) => under(['steps', index], stepProblems(step, routing))),
  ];
}
