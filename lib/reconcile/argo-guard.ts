import { ApiError } from '../cluster/cluster.ts';
import { INSTANCE_LABEL } from '../core/kube/keys.ts';
import { type Instant, instantOf, type KubeObject } from '../core/kube/kube.ts';
import { Refusal } from '../core/kube/refusal.ts';
import { storedIn } from '../core/model/state.ts';
import type { Context } from './context.ts';
import { intercept } from './intercept.ts';

/** An Argo controller with an instance id adds that to the name, and leaves unlabelled Rollouts alone. */
const ARGO_LEASE = 'argo-rollouts-controller-lock';

interface Lease extends KubeObject {
  spec?: { holderIdentity?: string; renewTime?: string; leaseDurationSeconds?: number };
}

type Access = Pick<Context, 'cluster' | 'instanceId' | 'log'>;

/** With no instance id, Sluice and a running Argo would both drive every Rollout, and fight over its traffic. */
export async function refuseBesideArgo(context: Access): Promise<void> {
  if (context.instanceId) return;
  const { cluster } = context;
  const live = await liveArgoLease(context);
  if (!live) return;
  throw new Refusal(
    409,
    `Argo Rollouts is running on cluster "${cluster.name}" (its lease ${live.metadata.namespace}/${ARGO_LEASE} is ` +
      'live), and two controllers would fight over each Rollout. Stop Argo, or give Sluice an instance id ' +
      `(SLUICE_INSTANCE_ID or --instance-id) and move Rollouts to it with "sluice adopt", which sets their label ${INSTANCE_LABEL}`,
  );
}

/** Resolves to why it cannot be told whether Argo is running, if it cannot. Rejects if it is. */
export const doubtOf = (context: Access): Promise<ApiError | undefined> =>
  refuseBesideArgo(context).then(
    () => undefined,
    (error) => (error instanceof ApiError ? error : Promise.reject(error)),
  );

/** In doubt, a step writes only for a Rollout that already has Sluice's state. So an abort goes on (law 8). */
export function guardedBy(context: Context, doubt: Promise<ApiError | undefined>): Context {
  let ours = false;
  function read(object: KubeObject): void {
    ours ||= object.kind === 'Rollout' && storedIn(object).state !== undefined;
  }
  async function permit(): Promise<void> {
    const error = await doubt;
    if (error && !ours) throw new Refusal(502, error.message, { cause: error });
  }
  return { ...context, cluster: intercept(context.cluster, { permit, read }) };
}

/** Starts the check at once. Reads go ahead beside it, so it adds no round trip; writes wait for its verdict. */
export function guardedFromArgo(context: Context): Context {
  if (context.instanceId) return context;
  const doubt = doubtOf(context);
  // An invocation that writes nothing never looks at the verdict.
  doubt.catch(() => undefined);
  return guardedBy(context, doubt);
}

/** The lease of the Argo that has this instance id, or none, if it is running. */
export async function liveArgoLease({ cluster, log }: Access, argoId?: string): Promise<Lease | undefined> {
  try {
    const leases = await cluster.list<Lease>({
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      fieldSelector: `metadata.name=${argoId ? `${ARGO_LEASE}-${argoId}` : ARGO_LEASE}`,
    });
    return leases.find((lease) => isLive(lease, cluster.serverTime()));
  } catch (error) {
    // Someone with rights in one namespace alone must still be able to abort their release.
    if (!(error instanceof ApiError) || error.status !== 403) throw error;
    log.warn('cannot tell whether Argo Rollouts is running: not allowed to list leases');
    return undefined;
  }
}

/** For what can do without the answer: undefined, and no warning, if it cannot be told. */
export const knownArgoLease = (access: Access, argoId?: string): Promise<Lease | undefined> =>
  liveArgoLease({ ...access, log: { ...access.log, warn: (): void => {} } }, argoId).catch(() => undefined);

function isLive({ spec = {} }: Lease, now: Instant): boolean {
  const renewedAt = instantOf(spec.renewTime);
  if (!spec.holderIdentity || renewedAt === undefined) return false;
  return now < renewedAt + (spec.leaseDurationSeconds ?? 0) * 1000;
}
