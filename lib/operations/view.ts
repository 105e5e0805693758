/** Read-only views. They plan a step and show it, with AWS's last answers, so they also work on a Rollout that another controller runs. */

import pMap from 'p-map';
import { ApiError, type Query } from '../cluster/cluster.ts';
import type { Rollout } from '../core/api/rollout.ts';
import type { Grant } from '../core/gates/approvers.ts';
import { INSTANCE_LABEL } from '../core/kube/keys.ts';
import { KINDS } from '../core/kube/kube.ts';
import { Refusal } from '../core/kube/refusal.ts';
import type { RolloutView } from '../core/model/view.ts';
import type { Plan } from '../core/plans/plan.ts';
import { awaitsApprover, wouldHelp } from '../core/release/approving.ts';
import { approvalOffersIn } from '../core/view/offers.ts';
import { summaryIn, viewIn } from '../core/view/view.ts';
import { withShownAlarms } from '../reconcile/alarms/asking.ts';
import { recalledPlan } from '../reconcile/alb/questions.ts';
import type { Context } from '../reconcile/context.ts';
import { paged } from '../reconcile/paged.ts';
import { observe } from '../reconcile/step/observe.ts';
import { queriesOf } from '../reconcile/subjects.ts';
import { pagedFleet, withUpstreams } from '../reconcile/waves/upstreams.ts';
import type { Identify } from './identity.ts';
import { rolloutsOf } from './instance.ts';

export interface Named {
  namespace: string;
  name: string;
}

const AT_ONCE = 16;
/** Up to this many namespaces are listed one by one, which leaves out the pods of all the others. */
const FEW_NAMESPACES = 5;
/** Each page of a longer list would fetch all of the cluster's pods anew. */
const FEW_NAMESPACES_IN_A_PART = 25;

export function notFound({ cluster, instanceId }: Context, { namespace, name }: Named): Refusal {
  const ours = instanceId
    ? `with the label ${INSTANCE_LABEL}=${instanceId}`
    : `without the label ${INSTANCE_LABEL}`;
  return new Refusal(404, `cluster "${cluster.name}" has no Rollout ${namespace}/${name} ${ours}`);
}

/** The next step, not taken. With `commanded`, all is read even of a Rollout at rest. */
export async function planOf(context: Context, rollout: Rollout, commanded?: boolean): Promise<Plan> {
  const snapshot = await observe(context, rollout, { unread: new Map(), countedAt: 0, commanded });
  const shown = await withUpstreams(context, await withShownAlarms(context, snapshot));
  return recalledPlan(shown, context.cluster.serverTime());
}

/** Whichever controller has it. */
export async function readRollout(context: Context, named: Named): Promise<Rollout> {
  const { namespace, name } = named;
  const rollout = await context.cluster.get<Rollout>({ ...KINDS.rollout, namespace, name });
  if (!rollout)
    throw new Refusal(404, `cluster "${context.cluster.name}" has no Rollout ${namespace}/${name}`);
  return rollout;
}

/** `identify` is called only if an approver could help. A view does without a caller who cannot be identified. */
export async function viewOf(context: Context, named: Named, identify?: Identify): Promise<RolloutView> {
  const plan = await planOf(context, await readRollout(context, named));
  const { facts, state } = plan;
  const view = viewIn(plan);
  if (!state || !awaitsApprover({ facts, state })) return view;
  const caller = await identify?.().catch(() => undefined);
  const may = (grant: Grant): boolean => caller !== undefined && wouldHelp({ facts, state }, caller, grant);
  return {
    ...view,
    offers: [...(view.offers ?? []), ...(caller ? approvalOffersIn({ facts, state }, caller) : [])],
    caller: caller && {
      name: caller.name,
      mayApprove: may('approval'),
      mayOverride: may('override'),
      maySkipWaves: may('skip'),
    },
  };
}

async function summariesOf(
  context: Context,
  rollouts: Rollout[],
  fewNamespaces: number,
): Promise<RolloutView[]> {
  const wide = new Set(rollouts.map(({ metadata }) => metadata.namespace)).size > fewNamespaces;
  const cluster = paged(context.cluster, wide);
  const reading = { ...context, cluster, fleet: pagedFleet(context, cluster, wide) };
  return pMap(rollouts, async (rollout) => summaryIn(await planOf(reading, rollout)), {
    concurrency: AT_ONCE,
  });
}

/** Those of this instance, in one namespace or in all. It costs requests by the page, however many there are. */
export async function viewsOf(context: Context, namespace?: string): Promise<RolloutView[]> {
  return summariesOf(context, await rolloutsOf(context, namespace), FEW_NAMESPACES);
}

export interface ViewPage {
  rollouts: RolloutView[];
  continue?: string;
}

/** One page of them. Its token is the API server's own. */
export async function viewPageOf(
  context: Context,
  { namespace, ...place }: Pick<Query, 'namespace' | 'limit' | 'continue'>,
): Promise<ViewPage> {
  const query = { ...queriesOf(context.instanceId, namespace).rollouts, ...place };
  const pages = context.cluster.pages<Rollout>(query)[Symbol.asyncIterator]();
  const first = await pages.next().catch((cause) => {
    if (!place.continue || !(cause instanceof ApiError) || ![400, 410].includes(cause.status)) throw cause;
    throw new Refusal(400, '"continue" has expired, or is not from this list; start again without it', {
      cause,
    });
  });
  if (first.done) return { rollouts: [] };
  const { items, continue: next } = first.value;
  const few = place.continue || next ? FEW_NAMESPACES_IN_A_PART : FEW_NAMESPACES;
  return { rollouts: await summariesOf(context, items, few), continue: next };
}
