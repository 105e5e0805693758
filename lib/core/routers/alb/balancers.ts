/** Which of a Rollout's Services a load balancer follows with pod targets, as far as the cluster shows. */

import { parsed } from '../../kube/fields.ts';
import { KINDS, type KubeObject, type Labels } from '../../kube/kube.ts';
import type { Balancer } from '../../model/balancer.ts';
import { type RouteId, serviceOf, serviceRoute } from '../../model/route.ts';
import { backendsOf, CLASS_ANNOTATION, type Ingress } from '../ingress.ts';
import type { RouteRef, RouterInput } from '../router.ts';
import { type Action, type AlbRef, callsAction, capitalised, dialect, groupsOf } from './action.ts';

export interface Binding extends KubeObject {
  spec?: {
    targetGroupARN?: string;
    targetType?: string;
    serviceRef?: { name?: string };
    iamRoleArnToAssume?: string;
  };
}

interface Service extends KubeObject {
  spec?: { type?: string; loadBalancerClass?: string };
}

/** What a namespace holds that can lead to a balancer. */
export interface Leads {
  bindings: readonly Binding[];
  ingresses: readonly Ingress[];
  /** The server's words, if it forbade a list of bindings. */
  denied?: string;
}

/** One way in which a balancer reaches a Service. */
type Reach = Pick<Balancer, 'warmSeconds' | 'direct'>;

/** Seconds from a change of endpoints to the first health check, then the controller's default health check. */
interface Timing {
  registration: number;
  interval: number;
  threshold: number;
}

const ALB: Timing = { registration: 30, interval: 15, threshold: 2 };
/** The controller's maintainers give 90 to 180 s for an NLB to register a target. */
const NLB: Timing = { registration: 180, interval: 10, threshold: 3 };
/** ELB's own default health check, for a group whose settings the cluster does not hold. */
const UNSEEN_CHECKS_SECONDS = 30 * 5;

const ALB_PREFIX = 'alb.ingress.kubernetes.io/';
const NLB_PREFIX = 'service.beta.kubernetes.io/aws-load-balancer-';
const AUTO_MODE_CLASS = 'eks.amazonaws.com/nlb';
/** As in `ingress.k8s.aws/stack-name`, which a controller puts on the bindings that it makes. */
const MAKER = /^(ingress|service|gateway)\.(k8s\.aws|eks\.amazonaws\.com)(\.\w+)?\/stack/;

export const isAlb = (routeRef: RouteRef): routeRef is AlbRef =>
  routeRef.router === 'alb' || routeRef.router === 'alb-match';

export const bindingsOf = (service: string, bindings: readonly Binding[]): Binding[] =>
  bindings.filter(({ spec, metadata }) => spec?.serviceRef?.name === service && !metadata.deletionTimestamp);

/** A binding with a role of its own is to a group in an account that Sluice cannot read. */
export const readableArnOf = ({ spec }: Binding): string | undefined =>
  spec?.iamRoleArnToAssume ? undefined : spec?.targetGroupARN;

/** The controller's webhook fills in a missing type. Until it has, pods are the safe guess. */
export const isOfPods = ({ spec }: Binding): boolean => spec?.targetType !== 'instance';

const makerOf = ({ metadata }: Binding): string | undefined =>
  Object.keys(metadata.labels ?? {}).flatMap((key) => MAKER.exec(key)?.[1] ?? [])[0];

/** The annotations that have a prefix, without it. */
const settingsOf = (object: KubeObject | undefined, prefix: string): Labels =>
  Object.fromEntries(
    Object.entries(object?.metadata.annotations ?? {}).flatMap(([key, value]) =>
      key.startsWith(prefix) ? [[key.slice(prefix.length), value]] : [],
    ),
  );

/** One passed check is enough for an ALB's new target, but one that fails its first needs the whole threshold. */
function warmSecondsOf(timing: Timing, interval?: string, threshold?: string): number {
  const whole = (text: string | undefined, fallback: number): number =>
    /^[1-9]\d{0,2}$/.test(text ?? '') ? Number(text) : fallback;
  return timing.registration + whole(interval, timing.interval) * whole(threshold, timing.threshold);
}

/** Empty if the Ingress does not lead to the Service. Otherwise, for each path that does, whether it is direct. */
function pathsTo(name: string, ingress: Ingress, settings: Labels, own: readonly AlbRef[]): boolean[] {
  return backendsOf(ingress).flatMap((backend) => {
    const called = backend.service?.name;
    if (!callsAction(backend, called)) return called === name ? [true] : [];
    const managed = own.find(({ action, route }) => (route ?? action) === called);
    const action = capitalised(parsed(settings[`actions.${called}`])) as Action | undefined;
    // A sticky client stays with its group at weight 0.
    const { Enabled }: { Enabled?: boolean } = action?.ForwardConfig?.TargetGroupStickinessConfig ?? {};
    if (managed?.legs.includes(serviceRoute(name))) return [Enabled === true];
    return groupsOf(action)
      .filter(({ ServiceName }) => ServiceName === name)
      .map((group) => !managed && dialect.weightOf(group) > 0);
  });
}

/** A binding knows best: a controller's flag or an IngressClass can choose pod targets with no annotation. */
function throughIngress(
  service: Service,
  ingress: Ingress,
  routeRefs: readonly RouteRef[],
  made: readonly Binding[],
): Reach[] {
  const own = routeRefs.filter(isAlb).filter((alb) => alb.ingress === ingress.metadata.name);
  const prefix = own[0]?.prefix ? `${own[0].prefix}/` : ALB_PREFIX;
  const ofIngress = settingsOf(ingress, prefix);
  const className = ingress.spec?.ingressClassName ?? ingress.metadata.annotations?.[CLASS_ANNOTATION];
  if (own.length === 0 && Object.keys(ofIngress).length === 0 && !className?.includes('alb')) return [];
  const settings = { ...ofIngress, ...settingsOf(service, prefix) };
  if (!(made.length > 0 ? made.some(isOfPods) : settings['target-type'] === 'ip')) return [];
  const warmSeconds = warmSecondsOf(
    ALB,
    settings['healthcheck-interval-seconds'],
    settings['healthy-threshold-count'],
  );
  return pathsTo(service.metadata.name, ingress, ofIngress, own).map((direct) => ({ warmSeconds, direct }));
}

function throughOwnBalancer(service: Service, made: readonly Binding[]): Reach[] {
  const settings = settingsOf(service, NLB_PREFIX);
  const { type, loadBalancerClass } = service.spec ?? {};
  const targetType = settings['nlb-target-type'] ?? (loadBalancerClass === AUTO_MODE_CLASS ? 'ip' : '');
  const claimed = loadBalancerClass !== undefined || settings.type === 'external';
  const asked = type === 'LoadBalancer' && (settings.type === 'nlb-ip' || (claimed && targetType === 'ip'));
  if (!(made.length > 0 ? made.some(isOfPods) : asked)) return [];
  const { 'healthcheck-interval': interval, 'healthcheck-healthy-threshold': threshold } = settings;
  return [{ warmSeconds: warmSecondsOf(NLB, interval, threshold), direct: true }];
}

function balancerOf(
  service: Service,
  routeRefs: readonly RouteRef[],
  leads: Leads,
): Omit<Balancer, 'verified'> | undefined {
  const { name } = service.metadata;
  const bindings = bindingsOf(name, leads.bindings);
  const madeFor = (maker: string): Binding[] => bindings.filter((binding) => makerOf(binding) === maker);
  const ofIngresses = leads.ingresses.flatMap((ingress) =>
    throughIngress(service, ingress, routeRefs, madeFor('ingress')),
  );
  const isGatewayLeg = routeRefs.some(
    ({ router, legs }) => router === 'gateway' && legs?.includes(serviceRoute(name)),
  );
  const unexplained = bindings.filter(isOfPods).flatMap((binding): Reach[] => {
    const maker = makerOf(binding);
    if (maker === 'service' || (maker === 'ingress' && ofIngresses.length > 0)) return [];
    const { registration } = maker === 'ingress' ? ALB : NLB;
    return [
      { warmSeconds: registration + UNSEEN_CHECKS_SECONDS, direct: !(maker === 'gateway' && isGatewayLeg) },
    ];
  });
  const reaches = [...ofIngresses, ...throughOwnBalancer(service, madeFor('service')), ...unexplained];
  if (reaches.length === 0) return undefined;
  return {
    warmSeconds: Math.max(...reaches.map(({ warmSeconds }) => warmSeconds)),
    direct: reaches.some(({ direct }) => direct),
    bindings: bindings
      .filter(isOfPods)
      .map(({ metadata }) => metadata.name)
      .sort(),
  };
}

/** `asking` is whether this installation asks ELB. It can only ask about the groups that bindings name. */
export function balancersOf(
  routeRefs: readonly RouteRef[],
  input: RouterInput,
  leads: Leads,
  asking: boolean,
): Record<RouteId, Balancer> {
  const { namespace } = input.rollout.metadata;
  const entries = routeRefs.flatMap(({ id, router }): [RouteId, Balancer][] => {
    const name = router === 'service' ? serviceOf(id) : undefined;
    if (!name) return [];
    const service = input.lookup({ ...KINDS.service, namespace, name }) as Service | undefined;
    const balancer = balancerOf(service ?? { ...KINDS.service, metadata: { name } }, routeRefs, leads);
    const bindings = bindingsOf(name, leads.bindings).filter(isOfPods);
    const verified = asking && bindings.length > 0 && bindings.every(readableArnOf);
    return balancer ? [[id, { ...balancer, verified }]] : [];
  });
  return Object.fromEntries(entries);
}
