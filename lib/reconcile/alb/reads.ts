import type { Header } from '../../core/routers/alb/listener.ts';
import type { AlbTarget } from '../../core/routers/alb/targets.ts';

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
