import { ApiError, type Cluster } from '../cluster/cluster.ts';
import type { Rollout } from '../core/api/rollout.ts';
import { INSTANCE_LABEL } from '../core/kube/keys.ts';
import { type Instant, instantOf, KINDS, type KubeObject } from '../core/kube/kube.ts';
import { Refusal } from '../core/kube/refusal.ts';
import { ownProjectionIn, WRITE_REFUSED } from '../core/model/projection.ts';
import { storedIn } from '../core/model/state.ts';
import type { Context } from './context.ts';
import { intercept } from './intercept.ts';
import { ownerOf } from './subjects.ts';

/** An Argo controller with an instance id adds that to the name, and leaves unlabelled Rollouts alone. */
const ARGO_LEASE = 'argo-rollouts-controller-lock';

interface Lease extends KubeObject {
  spec?: { holderIdentity?: string; renewTime?: string; leaseDurationSeconds?: number };
}

type Access = Pick<Context, 'cluster' | 'instanceId' | 'log'>;

/** Someone with rights in one namespace alone must still be able to abort their release. */
const isForbidden = (error: unknown): boolean => error instanceof ApiError && error.status === 403;
const FORBIDDEN = 'cannot tell whether Argo Rollouts is running: not allowed to list leases';

/** Whether a doubt holds back writes. */
export const binds = (doubt: ApiError | undefined): doubt is ApiError =>
  doubt !== undefined && !isForbidden(doubt);

/**
 * With no instance id, Sluice and a running Argo would both drive every Rollout, and fight over its traffic. Rejects if
 * Argo is running, and resolves to why that cannot be told, if it cannot.
 */
export async function doubtOf({ cluster, instanceId, log }: Access): Promise<ApiError | undefined> {
  if (instanceId) return undefined;
  const live = await readLease(cluster).catch((error) =>
    error instanceof ApiError ? error : Promise.reject(error),
  );
  if (isForbidden(live)) log.warn(FORBIDDEN);
  if (!live || live instanceof ApiError) return live;
  throw new Refusal(
    409,
    `Argo Rollouts is running on cluster "${cluster.name}" (its lease ${live.metadata.namespace}/${ARGO_LEASE} is ` +
      'live), and two controllers would fight over each Rollout. Stop Argo, or give Sluice an instance id ' +
      `(SLUICE_INSTANCE_ID or --instance-id) and move Rollouts to it with "sluice adopt", which sets their label ${INSTANCE_LABEL}`,
  );
}

export async function refuseBesideArgo(context: Access): Promise<void> {
  const doubt = await doubtOf(context);
  if (binds(doubt)) throw doubt;
}

/** Only Sluice writes its state, and the status that outlives a state which has been lost. */
const isClaimed = (rollout: Rollout): boolean =>
  storedIn(rollout).state !== undefined || ownProjectionIn(rollout.status) !== undefined;

/** A run or an Experiment is whose its Rollout is. A run may be an Experiment's, so that is at most two reads away. */
async function isOurs(cluster: Cluster, object: KubeObject | undefined, reads = 2): Promise<boolean> {
  if (object?.kind === 'Rollout') return isClaimed(object as Rollout);
  const owner = reads > 0 && object && ownerOf(object);
  return owner ? isOurs(cluster, await cluster.get({ ...KINDS.rollout, ...owner }), reads - 1) : false;
}

/**
 * In doubt, a step writes only for a release that is Sluice's already. So its analyses and an abort go on (law 8).
 * A Rollout that no controller has answered gets a status, to say why nothing else happens.
 */
export function guardedBy(context: Context, doubt: Promise<ApiError | undefined>): Context {
  let ours = false;
  let subject: KubeObject | undefined;
  function read(object: KubeObject): void {
    if (object.kind === 'Rollout') ours ||= isClaimed(object as Rollout);
    if (object.kind === 'Rollout' || (!subject && ['AnalysisRun', 'Experiment'].includes(object.kind)))
      subject = object;
  }
  async function permit(subresource?: string): Promise<void> {
    const error = await doubt;
    if (!binds(error)) return;
    ours ||= await isOurs(context.cluster, subject);
    const telling = subresource === 'status' && !(subject as Rollout | undefined)?.status?.observedGeneration;
    if (!ours && !telling) throw new Refusal(502, error.message, { cause: error });
  }
  return { ...context, doubt, cluster: intercept(context.cluster, { permit, read }) };
}

/**
 * For `observe`. A check that fails is thrown, as any read is, if it keeps the Rollout from becoming Sluice's. Otherwise
 * the step goes on, and is given the server's words. It asks anew: two ticks whose checks disagreed would each rewrite
 * the other's status for as long as they overlap.
 */
export async function readClaim(
  { cluster, instanceId, doubt }: Context,
  rollout: Rollout,
  aborting = false,
): Promise<string[]> {
  const claimed = isClaimed(rollout);
  if (instanceId || (claimed && !aborting && !storedIn(rollout).state?.abort)) return [];
  const told = rollout.status?.conditions?.some(
    ({ type, message }) => type === WRITE_REFUSED && message?.includes(' list Lease '),
  );
  // That Argo is running is for a write to find.
  if (!told && !(await doubt?.catch(() => undefined))) return [];
  return readLease(cluster).then(
    () => [],
    (error) =>
      error instanceof ApiError && (claimed || isForbidden(error)) ? [error.message] : Promise.reject(error),
  );
}

/** Starts the check at once. Reads go ahead beside it, so it adds no round trip; writes wait for its verdict. */
export function guardedFromArgo(context: Context): Context {
  if (context.instanceId) return context;
  const doubt = doubtOf(context);
  // An invocation that writes nothing never looks at the verdict.
  doubt.catch(() => undefined);
  return guardedBy(context, doubt);
}

async function readLease(cluster: Cluster, argoId?: string): Promise<Lease | undefined> {
  const leases = await cluster.list<Lease>({
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    fieldSelector: `metadata.name=${argoId ? `${ARGO_LEASE}-${argoId}` : ARGO_LEASE}`,
  });
  return leases.find((lease) => isLive(lease, cluster.serverTime()));
}

/** The lease of the Argo that has this instance id, or none, if it is running. */
export const liveArgoLease = ({ cluster, log }: Access, argoId?: string): Promise<Lease | undefined> =>
  readLease(cluster, argoId).catch((error) => {
    if (!isForbidden(error)) throw error;
    log.warn(FORBIDDEN);
    return undefined;
  });

/** For what can do without the answer: undefined, and no warning, if it cannot be told. */
export const knownArgoLease = ({ cluster }: Access, argoId?: string): Promise<Lease | undefined> =>
  readLease(cluster, argoId).catch(() => undefined);

function isLive({ spec = {} }: Lease, now: Instant): boolean {
  const renewedAt = instantOf(spec.renewTime);
  if (!spec.holderIdentity || renewedAt === undefined) return false;
  return now < renewedAt + (spec.leaseDurationSeconds ?? 0) * 1000;
}
