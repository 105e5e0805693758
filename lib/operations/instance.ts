/** A person need not know Sluice's instance id: a Rollout that Sluice has bears it. */
import { ApiError } from '../cluster/cluster.ts';
import type { Rollout } from '../core/api/rollout.ts';
import { instanceOf } from '../core/handover/writes.ts';
import { KINDS } from '../core/kube/kube.ts';
import { ownProjectionIn } from '../core/model/projection.ts';
import { storedIn } from '../core/model/state.ts';
import { knownArgoLease } from '../reconcile/argo-guard.ts';
import type { Context } from '../reconcile/context.ts';
import { queriesOf } from '../reconcile/subjects.ts';

const isSluices = (rollout: Rollout): boolean =>
  storedIn(rollout).state !== undefined && ownProjectionIn(rollout.status) !== undefined;

const idsOf = (rollouts: readonly Rollout[]): Set<string | undefined> =>
  new Set(rollouts.filter(isSluices).map(instanceOf));

/** Only a guest takes an id. An installation with none that did would step another's Rollouts. */
const isSettled = ({ guest, instanceId }: Context): boolean => !guest || Boolean(instanceId);

/** A Rollout that was given back to Argo by its label alone still has Sluice's state. */
async function asOwnerOf(context: Context, rollouts: readonly Rollout[]): Promise<Context> {
  const [instanceId, ...others] = idsOf(rollouts);
  if (!instanceId || others.length > 0) return context;
  return (await knownArgoLease(context, instanceId)) ? context : { ...context, instanceId };
}

/** The context with the id of the Sluice that has a Rollout. */
export async function contextFor(
  context: Context,
  named: { namespace: string; name: string },
): Promise<Context> {
  if (isSettled(context)) return context;
  const { namespace, name } = named;
  const rollout = await context.cluster.get<Rollout>({ ...KINDS.rollout, namespace, name });
  return asOwnerOf(context, rollout ? [rollout] : []);
}

/** The context with the id of the one Sluice that has Rollouts in a namespace. */
export async function contextIn(context: Context, namespace?: string): Promise<Context> {
  if (isSettled(context)) return context;
  // What the caller came for will fail too, in better words, or does not need the list.
  const rollouts = await context.cluster
    .list<Rollout>({ ...KINDS.rollout, namespace })
    .catch((error) => (error instanceof ApiError ? [] : Promise.reject(error)));
  return asOwnerOf(context, rollouts);
}

/** Those of this instance. For a guest with no id, those of any Sluice too. */
export async function rolloutsOf(context: Context, namespace?: string): Promise<Rollout[]> {
  const { cluster, instanceId } = context;
  if (isSettled(context)) return cluster.list<Rollout>(queriesOf(instanceId, namespace).rollouts);
  const rollouts = await cluster.list<Rollout>({ ...KINDS.rollout, namespace });
  const ids = idsOf(rollouts).add(undefined);
  return rollouts.filter((rollout) => ids.has(instanceOf(rollout)));
}
