import type { EmbeddedCluster } from '../../../lib/local/embedded/cluster.ts';
import type { VirtualClock } from '../../../lib/local/virtual-clock.ts';
import { BINDING, Controller, NAMESPACE, type Options } from './controller.ts';
import { ElbModel, type Rule } from './elb.ts';

export interface BalancerOptions extends Options {
  /** Seconds from a target's registration until its health checks start. */
  registration?: number;
}

/** A target group with a share of the requests of one rule. */
export interface Leg {
  /** `BALANCER/BACKEND`, such as `web/web-active` for an Ingress or `nlb-web-active/web-active` for a Service. */
  door: string;
  service: string;
  share: number;
  /** The rule takes only requests with a special header. */
  byHeader: boolean;
  /** The pods that are its healthy targets. */
  healthy;
}

/** Load balancers and their controller, on an embedded cluster. None fails over from one target group to another. */
export class Balancer {
  readonly elb: ElbModel;
  readonly controller: Controller;
  readonly #embedded: EmbeddedCluster;

  constructor(embedded: EmbeddedCluster, clock: VirtualClock, options: BalancerOptions = {}) {
    this.#embedded = embedded;
    this.elb = new ElbModel(clock, options.registration);
    this.controller = new Controller(embedded, clock, this.elb, options);
  }

  /** A balancer made outside the cluster, with ELB's own default health check, and a binding to it. */
  bindByHand(service: string) {
    const name = `${service}-by-hand`;
    const check = { intervalSeconds: 30, healthyThreshold: 5 };
    const { arn } = this.elb.putGroup({ name, targetType: 'ip', network: false, ...check });
    this.elb.listeners.set('by-hand', [{ name: service, weights: { [arn]: 1 }, headers: [] }]);
    const spec = { targetGroupARN: arn, targetType: 'ip', serviceRef: { name: service, port: 80 } };
    this.#embedded.put({ ...BINDING, metadata: { name, namespace: NAMESPACE }, spec }, 'kubectl');
  }

  /** Every group of pods in a listener's rule, those at weight 0 too. */
  get legs(): Leg[] {
    const services = new Map(
      this.controller.bindings.map(({ spec }) => [spec.targetGroupARN, spec.serviceRef.name]),
    );
    const legsOf = (balancer: string, { name, weights, headers }: Rule) => {
      const total = Object.values(weights).reduce((sum, weight) => sum + weight, 0);
      return Object.entries(weights)
        .filter(([arn]) => services.has(arn))
        .map(([arn, weight]) => ({
          door: `${balancer}/${name}`,
          service: services.get(arn),
          share: weight / (total || 1),
          byHeader: headers.length > 0,
          healthy: this.elb.healthyIn(arn),
        }));
    };
    return [...this.elb.listeners].flatMap(([name, rules]) => rules.flatMap((rule) => legsOf(name, rule)));
  }
}
