/** Read-only views. They plan a step and show it, with AWS's last answers, so they also work on a Rollout that another controller runs. */

import pMap from 'p-map';
import type { Rollout } from '../core/api/rollout.ts';
import { INSTANCE_LABEL } from '../core/kube/keys.ts';
import { KINDS } from '../core/kube/kube.ts';
import { Refusal } from '../core/kube/refusal.ts';
import type { RolloutView } from '../core/model/view.ts';
import { viewIn } from '../core/view/view.ts';
import { withShownAlarms } from '../reconcile/alarms/asking.ts';
import { recalledPlan } from '../reconcile/alb/questions.ts';
import type { Context } from '../reconcile/context.ts';
import { observe } from '../reconcile/step/observe.ts';
import { rolloutsOf } from './instance.ts';

export interface Named {
  namespace: string;
  name: string;
}

const AT_ONCE = 16;

export function notFound({ cluster, instanceId }: Context, { namespace, name }: Named): Refusal {
  const ours = instanceId
    ? `with the label ${INSTANCE_LABEL}=${instanceId}`
    : `without the label ${INSTANCE_LABEL}`;
  return new Refusal(404, `cluster "${cluster.name}" has no Rollout ${namespace}/${name} ${ours}`);
}

async function viewFrom(context: Context, rollout: Rollout): Promise<RolloutView> {
  const snapshot = await withShownAlarms(context, await observe(context, rollout));
  return viewIn(recalledPlan(snapshot, context.cluster.serverTime()));
}

/** Whichever controller has it. */
export async function readRollout(context: Context, named: Named): Promise<Rollout> {
  const { namespace, name } = named;
  const rollout = await context.cluster.get<Rollout>({ ...KINDS.rollout, namespace, name });
  if (!rollout)
    throw new Refusal(404, `cluster "${context.cluster.name}" has no Rollout ${namespace}/${name}`);
  return rollout;
}

export async function viewOf(context: Context, named: Named): Promise<RolloutView> {
  return viewFrom(context, await readRollout(context, named));
}

/** Those of this instance, in one namespace or in all. */
export async function viewsOf(context: Context, namespace?: string): Promise<RolloutView[]> {
  const rollouts = await rolloutsOf(context, namespace);
  return pMap(rollouts, (rollout) => viewFrom(context, rollout), { concurrency: AT_ONCE });
}
