import { setMaxListeners } from 'node:events';
import { systemClock } from '../../lib/cluster/clock.ts';
import { ApiError, type Cluster } from '../../lib/cluster/cluster.ts';
import { pathOf } from '../../lib/cluster/paths.ts';
import {
  KINDS,
  type ObjectRef,
  type Pod,
  type PodTemplate,
  refOf,
  timestampOf,
} from '../../lib/core/kube/kube.ts';
import { servingMsOf, sleepMsOf } from '../../lib/local/embedded/kubelet.ts';

export interface KubeletOptions {
  /** From a pod's creation until it is ready, unless its image has a time of its own. */
  startMs?: number;
  /** From the end of a deleted pod's `preStop` sleep until it is gone. Without this or `nodeName`, pods have no node and go at once. */
  terminateMs?: number;
  nodeName?: string;
  /** Called before a pod turns ready, so it can also start a server there. */
  addressOf?(pod: Pod): string | Promise<string>;
  /** Called when a pod on a node stops serving: the moment it is told to, unless it has a `preStop` sleep. */
  onStop?(pod: Pod): unknown;
}

const MANAGER = { subresource: 'status', fieldManager: 'kubelet' } as const;
const RETRY_MS = 200;

const containersOf = (pod: Pod): { name: string; image?: string }[] =>
  (pod.spec as PodTemplate['spec'])?.containers ?? [];

function readiness(ready: boolean): object {
  const lastTransitionTime = timestampOf(Date.now());
  return {
    phase: 'Running',
    conditions: [{ type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime }],
  };
}

/** Runs no container: it only says of each pod what a kubelet would. */
export class StandInKubelet {
  readonly #cluster: Cluster;
  readonly #options: KubeletOptions;
  readonly #nodeName: string | undefined;
  readonly #stopping = new AbortController();
  readonly #startMs = new Map<string, number>();
  readonly #pods = new Map<string | undefined, Pod>();
  readonly #stuck = new Set<Pod>();
  readonly #failures: unknown[] = [];

  constructor(cluster: Cluster, options: KubeletOptions = {}) {
    this.#cluster = cluster;
    this.#options = options;
    setMaxListeners(0, this.#stopping.signal);
    this.#nodeName = options.nodeName ?? (options.terminateMs === undefined ? undefined : 'stand-in');
  }

  async start(): Promise<void> {
    const name = this.#nodeName;
    if (name) await this.#cluster.apply({ apiVersion: 'v1', kind: 'Node', metadata: { name } });
    this.#background(this.#follow());
  }

  /** Throws if a hook or a write has failed, since a test would otherwise see only a pod that never starts. */
  stop(): void {
    this.#stopping.abort();
    if (this.#failures.length > 0) throw new AggregateError(this.#failures, 'the stand-in kubelet failed');
  }

  /** For pods made from now on, and for those that were stuck. */
  setStart(image: string, ms: number | 'never'): void {
    this.#startMs.set(image, ms === 'never' ? Number.POSITIVE_INFINITY : ms);
    for (const pod of this.#stuck) {
      if (!Number.isFinite(this.#delayOf(pod))) continue;
      this.#stuck.delete(pod);
      this.#background(this.#run(pod));
    }
  }

  async setReady(ref: ObjectRef, ready: boolean): Promise<void> {
    await this.#cluster.patch(ref, { status: readiness(ready) }, MANAGER);
  }

  async #follow(): Promise<void> {
    const { signal } = this.#stopping;
    const cluster = this.#cluster.until(signal);
    while (!signal.aborted) {
      try {
        for await (const event of cluster.watch<Pod>(KINDS.pod, await this.#relist(cluster))) {
          if (event.type === 'DELETED') this.#forget(event.object);
          else if ('object' in event) this.#see(event.object);
        }
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
      }
      await systemClock.sleep(RETRY_MS, signal);
    }
  }

  async #relist(cluster: Cluster): Promise<string> {
    const unseen = new Map(this.#pods);
    let version = '';
    for await (const page of cluster.pages<Pod>(KINDS.pod)) {
      version = page.resourceVersion;
      for (const pod of page.items) {
        unseen.delete(pod.metadata.uid);
        this.#see(pod);
      }
    }
    for (const pod of unseen.values()) this.#forget(pod);
    return version;
  }

  #see(pod: Pod): void {
    const known = this.#pods.get(pod.metadata.uid);
    this.#pods.set(pod.metadata.uid, pod);
    if (pod.metadata.deletionTimestamp) {
      if (this.#nodeName && !known?.metadata.deletionTimestamp) this.#background(this.#terminate(pod));
    } else if (!known && pod.status?.phase === 'Pending') this.#background(this.#admit(pod));
  }

  #forget(pod: Pod): void {
    this.#pods.delete(pod.metadata.uid);
  }

  #delayOf(pod: Pod): number {
    const named = containersOf(pod).flatMap(({ image = '' }) => this.#startMs.get(image) ?? []);
    return named.length > 0 ? Math.max(...named) : (this.#options.startMs ?? 0);
  }

  async #admit(pod: Pod): Promise<void> {
    if (this.#nodeName) {
      const { name, uid } = pod.metadata;
      const target = { kind: 'Node', name: this.#nodeName };
      await this.#send('POST', pod, '/binding', {
        apiVersion: 'v1',
        kind: 'Binding',
        metadata: { name, uid },
        target,
      });
    }
    if (!Number.isFinite(this.#delayOf(pod)))
      await this.#report(pod, { containerStatuses: containerStatusesOf(pod, false) });
    if (Number.isFinite(this.#delayOf(pod))) await this.#run(pod);
    else this.#stuck.add(pod);
  }

  async #run(pod: Pod): Promise<void> {
    await systemClock.sleep(this.#delayOf(pod), this.#stopping.signal);
    if (this.#stopping.signal.aborted || !this.#pods.has(pod.metadata.uid)) return;
    const podIP = await this.#options.addressOf?.(pod);
    const address = podIP && { podIP, podIPs: [{ ip: podIP }] };
    await this.#report(pod, {
      ...readiness(true),
      ...address,
      containerStatuses: containerStatusesOf(pod, true),
    });
  }

  async #terminate(pod: Pod): Promise<void> {
    const { signal } = this.#stopping;
    await systemClock.sleep(servingMsOf(pod), signal);
    await this.#options.onStop?.(pod);
    await systemClock.sleep(sleepMsOf(pod) - servingMsOf(pod) + (this.#options.terminateMs ?? 0), signal);
    await this.#send('DELETE', pod, '', { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata.uid } });
  }

  #report(pod: Pod, status: object): Promise<void> {
    return this.#send('PATCH', pod, '/status?fieldManager=kubelet', { status });
  }

  /** Keeps trying, because a loaded machine must not leave a pod stuck. A pod that has gone needs nothing. */
  async #send(method: string, pod: Pod, suffix: string, body: object): Promise<void> {
    const headers = {
      'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
    };
    const request = { method, path: pathOf(refOf(pod)) + suffix, headers, body: JSON.stringify(body) };
    while (!this.#stopping.signal.aborted) {
      const reply = await this.#cluster.send(request).catch(() => undefined);
      if (reply?.status === 400 || reply?.status === 422) throw new Error(reply.body);
      if (reply && reply.status < 429) return;
      await systemClock.sleep(RETRY_MS, this.#stopping.signal);
    }
  }

  #background(work: Promise<unknown>): void {
    work.catch((error) => this.#failures.push(error));
  }
}

function containerStatusesOf(pod: Pod, ready: boolean): object[] {
  return containersOf(pod).map(({ name, image }) => ({
    ...{ name, image, ready, imageID: '', restartCount: 0 },
    state: ready
      ? { running: { startedAt: timestampOf(Date.now()) } }
      : { waiting: { reason: 'ImagePullBackOff', message: `Back-off pulling image "${image}"` } },
  }));
}
