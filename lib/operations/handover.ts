/** Moves a Rollout between Argo's controller and Sluice. A move that was cut short is finished by asking again. */

import pMap from 'p-map';
import type { Rollout } from '../core/api/rollout.ts';
import { labelCautions, pluginCautions, takeoverCautions } from '../core/handover/cautions.ts';
import { adoptionObstacles, releaseObstacles, renamedIn } from '../core/handover/obstacles.ts';
import {
  adoptionWrites,
  arrivalWrites,
  instanceOf,
  type Mover,
  releaseWrites,
  shielding,
  signed,
  tidyingWrites,
} from '../core/handover/writes.ts';
import { STATE } from '../core/kube/keys.ts';
import { KINDS, type KubeObject } from '../core/kube/kube.ts';
import { Refusal } from '../core/kube/refusal.ts';
import type { Write } from '../core/kube/write.ts';
import { shownRecordIn } from '../core/model/record.ts';
import type { RolloutView } from '../core/model/view.ts';
import { plan } from '../core/plan.ts';
import type { Plan } from '../core/plans/plan.ts';
import { knownArgoLease, liveArgoLease, refuseBesideArgo } from '../reconcile/argo-guard.ts';
import type { Context } from '../reconcile/context.ts';
import { applyWrites, isConflict } from '../reconcile/step/apply.ts';
import { lacksIn } from '../reconcile/step/lacks.ts';
import { observe } from '../reconcile/step/observe.ts';
import { reconcile } from '../reconcile/step/reconcile.ts';
import { RBAC_GROUP } from './rbac.ts';
import { type Named, readRollout } from './view.ts';

export interface Handover extends Named {
  /** `movable` is a dry run's answer, and `there` means that it had moved already. */
  outcome: 'moved' | 'movable' | 'there' | 'refused';
  obstacles: string[];
  cautions: string[];
  /** The grants and Secrets that its next release will wait for. They do not stop the move. */
  needs: string[];
  /** It comes off a Rollout that is handed back, so this is the last that is seen of it. */
  record?: RolloutView['record'];
}

export interface HandoverOptions extends Mover {
  dryRun?: boolean;
}

const ATTEMPTS = 10;
const AT_ONCE = 16;
const STEP_MS = 20_000;
/** Long enough for a write that Argo planned from its cache to land. */
const ECHO_MS = 2000;

async function planOf(context: Context, rollout: Rollout): Promise<Plan> {
  const snapshot = await observe({ ...context, verify: undefined, guest: undefined }, rollout);
  const [unread] = snapshot.unread.values();
  if (unread) throw new Refusal(502, unread);
  return plan(snapshot, context.cluster.serverTime());
}

function handoverOf(
  { metadata: { namespace = '', name } }: Rollout,
  outcome: Handover['outcome'],
  obstacles: string[] = [],
  cautions: string[] = [],
): Handover {
  return {
    namespace,
    name,
    outcome: obstacles.length > 0 ? 'refused' : outcome,
    obstacles,
    cautions,
    needs: [],
  };
}

/** False if something changed since it was read. */
async function wrote(context: Context, writes: readonly Write[]): Promise<boolean> {
  const {
    failed: [failure],
  } = await applyWrites(context, writes);
  if (failure && !isConflict(failure.error)) throw failure.error;
  return !failure;
}

/** Plans afresh until `attempt` has an answer. */
async function persisting<T>(
  context: Context,
  named: Named,
  attempt: (plan: Plan) => Promise<T | undefined>,
): Promise<T> {
  for (let count = 0; count < ATTEMPTS; count++) {
    const answer = await attempt(await planOf(context, await readRollout(context, named)));
    if (answer !== undefined) return answer;
  }
  throw new Refusal(503, `${named.namespace}/${named.name} kept changing; run the command again to finish`);
}

/** By the rights of the functions' group, which the person who asks usually exceeds. */
async function withNeeds(
  context: Context,
  handover: Handover,
  { facts }: Plan,
  argo?: KubeObject,
): Promise<Handover> {
  const found = await lacksIn(context, facts, { group: RBAC_GROUP, sharedFrom: argo?.metadata.namespace });
  return { ...handover, needs: found ?? [] };
}

function adoptionOf({ instanceId }: Context, planned: Plan): Handover {
  const { rollout } = planned.facts;
  const labelled = instanceOf(rollout) === (instanceId || undefined);
  if (labelled && rollout.metadata.annotations?.[STATE]) return handoverOf(rollout, 'there');
  const cautions = labelled ? [] : labelCautions(rollout, instanceId);
  return handoverOf(rollout, 'movable', adoptionObstacles(planned), cautions);
}

/** Whether each Rollout of a namespace, or of the cluster, could be adopted. It writes nothing. */
export async function adoptable(context: Context, namespace?: string): Promise<Handover[]> {
  const rollouts = await context.cluster.list<Rollout>({ ...KINDS.rollout, namespace });
  const argo = await knownArgoLease(context);
  async function answer(rollout: Rollout): Promise<Handover> {
    // One that cannot be read must not hide the rest.
    return planOf(context, rollout)
      .then((planned) => withNeeds(context, adoptionOf(context, planned), planned, argo))
      .catch((error: Error) => handoverOf(rollout, 'refused', [error.message]));
  }
  return pMap(rollouts, answer, { concurrency: AT_ONCE });
}

export async function adopt(
  context: Context,
  named: Named,
  { dryRun, ...by }: HandoverOptions = {},
): Promise<Handover> {
  const instanceId = context.instanceId || undefined;
  if (!dryRun) await refuseBesideArgo(context);
  const argo = await knownArgoLease(context);
  const handover = await persisting(context, named, async (planned) => {
    const found = await withNeeds(context, adoptionOf(context, planned), planned, argo);
    if (dryRun || found.outcome === 'refused') return found;
    if (!(await wrote(context, adoptionWrites(planned, instanceId, by)))) return undefined;
    return found.outcome === 'there' ? found : { ...found, outcome: 'moved' as const };
  });
  if (dryRun) return handover;
  if (handover.outcome === 'moved')
    await reconcile(context, { kind: 'Rollout', ...named }, { until: context.clock.now() + STEP_MS });
  // The shield goes only when Argo has had time to put its entry back, and has not.
  let waited = false;
  return persisting(context, named, async (planned) => {
    const due = handover.outcome === 'refused' ? [] : arrivalWrites(planned);
    const unshielding = shielding(planned.facts, false);
    if (due.length === 0 && (waited || unshielding.length === 0))
      return (await wrote(context, unshielding)) ? handover : undefined;
    waited = await wrote(context, due);
    if (unshielding.length > 0) await context.clock.sleep(ECHO_MS);
    return undefined;
  });
}

/** `argoId` is the instance id of the Argo that is to have it, if that has one. */
export async function release(
  context: Context,
  named: Named,
  { dryRun, argoId, ...by }: HandoverOptions & { argoId?: string } = {},
): Promise<Handover> {
  const running = (await liveArgoLease(context, argoId)) !== undefined;
  // With no ids at all, it is Argo's lease and not a label that says who has a Rollout.
  const kept = (context.instanceId || undefined) === argoId && (argoId !== undefined || !running);
  if (kept && (argoId || !dryRun)) {
    throw new Refusal(
      409,
      argoId
        ? `"${argoId}" is Sluice's own instance id; give --to the id of Argo's controller`
        : "with no instance id, Sluice would take the Rollout straight back; give Sluice's id with --instance-id, " +
            "or Argo's with --to, or check it with --dry-run and start Argo first, which stops Sluice",
    );
  }
  const absent = running
    ? []
    : ['no live lease shows that Argo is running; until it is, nothing controls the Rollout'];
  const handover = await persisting(context, named, async (planned) => {
    const { rollout } = planned.facts;
    const owner = instanceOf(rollout);
    if (owner === argoId && !kept) return handoverOf(rollout, 'there');
    const obstacles =
      owner === (context.instanceId || undefined)
        ? releaseObstacles(planned)
        : [
            `its instance id is ${owner ? `"${owner}"` : 'unset'}, which is not Sluice's; check --instance-id`,
          ];
    const cautions = [
      ...absent,
      ...labelCautions(rollout, argoId),
      ...pluginCautions(rollout),
      ...(kept ? takeoverCautions(renamedIn(planned)) : []),
    ];
    if (dryRun || obstacles.length > 0) return handoverOf(rollout, 'movable', obstacles, cautions);
    return (await wrote(context, releaseWrites(planned, argoId)))
      ? {
          ...handoverOf(rollout, 'moved', [], cautions),
          record: shownRecordIn(signed(planned, 'release', by)),
        }
      : undefined;
  });
  if (dryRun || handover.outcome === 'refused') return handover;
  return persisting(context, named, async ({ facts }) => {
    // If it has been adopted again meanwhile, the marks are in use.
    const writes = instanceOf(facts.rollout) === argoId ? tidyingWrites(facts) : [];
    if (writes.length === 0) return handover;
    if (await wrote(context, writes)) await context.clock.sleep(ECHO_MS);
    return undefined;
  });
}
