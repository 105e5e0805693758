import { ApiError, type Cluster } from '../../cluster/cluster.ts';
import type { KubeObject, Pod } from '../../core/kube/kube.ts';
import { type RouteId, sameValue, serviceOf, targetOf } from '../../core/model/route.ts';
import { type Held, isSettled, type State, storedIn } from '../../core/model/state.ts';
import type { AlbRef } from '../../core/routers/alb/action.ts';
import { type Header, listenerLag, servicesAt } from '../../core/routers/alb/listener.ts';
import { type AlbTarget, type Selection, targetLag } from '../../core/routers/alb/targets.ts';
import { BINDING_KINDS } from '../../core/routers/kinds.ts';
import type { RouteRef, RouterInput } from '../../core/routers/router.ts';
import { routerOf } from '../../core/routers/routers.ts';
import type { Verifier } from '../context.ts';

export interface Group {
  arn: string;
  name: string;
  /** Its targets are pods. If they are nodes, it never notices a selector move. */
  ofPods: boolean;
  /** The ARNs of those that forward to it. */
  balancers: readonly string[];
  /** `NAMESPACE/INGRESS-SERVICE:PORT`, if it was made for an Ingress. */
  resource?: string;
}

export interface ForwardRule {
  /** By target group's ARN. */
  weights: Record<string, number>;
  headers: readonly Header[];
}

/** The reads of ELBv2 that verification needs, each by ARN. Failures are thrown as `ApiError`. */
export interface Elb {
  group(arn: string): Promise<Group>;
  targets(group: string): Promise<AlbTarget[]>;
  /** Those of every listener. */
  rules(balancer: string): Promise<ForwardRule[]>;
}

interface Binding extends KubeObject {
  spec?: { targetGroupARN?: string; serviceRef?: { name?: string }; iamRoleArnToAssume?: string };
}

function remembered<T>(ask: (key: string) => Promise<T>): (key: string) => Promise<T> {
  const answers = new Map<string, Promise<T>>();
  return (key: string): Promise<T> => {
    const answer = answers.get(key) ?? ask(key);
    answers.set(key, answer);
    return answer;
  };
}

/** What one verification has learnt, so that it asks nothing twice. */
interface Survey extends Omit<Elb, 'group'> {
  groupsOf(service: string): Promise<Group[]>;
}

/** The cluster's own TargetGroupBindings lead to the groups, so a Rollout with no balancer costs no call to AWS. */
function surveyOf(cluster: Cluster, elb: () => Promise<Elb>, routerInput: RouterInput): Survey {
  const bindingsIn = remembered(async (namespace) =>
    (await Promise.all(BINDING_KINDS.map((kind) => cluster.list<Binding>({ ...kind, namespace })))).flat(),
  );
  return {
    groupsOf: remembered(async (service) => {
      const arns = (await bindingsIn(routerInput.rollout.metadata.namespace ?? ''))
        // A binding with a role of its own is to a group in an account that Sluice cannot read.
        .filter(({ spec }) => spec?.serviceRef?.name === service && !spec.iamRoleArnToAssume)
        .flatMap(({ spec, metadata }) => (metadata.deletionTimestamp ? [] : (spec?.targetGroupARN ?? [])));
      return Promise.all(arns.map(async (arn) => (await elb()).group(arn)));
    }),
    targets: async (arn: string): Promise<AlbTarget[]> => (await elb()).targets(arn),
    rules: remembered(async (arn) => (await elb()).rules(arn)),
  };
}

const isAlb = (routeRef: RouteRef): routeRef is AlbRef =>
  routeRef.router === 'alb' || routeRef.router === 'alb-match';

function isMadeFor(
  { resource }: Group,
  { ingress }: AlbRef,
  service: string,
  routerInput: RouterInput,
): boolean {
  return resource?.startsWith(`${routerInput.rollout.metadata.namespace}/${ingress}-${service}:`) === true;
}

async function rulesLag(
  survey: Survey,
  routeRef: AlbRef,
  routerInput: RouterInput,
): Promise<string | undefined> {
  const ofService = async (service: string): Promise<(Group & { service: string })[]> =>
    (await survey.groupsOf(service))
      .filter((group) => isMadeFor(group, routeRef, service, routerInput))
      .map((group) => ({ ...group, service }));
  const groups = (await Promise.all(servicesAt(routeRef, routerInput).map(ofService))).flat();
  const balancers = [...new Set(groups.flatMap(({ balancers }) => balancers))];
  const rules = (await Promise.all(balancers.map(survey.rules))).flat().map(({ weights, headers }) => {
    const own = groups.filter(({ arn }) => arn in weights);
    return {
      headers,
      weights: Object.fromEntries(own.map(({ arn, service }) => [service, weights[arn] ?? 0])),
    };
  });
  return listenerLag(routeRef, routerInput, rules);
}

interface Scope {
  survey: Survey;
  routeRefs: readonly RouteRef[];
  routerInput: RouterInput;
  pods: readonly Pod[];
  state?: State;
}

async function selectorLag(scope: Scope, id: RouteId, selection: Selection): Promise<string | undefined> {
  const { survey, routeRefs, routerInput, pods } = scope;
  const service = serviceOf(id) ?? '';
  const groups = (await survey.groupsOf(service)).filter(({ balancers }) => balancers.length > 0);
  const bare = routeRefs
    .filter(isAlb)
    .find(
      (alb) => alb.legs.includes(id) && !groups.some((group) => isMadeFor(group, alb, service, routerInput)),
    );
  if (bare && !selection.urgent) {
    return `Service "${service}" has no target group behind Ingress "${bare.ingress}" yet; if this lasts, see that Ingress's events`;
  }
  const lagOf = async ({ arn, name }: Group): Promise<string | undefined> => {
    const lag = targetLag(selection, pods, await survey.targets(arn));
    return lag && `target group ${name} of Service "${service}" ${lag}`;
  };
  return (await Promise.all(groups.filter(({ ofPods }) => ofPods).map(lagOf))).find(Boolean);
}

const isPending = ({ was = [] }: Held): boolean => was.some(({ until }) => until === undefined);

function causeOf(error: unknown): string {
  if (error instanceof ApiError) return `the load balancer cannot be verified: ${error.message}`;
  throw error;
}

/** AWS limits these reads for a whole account, so a route at rest is not asked about. */
async function lagOf(scope: Scope, routeRef: RouteRef): Promise<string | undefined> {
  const { survey, routerInput, state } = scope;
  if (!isAlb(routeRef) && routeRef.router !== 'service') return undefined;
  const reading = routerOf(routeRef).read(routeRef, routerInput);
  if ('problem' in reading) return undefined;
  const held = state?.routes.find((route) => route.place.id === routeRef.id);
  const moved = !held || !sameValue(held.value, reading.value) || isPending(held);
  if (isAlb(routeRef)) return moved ? rulesLag(survey, routeRef, routerInput).catch(causeOf) : undefined;

  // In a release, even a Service that has not moved gains pods, and weight must wait for their targets.
  const releasing = state !== undefined && !isSettled(state);
  const hash = targetOf(reading.value) ?? 'all';
  if (hash === 'all' || !(moved || releasing)) return undefined;
  const onStable = hash === state?.stable;
  const selection = { hash, urgent: onStable && !moved, excused: onStable && releasing };
  // Trouble with AWS must not keep an abort or a rollback from returning traffic. The settle time still holds.
  return selectorLag(scope, routeRef.id, selection).catch((error) => {
    const cause = causeOf(error);
    return selection.urgent || (onStable && state.abort) ? undefined : cause;
  });
}

/** Confirms ALB weights and header routes by the listeners' rules, and Services by the health of their targets. */
export function albVerifier(cluster: Cluster, elb: () => Promise<Elb>): Verifier {
  return async (routeRefs, routerInput, pods): Promise<Record<RouteId, string>> => {
    const { state } = storedIn(routerInput.rollout);
    const scope = {
      survey: surveyOf(cluster, elb, routerInput),
      routeRefs,
      routerInput,
      pods: pods as Pod[],
      state,
    };
    const lags = await Promise.all(
      routeRefs.map(async (routeRef) => [routeRef.id, await lagOf(scope, routeRef)]),
    );
    return Object.fromEntries(lags.filter(([, lag]) => lag));
  };
}
