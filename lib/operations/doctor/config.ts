import { pluralOf } from '../../cluster/paths.ts';
import { isGranted } from '../../cluster/rights.ts';
import type { Rollout } from '../../core/api/rollout.ts';
import type { ObjectRef } from '../../core/kube/kube.ts';
import { configRefOf, tracksConfig } from '../../core/model/config.ts';
import { configGrantOf, trackedBy } from '../../core/snapshot/config.ts';
import { resolvedSpecOf, workloadOf } from '../../core/snapshot/spec.ts';
import type { Context } from '../../reconcile/context.ts';
import { queriesOf } from '../../reconcile/subjects.ts';
import { COPY_VERBS, RBAC_GROUP } from '../rbac.ts';
import { listText, type Result } from './diagnosis.ts';

/** The functions' group if the caller may ask about it, for a person's own rights usually exceed theirs. */
async function mayCopy({ cluster, guest }: Context, { kind, namespace }: ObjectRef): Promise<boolean> {
  const answers = COPY_VERBS.map((verb) => {
    const right = { verb, resource: pluralOf(kind), namespace };
    const own = (): Promise<boolean | undefined> => isGranted(cluster, right);
    return guest ? isGranted(cluster, right, RBAC_GROUP).catch(own) : own();
  });
  return !(await Promise.all(answers)).includes(false);
}

/** Whether Sluice may copy what the namespace's Rollouts track. Nothing, if none of them tracks anything. */
export async function trackingOf(context: Context, namespace: string): Promise<Result[]> {
  const { cluster, instanceId } = context;
  const rollouts = await cluster.list<Rollout>(queriesOf(instanceId, namespace).rollouts);
  const kinds = new Map<string, { ref: ObjectRef; users: Set<string> }>();
  for (const rollout of rollouts.filter(tracksConfig)) {
    const workload = workloadOf(rollout);
    const resolved = resolvedSpecOf(rollout, workload && (await cluster.get(workload)));
    for (const { id } of trackedBy(resolved, rollout)) {
      const ref = configRefOf(id, namespace);
      const entry = kinds.get(ref.kind) ?? { ref, users: new Set() };
      kinds.set(ref.kind, entry);
      entry.users.add(rollout.metadata.name);
    }
  }
  return Promise.all(
    [...kinds.values()].map(async ({ ref, users }): Promise<Result> => {
      const what = `copy the ${ref.kind}s of ${listText([...users])}`;
      return (await mayCopy(context, ref))
        ? { state: 'ok', message: `Sluice may ${what}` }
        : { state: 'failed', message: `Sluice may not ${what}`, remedy: configGrantOf(ref) };
    }),
  );
}
