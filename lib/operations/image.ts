import * as z from 'zod';
import { ApiError } from '../cluster/cluster.ts';
import type { Rollout } from '../core/api/rollout.ts';
import { INSTANCE_LABEL } from '../core/kube/keys.ts';
import { KINDS, type KubeObject, type PodTemplate, refOf } from '../core/kube/kube.ts';
import { Refusal } from '../core/kube/refusal.ts';
import type { PatchOp } from '../core/kube/write.ts';
import { workloadOf } from '../core/snapshot/spec.ts';
import type { Context, Subject } from '../reconcile/context.ts';

export const imagesBody = z.strictObject({
  images: z
    .record(z.string().max(63), z.string().regex(/^[!-~]{1,1024}$/, 'must be an image reference'))
    .refine((images) => Object.keys(images).length > 0, 'must name a container')
    .describe('The new image of each container, by name; "*" stands for every other one.'),
});

type Holder = KubeObject & { spec?: { template?: PodTemplate }; template?: PodTemplate };
type Containers = Partial<Record<'initContainers' | 'containers', { name: string }[]>>;

/** Changes all the images or none, in the Rollout or in the workload that it refers to. */
export async function setImages(
  { cluster, instanceId }: Context,
  { namespace, name }: Omit<Subject, 'kind'>,
  images: Record<string, string>,
): Promise<void> {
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

  try {
    await cluster.patch(refOf(holder), patchOf(holder, new Map(Object.entries(images)), label));
  } catch (error) {
    if (!(error instanceof ApiError) || !error.conflict) throw error;
    throw new Refusal(409, `${label}: its containers changed meanwhile; try again`, { cause: error });
  }
}

function patchOf(holder: Holder, images: ReadonlyMap<string, string>, label: string): PatchOp[] {
  const [root, template] =
    holder.kind === 'PodTemplate' ? ['', holder.template] : ['/spec', holder.spec?.template];
  const spec: Containers = template?.spec ?? {};
  const containers = (['initContainers', 'containers'] as const).flatMap((list) =>
    (spec[list] ?? []).map(({ name }, index) => ({ name, path: `${root}/template/spec/${list}/${index}` })),
  );
  const names = containers.map(({ name }) => name);
  const unknown = [...images.keys()].find((name) => name !== '*' && !names.includes(name));
  if (unknown !== undefined) {
    throw new Refusal(422, `${label} has no container "${unknown}"; it has ${names.join(', ') || 'none'}`);
  }
  return containers.flatMap(({ name, path }): PatchOp[] => {
    const image = images.get(name) ?? images.get('*');
    if (image === undefined) return [];
    return [
      { op: 'test', path: `${path}/name`, value: name },
      { op: 'add', path: `${path}/image`, value: image },
    ];
  });
}
