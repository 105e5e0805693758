import type { Condition, KubeObject, ObjectRef, Pod, PodTemplate } from '../../core/kube/kube.ts';
import { same } from './json.ts';
import type { Registry } from './registry.ts';
import type { Change } from './store.ts';
import type { Settings, Work } from './work.ts';

const KUBELET = 'kubelet';

/** When a pod turned ready, as it is written: in whole seconds. */
export function readySince({ status }: Pod): string | undefined {
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  return ready?.status === 'True' ? (ready.lastTransitionTime ?? '') : undefined;
}

interface Container {
  name: string;
  image?: string;
  lifecycle?: { preStop?: { sleep?: { seconds?: number } } };
}

const containersOf = (pod: KubeObject): Container[] => (pod.spec as PodTemplate['spec'])?.containers ?? [];

/** For how long a pod that is told to stop goes on serving: until the first of its containers has slept. */
export const servingMsOf = (pod: KubeObject): number => Math.min(...sleepsOf(pod));

/** For how long its hooks keep it from ending. */
export const sleepMsOf = (pod: KubeObject): number => Math.max(...sleepsOf(pod));

function sleepsOf(pod: KubeObject): number[] {
  const sleeps = containersOf(pod).map(({ lifecycle }) => (lifecycle?.preStop?.sleep?.seconds ?? 0) * 1000);
  return sleeps.length > 0 ? sleeps : [0];
}

const gatesOf = ({ spec }: KubeObject): string[] =>
  ((spec as { readinessGates?: { conditionType: string }[] } | undefined)?.readinessGates ?? []).map(
    ({ conditionType }) => conditionType,
  );

const holds = ({ status }: Pod, type: string): boolean =>
  status?.conditions?.some((condition) => condition.type === type && condition.status === 'True') ?? false;

/** Starts and ends every pod, after the delays that it is told. */
export class Kubelet {
  readonly #registry: Registry;
  readonly #work: Work;
  readonly #settings: Settings;
  readonly #startMs = new Map<string, number>();
  /** The uids of pods whose image never starts. */
  readonly #stuck = new Set<string>();
  #addresses = 0;

  constructor(registry: Registry, work: Work, settings: Settings) {
    this.#registry = registry;
    this.#work = work;
    this.#settings = settings;
  }

  /** For pods made from now on, and for those that were stuck. */
  setStart(image: string, ms: number | 'never'): void {
    this.#startMs.set(image, ms === 'never' ? Number.POSITIVE_INFINITY : ms);
    const stuck = [...this.#stuck];
    this.#stuck.clear();
    this.#work.run(() => {
      for (const uid of stuck) this.#withPending(uid, (pod) => this.#start(pod));
    });
  }

  setReady(ref: ObjectRef, ready: boolean): void {
    this.#work.run(() => this.#report(this.#podAt(ref), ready));
  }

  /** As when its node dies: the pod is gone at once. */
  kill(ref: ObjectRef): void {
    this.#work.run(() => this.#remove(this.#podAt(ref)));
  }

  see({ before, after }: Pick<Change, 'before' | 'after'>): void {
    if (!after) return;
    const { uid, deletionTimestamp } = after.metadata;
    if (deletionTimestamp) {
      this.#work.once(`end ${uid}`, sleepMsOf(after) + this.#settings.terminateMs, () => {
        const pod = this.#registry.store.withUid<Pod>(uid);
        if (pod) this.#remove(pod);
      });
    } else if (!before) this.#work.after(0, () => this.#withPending(uid, (pod) => this.#start(pod)));
    else if (gatesOf(after).length > 0) this.#work.once(`gates ${uid}`, 0, () => this.#rereadGates(uid));
  }

  #rereadGates(uid: string | undefined): void {
    const pod = this.#registry.store.withUid<Pod>(uid);
    if (pod?.status?.phase === 'Running') this.#report(pod, holds(pod, 'ContainersReady'));
  }

  #start(pod: Pod): void {
    const { uid = '' } = pod.metadata;
    const named = containersOf(pod).flatMap(({ image = '' }) => this.#startMs.get(image) ?? []);
    const ms = named.length > 0 ? Math.max(...named) : this.#settings.startMs;
    if (Number.isFinite(ms)) {
      this.#work.after(ms, () => this.#withPending(uid, (started) => this.#report(started, true)));
      return;
    }
    this.#stuck.add(uid);
    const containerStatuses = containersOf(pod).map(({ name, image }) => ({
      name,
      ready: false,
      state: { waiting: { reason: 'ImagePullBackOff', message: `Back-off pulling image "${image}"` } },
    }));
    this.#registry.setStatus(pod, { ...pod.status, phase: 'Pending', containerStatuses }, KUBELET);
  }

  /** A pod is Ready when its containers are, and whoever owns each of its readiness gates has passed it. */
  #report(pod: Pod, containersReady: boolean): void {
    const gates = gatesOf(pod);
    const ready = containersReady && gates.every((gate) => holds(pod, gate));
    const known = pod.status?.conditions ?? [];
    const conditionOf = (type: string, value: boolean): Condition => {
      const status = value ? 'True' : 'False';
      const unchanged = known.find((condition) => condition.type === type && condition.status === status);
      return unchanged ?? { type, status, lastTransitionTime: this.#registry.time.timestamp() };
    };
    const conditions = [
      conditionOf('Ready', ready),
      ...(gates.length > 0 ? [conditionOf('ContainersReady', containersReady)] : []),
      ...known.filter(({ type }) => gates.includes(type)),
    ];
    if (pod.status?.phase === 'Running' && same(known, conditions)) return;
    const podIP = pod.status?.podIP ?? this.#newAddress();
    this.#registry.setStatus(pod, { phase: 'Running', podIP, conditions }, KUBELET);
  }

  /** From the range that is set aside for benchmarks, so it is nobody's real address. */
  #newAddress(): string {
    const count = ++this.#addresses;
    return `198.18.${(count >> 8) & 255}.${count & 255}`;
  }

  #remove(pod: Pod): void {
    this.#registry.delete(pod, { gracePeriodSeconds: 0 }, { actor: KUBELET });
  }

  #withPending(uid: string | undefined, action: (pod: Pod) => void): void {
    const pod = this.#registry.store.withUid<Pod>(uid);
    if (pod?.status?.phase === 'Pending' && !pod.metadata.deletionTimestamp) action(pod);
  }

  #podAt(ref: ObjectRef): Pod {
    const pod = this.#registry.store.find<Pod>(ref);
    if (!pod) throw new Error(`there is no pod ${ref.namespace}/${ref.name}`);
    return pod;
  }
}
