/** Puts the stop delay into a ReplicaSet's template, with the record by which it is taken out again. */
import * as z from 'zod';
import { type Fields, isFields, parsed, without } from '../kube/fields.ts';
import { STOP_DELAY } from '../kube/keys.ts';
import type { ReplicaSet } from '../kube/kube.ts';
import { marked } from '../kube/metadata.ts';
import { creation, type Write } from '../kube/write.ts';

const DEFAULT_GRACE_SECONDS = 30;

const stopDelay = z.union([
  /** `grace` is the template's own grace period. */
  z.object({ seconds: z.int().min(1), containers: z.array(z.string()), grace: z.int() }),
  /** It has none, and is not to be given one. */
  z.object({ withheld: z.enum(['refused', 'released']) }),
]);

type StopDelay = z.infer<typeof stopDelay>;
type AddedDelay = Extract<StopDelay, { seconds: number }>;

interface Container extends Fields {
  name: string;
  lifecycle?: { preStop?: { sleep?: { seconds?: number } } };
}

export const containersIn = ({ containers }: Fields = {}): Container[] =>
  Array.isArray(containers) ? (containers.filter(isFields) as Container[]) : [];

/** A damaged record reads as none. */
export function stopDelayOn({ metadata }: ReplicaSet): StopDelay | undefined {
  const text = metadata.annotations?.[STOP_DELAY];
  return text === undefined ? undefined : stopDelay.safeParse(parsed(text)).data;
}

export function addedDelayOn(replicaSet: ReplicaSet): AddedDelay | undefined {
  const record = stopDelayOn(replicaSet);
  return record && 'seconds' in record ? record : undefined;
}

function unhooked(container: Container): Fields {
  if (!container.lifecycle?.preStop?.sleep) return container;
  const lifecycle = without(container.lifecycle, ['preStop']);
  return Object.keys(lifecycle).length > 0 ? { ...container, lifecycle } : without(container, ['lifecycle']);
}

/** A ReplicaSet's pod spec, as it would be with no stop delay. */
export function undelayedPodOf(replicaSet: ReplicaSet): Fields {
  const pod = replicaSet.spec.template.spec ?? {};
  const added = addedDelayOn(replicaSet);
  if (!added) return pod;
  return {
    ...pod,
    containers: containersIn(pod).map((one) => (added.containers.includes(one.name) ? unhooked(one) : one)),
    terminationGracePeriodSeconds: added.grace,
  };
}

function recorded(replicaSet: ReplicaSet, pod: Fields, record: StopDelay | undefined): ReplicaSet {
  const { spec } = replicaSet;
  return {
    ...marked(replicaSet, 'annotations', { [STOP_DELAY]: record && JSON.stringify(record) }),
    spec: { ...spec, template: { ...spec.template, spec: pod } },
  };
}

export function delayed(replicaSet: ReplicaSet, seconds: number): ReplicaSet {
  const pod = undelayedPodOf(replicaSet);
  const all = containersIn(pod);
  const bare = all.filter(({ lifecycle }) => !lifecycle?.preStop);
  if (seconds === 0 || bare.length === 0) return recorded(replicaSet, pod, undefined);
  const grace = Number(pod.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS);
  const containers = all.map((one) =>
    bare.includes(one) ? { ...one, lifecycle: { ...one.lifecycle, preStop: { sleep: { seconds } } } } : one,
  );
  // The sleep counts against the grace period, and the program keeps all the time that it had.
  const hooked = { ...pod, containers, terminationGracePeriodSeconds: grace + seconds };
  return recorded(replicaSet, hooked, { seconds, containers: bare.map(({ name }) => name), grace });
}

export const withheld = (replicaSet: ReplicaSet, why: 'refused' | 'released'): ReplicaSet =>
  recorded(replicaSet, undelayedPodOf(replicaSet), { withheld: why });

/** Before 1.30 a server drops `sleep`, and most then refuse the empty hook. A policy may refuse it too. */
export function delayedCreation(replicaSet: ReplicaSet, seconds: number, reason: string): Write {
  const body = delayed(replicaSet, seconds);
  if (!addedDelayOn(body)) return creation(replicaSet, reason);
  return { ...creation(body, reason), fallback: creation(withheld(replicaSet, 'refused'), reason) };
}
