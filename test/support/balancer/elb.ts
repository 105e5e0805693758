/** Elastic Load Balancing, as its guides describe it: target groups, their health checks, and listeners' rules. */
import { ApiError } from '../../../lib/cluster/cluster.ts';
import type { Elb } from '../../../lib/reconcile/alb/alb.ts';

const ARN = 'arn:aws:elasticloadbalancing:us-east-1:123456789012';
const DEREGISTRATION_DELAY_MS = 300_000;

export interface GroupSpec {
  name: string;
  targetType: string;
  /** It is behind a Network Load Balancer. */
  network: boolean;
  intervalSeconds: number;
  healthyThreshold: number;
  /** The controller's tag. A group made by hand has none. */
  resource?: string;
}

export interface Target {
  /** As it was when it was registered. */
  pod;
  /** When its first health checks are over. */
  checkedAt: number;
  deregisteredAt?: number;
}

export interface Group extends GroupSpec {
  arn: string;
  /** By address. */
  targets: Map<string, Target>;
}

export interface Rule {
  /** The backend that it was made for. */
  name: string;
  /** By target group's ARN. */
  weights: Record<string, number>;
  headers: { HttpHeaderName: string; Values: string[] }[];
}

export const arnOf = (group: string) => `${ARN}:targetgroup/${group}/73e2d6bc24d8a067`;

export class ElbModel implements Elb {
  readonly groups = new Map<string, Group>();
  /** By load balancer's name. */
  readonly listeners = new Map<string, Rule[]>();
  /** Whether a pod fails the health check, though it is ready. */
  fails = (_pod) => false;
  /** What every call is answered with, if calls are refused. */
  refusal?: string;
  calls = 0;
  readonly #clock: { now(): number };
  readonly #registrationSeconds?: number;

  constructor(clock: { now(): number }, registrationSeconds?: number) {
    this.#clock = clock;
    this.#registrationSeconds = registrationSeconds;
  }

  /** Makes a group, or changes its settings. */
  putGroup(spec: GroupSpec): Group {
    const arn = arnOf(spec.name);
    const group = Object.assign(this.groups.get(arn) ?? { arn, targets: new Map() }, spec);
    this.groups.set(arn, group);
    return group;
  }

  /**
   * No check starts until registration is over, which takes an NLB far longer. The guides then ask for one check in one
   * place and for "the initial health checks" in another, so this takes the longer: the healthy threshold.
   */
  register(group: Group, address: string, pod) {
    const registration = this.#registrationSeconds ?? (group.network ? 60 : 10);
    const seconds = registration + group.intervalSeconds * group.healthyThreshold;
    group.targets.set(address, { pod, checkedAt: this.#clock.now() + seconds * 1000 });
  }

  /** A draining target gets no new request. If it is registered again, it starts afresh. */
  deregister(target: Target) {
    target.deregisteredAt ??= this.#clock.now();
  }

  stateOf({ pod, checkedAt, deregisteredAt }: Target) {
    if (deregisteredAt !== undefined) return 'draining';
    if (this.#clock.now() < checkedAt) return 'initial';
    return this.fails(pod) ? 'unhealthy' : 'healthy';
  }

  /** Some target has yet to pass or fail its first checks. No timer runs for that. */
  get isChecking() {
    const targets = [...this.groups.values()].flatMap((group) => [...group.targets.values()]);
    return targets.some((target) => this.stateOf(target) === 'initial');
  }

  /** The pods that a group sends new requests to. */
  healthyIn(arn: string) {
    const targets = [...(this.groups.get(arn)?.targets.values() ?? [])];
    return targets.filter((target) => this.stateOf(target) === 'healthy').map(({ pod }) => pod);
  }

  async group(arn: string) {
    const { name, targetType, resource } = this.#described(arn);
    const users = [...this.listeners].filter(([, rules]) => rules.some(({ weights }) => arn in weights));
    const balancers = users.map(([balancer]) => `${ARN}:loadbalancer/${balancer}`);
    return { arn, name, ofPods: targetType === 'ip', balancers, resource };
  }

  async targets(arn: string) {
    const since = this.#clock.now() - DEREGISTRATION_DELAY_MS;
    return [...this.#described(arn).targets]
      .filter(([, { deregisteredAt = Infinity }]) => deregisteredAt > since)
      .map(([address, target]) => {
        const state = this.stateOf(target);
        return { address, state, description: state === 'unhealthy' ? 'Health checks failed' : undefined };
      });
  }

  async rules(balancer: string) {
    this.#called();
    const rules = this.listeners.get(balancer.split('/').at(-1)) ?? [];
    return rules.map(({ weights, headers }) => ({ weights, headers }));
  }

  #called() {
    this.calls++;
    if (this.refusal) throw new ApiError(this.refusal, 403);
  }

  #described(arn: string) {
    this.#called();
    if (!this.groups.has(arn)) throw new ApiError(`TargetGroupNotFound: ${arn}`, 400);
    return this.groups.get(arn);
  }
}
