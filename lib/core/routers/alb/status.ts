/** `status.alb` and `status.albs`. They also save a later step from asking ELB the same again. */

import type { Rollout, RolloutStatus } from '../../api/rollout.ts';
import { listOf } from '../../kube/metadata.ts';
import type { State } from '../../model/state.ts';
import { namesIn } from '../ingress.ts';

type AlbStatus = NonNullable<RolloutStatus['alb']>;

/** The ARNs behind one Ingress of an ALB split. */
export interface AlbGroups {
  ingress: string;
  balancer: string;
  /** The target groups, in the order of the split's legs. */
  legs: readonly [string | undefined, string | undefined];
}

interface Known {
  rollout: Rollout;
  resolved: { spec?: Rollout['spec'] };
  rules: { verify: boolean };
  albs?: readonly AlbGroups[];
}

/** Both kinds of ARN end in `NAME/ID`, and Argo calls those two parts the full name. */
export function resourceOf(arn: string): { name: string; arn: string; fullName: string } {
  const parts = arn.split('/').slice(-2);
  return { name: parts[0] ?? arn, arn, fullName: parts.join('/') };
}

export function albGroupsIn(status: RolloutStatus | undefined): AlbGroups[] {
  const pong = status?.canary?.stablePingPong === 'pong';
  return listOf(status?.albs).flatMap(({ ingress, loadBalancer, stableTargetGroup, canaryTargetGroup }) => {
    const [balancer, stable, canary] = [loadBalancer?.arn, stableTargetGroup?.arn, canaryTargetGroup?.arn];
    return ingress && balancer
      ? [{ ingress, balancer, legs: pong ? [canary, stable] : [stable, canary] }]
      : [];
  });
}

/** As in Argo: only where ELB is asked, and `alb` repeats the last of `albs`. */
export function albStatusOf(
  { rollout, resolved, rules, albs = [] }: Known,
  { pong }: State,
): Pick<RolloutStatus, 'alb' | 'albs'> {
  if (!resolved.spec) return { alb: rollout.status?.alb, albs: rollout.status?.albs };
  const { trafficRouting, pingPong } = resolved.spec.strategy.canary ?? {};
  const names = rules.verify ? namesIn(trafficRouting?.alb?.ingress, trafficRouting?.alb?.ingresses) : [];
  const known = [...albs, ...albGroupsIn(rollout.status)];
  // An argument may name `albs[1]`, so an Ingress with no balancer yet keeps its place.
  const statuses = names.map((ingress): AlbStatus => {
    const found = known.find((one) => one.ingress === ingress);
    if (!found) return { ingress };
    const groups = found.legs.map((arn) => (arn ? resourceOf(arn) : undefined));
    const [stableTargetGroup, canaryTargetGroup] = pingPong && pong ? groups.toReversed() : groups;
    return { ingress, loadBalancer: resourceOf(found.balancer), stableTargetGroup, canaryTargetGroup };
  });
  return statuses.some(({ loadBalancer }) => loadBalancer) ? { alb: statuses.at(-1), albs: statuses } : {};
}
