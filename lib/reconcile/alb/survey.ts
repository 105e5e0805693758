/** Leads from Services to their target groups and listeners, with as few reads of ELB as will do. */

import { ApiError } from '../../cluster/cluster.ts';
import type { AlbRef } from '../../core/routers/alb/action.ts';
import { type Binding, bindingsOf, type Leads, readableArnOf } from '../../core/routers/alb/balancers.ts';
import type { AlbGroups } from '../../core/routers/alb/status.ts';
import type { AlbTarget } from '../../core/routers/alb/targets.ts';
import { nameOf } from '../../core/routers/split.ts';
import type { Elb, ForwardRule, Group } from './reads.ts';

/** A target group that was made for an Ingress, and that a balancer forwards to. */
export interface IngressGroup {
  arn: string;
  service: string;
  balancer: string;
}

/** ELB's answers, by what was asked. */
export type Answers = Map<string, Promise<unknown>>;

export interface SurveyInput {
  namespace: string;
  leads(): Promise<Leads>;
  /** What earlier steps learnt. A target group keeps its tags for life, and nearly always its balancer. */
  known: readonly AlbGroups[];
  answers: Answers;
}

export class Survey implements Elb {
  readonly #elb: () => Promise<Elb>;
  readonly #input: SurveyInput;
  /** Ingresses of which what was known has proved wrong. */
  readonly #doubted = new Set<string>();

  constructor(elb: () => Promise<Elb>, input: SurveyInput) {
    this.#elb = elb;
    this.#input = input;
  }

  #once<T>(key: string, ask: (elb: Elb) => Promise<T>): Promise<T> {
    const answer = this.#input.answers.get(key) ?? this.#elb().then(ask);
    this.#input.answers.set(key, answer);
    return answer as Promise<T>;
  }

  group(arn: string): Promise<Group> {
    return this.#once(`group ${arn}`, (elb) => elb.group(arn));
  }

  targets(arn: string): Promise<AlbTarget[]> {
    return this.#once(`targets ${arn}`, (elb) => elb.targets(arn));
  }

  rules(arn: string): Promise<ForwardRule[]> {
    return this.#once(`rules ${arn}`, (elb) => elb.rules(arn));
  }

  /** The cluster's own TargetGroupBindings lead to the groups, so a Rollout with no balancer costs no call to AWS. */
  async bindingsOf(service: string): Promise<{ arn: string; binding: Binding }[]> {
    return bindingsOf(service, (await this.#input.leads()).bindings).flatMap((binding) => {
      const arn = readableArnOf(binding);
      return arn ? [{ arn, binding }] : [];
    });
  }

  async groupsAt({ ingress, legs }: AlbRef, service: string): Promise<IngressGroup[]> {
    const arns = (await this.bindingsOf(service)).map(({ arn }) => arn);
    const { denied } = await this.#input.leads();
    if (denied && arns.length === 0) throw new ApiError(denied, 403);
    const known = this.#input.known.find((one) => one.ingress === ingress && !this.#doubted.has(ingress));
    const arn = known?.legs[legs.map(nameOf).indexOf(service)];
    if (known && arn && arns.includes(arn)) return [{ arn, service, balancer: known.balancer }];
    const madeFor = `${this.#input.namespace}/${ingress}-${service}:`;
    return (await Promise.all(arns.map((each) => this.group(each)))).flatMap(
      ({ arn, resource, balancers: [balancer] }) =>
        balancer && resource?.startsWith(madeFor) ? [{ arn, service, balancer }] : [],
    );
  }

  doubt({ ingress }: AlbRef): void {
    this.#doubted.add(ingress);
  }
}
