import * as z from 'zod';
import { ApiError } from '../cluster/cluster.ts';
import type { Rollout } from '../core/api/rollout.ts';
import { sameData } from '../core/kube/digest.ts';
import { INSTANCE_LABEL, SENT } from '../core/kube/keys.ts';
import { KINDS, type KubeObject, type PodTemplate, refOf } from '../core/kube/kube.ts';
import { setting } from '../core/kube/patch.ts';
import { Refusal } from '../core/kube/refusal.ts';
import type { PatchOp } from '../core/kube/write.ts';
import type { Edit } from '../core/model/command.ts';
import { sentTextOf } from '../core/model/sent.ts';
import { workloadOf } from '../core/snapshot/spec.ts';
import type { Context, Subject } from '../reconcile/context.ts';

export const imagesBody = z.strictObject({
  images: z
    .record(z.string().max(63), z.string().regex(/^[!-~]{1,1024}$/, 'must be an image reference'))
    .refine((images) => Object.keys(images).length > 0, 'must name a container')
    .describe('The new image of each container, by name; "*" stands for every other one.'),
});

type Holder = KubeObject & { spec?: { template?: PodTemplate }; template?: PodTemplate };
type Containers = Partial<Record<'initContainers' | 'containers', { name: string; image?: string }[]>>;

const ATTEMPTS = 5;

/** Changes all the images or none, in the Rollout or in the workload that it refers to. */
export async function setImages(
  context: Context,
  named: Omit<Subject, 'kind'>,
  images: Record<string, string>,
  edit: Edit,
): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const holder = await holderOf(context, named);
    const label = `${named.namespace}/${named.name}`;
    const { cluster } = context;
    const edited = withImages(holder, new Map(Object.entries(images)), label);
    if (sameData(edited, holder)) return;
    try {
      await cluster.patch(
        refOf(holder),
        patchOf(holder, edited, sentTextOf(edit, cluster.serverTime(), holder, edited)),
      );
      return;
    } catch (error) {
      if (!(error instanceof ApiError) || !error.conflict) throw error;
      if (attempt === ATTEMPTS)
        throw new Refusal(409, `${label}: its template keeps changing; try again`, { cause: error });
    }
  }
}

async function holderOf(
  { cluster, instanceId }: Context,
  { namespace, name }: Omit<Subject, 'kind'>,
): Promise<Holder> {
  const label = `${namespace}/${name}`;
  const rollout = await cluster.get<Rollout>({ ...KINDS.rollout, namespace, name });
  if (!rollout) throw new Refusal(404, `Rollout ${label} not found`);
  if ((rollout.metadata.labels?.[INSTANCE_LABEL] ?? '') !== (instanceId ?? '')) {
    throw new Refusal(
      409,
      `${label} belongs to another controller: its ${INSTANCE_LABEL} label is not this instance id`,
    );
  }
  const workload = workloadOf(rollout);
  const holder = workload ? await cluster.get<Holder>(workload) : (rollout as Holder);
  if (!holder)
    throw new Refusal(409, `${label}: workloadRef ${workload?.kind} "${workload?.name}" not found`);
  return holder;
}

const templateIn = (holder: Holder): PodTemplate | undefined =>
  holder.kind === 'PodTemplate' ? holder.template : holder.spec?.template;

function withImages(holder: Holder, images: ReadonlyMap<string, string>, label: string): Holder {
  const edited = structuredClone(holder);
  const { initContainers, containers }: Containers = templateIn(edited)?.spec ?? {};
  const all = [...(initContainers ?? []), ...(containers ?? [])];
  const names = all.map(({ name }) => name);
  const unknown = [...images.keys()].find((name) => name !== '*' && !names.includes(name));
  if (unknown !== undefined) {
    throw new Refusal(422, `${label} has no container "${unknown}"; it has ${names.join(', ') || 'none'}`);
  }
  for (const container of all)
    container.image = images.get(container.name) ?? images.get('*') ?? container.image;
  return edited;
}

/** The sender is named for one exact template, so the patch tests all of the one that it replaces. */
function patchOf(holder: Holder, edited: Holder, sent: string): PatchOp[] {
  const path = holder.kind === 'PodTemplate' ? '/template' : '/spec/template';
  const { annotations, resourceVersion } = holder.metadata;
  const signing: PatchOp[] = annotations
    ? [setting(`/metadata/annotations/${SENT.replace('/', '~1')}`, sent)]
    : [
        { op: 'test', path: '/metadata/resourceVersion', value: resourceVersion },
        setting('/metadata/annotations', { [SENT]: sent }),
      ];
  return [{ op: 'test', path, value: templateIn(holder) }, ...signing, setting(path, templateIn(edited))];
}
