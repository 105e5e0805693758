import { ApiError, type Cluster } from '../../cluster/cluster.ts';
import type { Rollout } from '../../core/api/rollout.ts';
import type { Kind, KubeObject } from '../../core/kube/kube.ts';
import { isSettled, storedIn } from '../../core/model/state.ts';
import { attentionOf } from '../../core/rest.ts';
import type { Binding, Leads } from '../../core/routers/alb/balancers.ts';
import type { Ingress } from '../../core/routers/ingress.ts';
import { BINDING_KINDS, ROUTE_KINDS } from '../../core/routers/kinds.ts';

/** No release is under way or asked for, so no selector is about to move. */
export function isAtRest(rollout: Rollout, workload: KubeObject | undefined): boolean {
  const { state } = storedIn(rollout);
  const seen =
    !workload || rollout.status?.workloadObservedGeneration === String(workload.metadata.generation ?? 0);
  // A change to a tracked ConfigMap asks for a release, and leaves no mark on the Rollout.
  if (state?.config) return false;
  const over = state !== undefined && (isSettled(state) || state.abort !== undefined);
  return over && seen && attentionOf(rollout).kind === 'resting';
}

/** A kind that the caller may not list is passed over, since the others usually tell of the same balancer. */
export async function readLeads(cluster: Cluster, namespace: string): Promise<Leads> {
  let denied: string | undefined;
  const listed = <T extends KubeObject>(kind: Kind): Promise<T[]> =>
    cluster.list<T>({ ...kind, namespace }).catch((error) => {
      if (!(error instanceof ApiError && error.status === 403)) throw error;
      if (BINDING_KINDS.includes(kind)) denied ??= error.message;
      return [];
    });
  const [ingresses, ...bindings] = await Promise.all([
    listed<Ingress>(ROUTE_KINDS.ingress),
    ...BINDING_KINDS.map((kind) => listed<Binding>(kind)),
  ]);
  return { ingresses, bindings: bindings.flat(), denied };
}
