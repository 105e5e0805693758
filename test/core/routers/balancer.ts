import { ApiError } from '../../../lib/cluster/cluster.ts';
import { KINDS } from '../../../lib/core/kube/kube.ts';
import { serves } from '../../../lib/local/traffic/network.ts';
import { selects } from '../../../lib/local/traffic/routing.ts';
import { albVerifier, type Elb } from '../../../lib/reconcile/alb/alb.ts';
import { colourOf } from '../../support/shop.ts';
import { World, type WorldOptions } from '../../support/world.ts';

/** In seconds. */
export interface Lags {
  /** From a change to an Ingress until the listener has it. */
  rules: number;
  /** From a change to a Service or a pod until targets are registered and deregistered. */
  targets: number;
  /** From a target's registration until it is healthy. */
  health: number;
}

const INGRESS = { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress' };
const ARN = 'arn:aws:elasticloadbalancing:us-east-1:123456789012';

const annotationOf = (ingress, name) =>
  JSON.parse(ingress.metadata.annotations?.[`alb.ingress.kubernetes.io/${name}`] ?? 'null');

/**
 * A model of ALBs, one for each Ingress, and of their controller. As the real one does, it deregisters old targets
 * in the same pass that registers new ones, and never fails over from one group to another.
 */
export class Balancer implements Elb {
  /** Each way in which a request could have failed. */
  readonly failures = new Set<string>();
  /** Colours whose pods fail the balancer's health check, though they are ready. */
  readonly sick = new Set<string>();
  /** What ELBv2 answers every call with, if it refuses them. */
  refusal?: string;
  calls = 0;
  readonly #world: World;
  readonly #lags: Lags;
  readonly #groups = new Map();
  readonly #rules = new Map();
  readonly #due = new Set();

  constructor(world: World, lags: Lags) {
    this.#world = world;
    this.#lags = lags;
    world.embedded.onWrite(({ before, after }) => {
      const { kind } = after ?? before;
      if (kind === 'Ingress') this.#soon('rules', () => this.#syncRules());
      if (kind === 'Service' || kind === 'Pod') this.#soon('targets', () => this.#syncTargets());
      if (kind === 'Pod') this.#soon('probe', () => {});
    });
  }

  async group(arn) {
    const { service, ingress } = this.#asked().get(arn);
    const resource = `shop/${ingress}-${service}:80`;
    return { arn, name: service, ofPods: true, balancers: [`${ARN}:loadbalancer/${ingress}`], resource };
  }

  async targets(arn) {
    return [...this.#asked().get(arn).targets].map(([address, { state }]) => ({
      address,
      state,
      description: state === 'unhealthy' ? 'Health checks failed' : undefined,
    }));
  }

  async rules(balancer) {
    this.#asked();
    return this.#rules.get(balancer.split('/').at(-1)) ?? [];
  }

  /** The colour of each healthy target behind a Service. */
  healthy(service: string, ingress = 'web'): string[] {
    const group = this.#groups.get(`${ARN}:targetgroup/${ingress}/${service}`);
    return this.#healthyIn(group).map(({ pod }) => colourOf(pod));
  }

  /** Percent by colour, of the requests that have no special header. */
  traffic(ingress = 'web') {
    const { weights } = this.#rules.get(ingress).find(({ headers }) => headers.length === 0);
    const total = Object.values(weights).reduce((sum, weight) => sum + weight, 0);
    const percents = {};
    for (const [arn, weight] of Object.entries(weights).filter(([, weight]) => weight > 0)) {
      const [target] = this.#healthyIn(this.#groups.get(arn));
      const colour = target ? colourOf(target.pod) : 'nothing';
      percents[colour] = (percents[colour] ?? 0) + (100 * weight) / total;
    }
    return percents;
  }

  get headerRules(): number {
    return [...this.#rules.values()].flat().filter(({ headers }) => headers.length > 0).length;
  }

  #asked() {
    this.calls++;
    if (this.refusal) throw new ApiError(this.refusal, 403);
    return this.#groups;
  }

  #healthyIn(group) {
    return [...(group?.targets.values() ?? [])].filter(({ state }) => state === 'healthy');
  }

  /** A pass reads what holds when it runs, so changes that come while it is due share it. */
  #soon(lag: 'rules' | 'targets' | 'probe', pass: () => void) {
    if (this.#due.has(lag)) return;
    this.#due.add(lag);
    this.#world.clock.after((this.#lags[lag] ?? 0) * 1000, () => {
      this.#due.delete(lag);
      pass();
      this.#probe();
    });
  }

  #groupFor(ingress: string, service: string): string {
    const arn = `${ARN}:targetgroup/${ingress}/${service}`;
    if (this.#groups.has(arn)) return arn;
    this.#groups.set(arn, { ingress, service, targets: new Map() });
    this.#world.embedded.put({
      apiVersion: 'elbv2.k8s.aws/v1beta1',
      kind: 'TargetGroupBinding',
      metadata: { name: `${ingress}-${service}`, namespace: 'shop' },
      spec: { targetGroupARN: arn, serviceRef: { name: service, port: 80 } },
    });
    this.#soon('targets', () => this.#syncTargets());
    return arn;
  }

  #syncRules() {
    for (const ingress of this.#world.embedded.list(INGRESS)) {
      const ruleOf = ({ backend: { service } }) => {
        const groups =
          service.port.name === 'use-annotation'
            ? (annotationOf(ingress, `actions.${service.name}`)?.ForwardConfig.TargetGroups ?? [])
            : [{ ServiceName: service.name, Weight: 1 }];
        const conditions = annotationOf(ingress, `conditions.${service.name}`) ?? [];
        return {
          weights: Object.fromEntries(
            groups.map(({ ServiceName, Weight }) => [
              this.#groupFor(ingress.metadata.name, ServiceName),
              Weight,
            ]),
          ),
          headers: conditions.map(({ httpHeaderConfig: { httpHeaderName, values } }) => ({
            HttpHeaderName: httpHeaderName,
            Values: values,
          })),
        };
      };
      this.#rules.set(
        ingress.metadata.name,
        ingress.spec.rules.flatMap(({ http }) => http.paths.map(ruleOf)),
      );
    }
  }

  #selects(service: string, pod): boolean {
    const selector = this.#world.network.routing.selectors.get(`service/shop/${service}`);
    return selector !== undefined && selects(selector, 'shop', pod.metadata.labels);
  }

  #syncTargets() {
    const ready = this.#world.embedded.list(KINDS.pod).filter(serves);
    for (const { service, targets } of this.#groups.values()) {
      const pods = ready.filter((pod) => this.#selects(service, pod));
      const wanted = new Map(pods.map((pod) => [pod.status.podIP, pod]));
      for (const [address, target] of targets) if (!wanted.has(address)) target.state = 'draining';
      for (const [address, pod] of wanted) {
        if ((targets.get(address)?.state ?? 'draining') !== 'draining') continue;
        const target = { pod, state: 'initial' };
        targets.set(address, target);
        this.#world.clock.after(this.#lags.health * 1000, () => {
          if (target.state === 'initial')
            target.state = this.sick.has(colourOf(pod)) ? 'unhealthy' : 'healthy';
        });
      }
    }
  }

  #probe() {
    const weights = [...this.#rules.values()].flat().flatMap((rule) => Object.entries(rule.weights));
    for (const [arn] of weights.filter(([, weight]) => weight > 0)) {
      const group = this.#groups.get(arn);
      const healthy = this.#healthyIn(group);
      if (healthy.length === 0) this.failures.add(`${group.ingress}/${group.service} has no healthy target`);
      for (const { pod } of healthy) {
        const now = this.#world.object('Pod', pod.metadata.name);
        // A pod that goes while its Service still selects it is covered by its own preStop hook, not by a route.
        if (!(now && serves(now)) && !this.#selects(group.service, pod))
          this.failures.add(`${group.ingress}/${group.service} sends to a stopped ${colourOf(pod)} pod`);
      }
    }
  }
}

/** A Rollout behind a balancer that has caught up. It is Healthy, unless a colour is `sick` from the start. */
export async function behindBalancer(
  manifests: object[],
  lags: Lags,
  { verified = true, sick, ...options }: WorldOptions & { verified?: boolean; sick?: string } = {},
) {
  const verify = verified ? (cluster) => albVerifier(cluster, async () => balancer) : undefined;
  const world = new World({ drive: 'watch', ...options, runner: { ...options.runner, verify } });
  const balancer: Balancer = new Balancer(world, lags);
  if (sick) balancer.sick.add(sick);
  await world.apply(manifests);
  if (!sick) await world.untilPhase('Healthy');
  await world.advance(180);
  world.begin();
  balancer.failures.clear();
  return { world, balancer };
}
