import { ApiError } from '../cluster/cluster.ts';
import { messageOf } from '../cluster/failures.ts';
import { isGranted } from '../cluster/rights.ts';
import type { ReleaseApproval } from '../core/api/policy.ts';
import type { Release } from '../core/gates/approvers.ts';
import { refOf } from '../core/kube/kube.ts';
import { Refusal } from '../core/kube/refusal.ts';
import type { RolloutView } from '../core/model/view.ts';
import { type Approving, approvalFor, type Caller, isNeeded, isSameWord } from '../core/release/approving.ts';
import { refusalOf } from '../core/release/commands.ts';
import { guardedFromArgo } from '../reconcile/argo-guard.ts';
import type { Context, Outcome, Subject } from '../reconcile/context.ts';
import { reconcile } from '../reconcile/step/reconcile.ts';
import { Stepper } from '../reconcile/step/stepper.ts';
import { type Named, notFound, planOf, viewOf } from './view.ts';

async function releaseOf(context: Context, subject: Subject, until: number): Promise<Release> {
  const rollout = await new Stepper(context, subject, until).read();
  if (!rollout) throw notFound(context, subject);
  const { facts, state, waitingFor } = await planOf(context, rollout, true);
  // Without its ReplicaSets, the revision and its author may be those of an earlier template.
  const failure =
    facts.unread.get('replicaSets') ??
    facts.unread.get('workload') ??
    facts.unread.get('config') ??
    facts.policies?.failure ??
    facts.approvals?.failure;
  if (failure) throw new Refusal(502, `what is to be approved cannot be read: ${failure}`);
  if (!state) throw refusalOf(facts, `cannot be approved: ${waitingFor[0]?.message ?? 'it has no release'}`);
  return { facts, state };
}

async function keep({ cluster, guest }: Context, approval: ReleaseApproval): Promise<void> {
  try {
    await cluster.create(approval);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (guest && error.status === 403) {
      const remedy =
        'have an operator bind you to the ClusterRole sluice-approver, or approve through the API';
      const detail = `cluster "${cluster.name}" does not let ${approval.spec.approver} store an approval; ${remedy}`;
      throw new Refusal(403, detail, { cause: error });
    }
    if (!error.conflict) throw error;
    // Usually a twin of this request won. But any approver can work out the name, and take it.
    const found = await cluster.get<ReleaseApproval>(refOf(approval));
    if (found?.spec && isSameWord(found, approval)) return;
    const remedy = 'have an operator delete it, and approve again';
    throw new Refusal(409, `ReleaseApproval ${approval.metadata.name} says something else; ${remedy}`);
  }
}

/** An approver who may not write the Rollout leaves the step to the functions. */
async function stepIfAllowed(
  context: Context,
  subject: Subject,
  until: number,
): Promise<Outcome | undefined> {
  const { namespace, name } = subject;
  const right = { verb: 'update', group: 'argoproj.io', resource: 'rollouts', namespace, name };
  if (context.guest && (await isGranted(context.cluster, right)) === false) return undefined;
  return reconcile(guardedFromArgo(context), subject, { until });
}

/** Keeps a person's approval or override, at most once, and steps the release. */
export async function approve(
  context: Context,
  named: Named,
  caller: Caller,
  asked: Approving,
  { until }: { until: number },
): Promise<{ outcome?: Outcome; view: RolloutView }> {
  if (asked.override && asked.skipWaves)
    throw new Refusal(400, 'to override a freeze and to skip waves are two decisions; send each by itself');
  if ((asked.override || asked.skipWaves) && !asked.reason?.trim())
    throw new Refusal(400, 'an override needs a reason; say why this revision cannot wait');
  const subject: Subject = { kind: 'Rollout', namespace: named.namespace, name: named.name };
  const release = await releaseOf(context, subject, until);
  const approval = approvalFor(release, caller.name, asked);
  if (isNeeded(release, caller, approval)) await keep(context, approval);
  const outcome = await stepIfAllowed(context, subject, until).catch((error) => {
    context.log.warn(`the approval stands, but the step after it failed: ${messageOf(error)}`, {
      ...subject,
    });
    return undefined;
  });
  return { outcome, view: await viewOf(context, named) };
}
