import * as z from 'zod';

/**
 * A load balancer that follows a Service with pod targets. It drops a pod the moment the Service does, and sends a new
 * one nothing until that has passed its health checks.
 */
export const balancer = z.object({
  /** How long a ready pod that the Service selects may take to become a healthy target. */
  warmSeconds: z.int().min(0),
  /** Requests reach it other than through a split or match of this Rollout's, so it never has none. */
  direct: z.boolean(),
  /** The names of its TargetGroupBindings, with which its pods' readiness gates end. */
  bindings: z.array(z.string()),
  /** ELB is asked about every one of its target groups, so `warmSeconds` need not be waited out. */
  verified: z.boolean(),
});

export type Balancer = z.infer<typeof balancer>;

/** How long a pod may wait at its readiness gate before it is taken to be failing the health check. */
export const gateSecondsOf = (followed: Balancer | undefined): number => 2 * (followed?.warmSeconds ?? 0);
