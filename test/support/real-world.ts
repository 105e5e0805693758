import { setTimeout } from 'node:timers/promises';
import { pathOf } from '../../lib/cluster/paths.ts';
import type { ApiReply, ApiRequest } from '../../lib/cluster/transport.ts';
import { FIELD_MANAGER, INSTANCE_LABEL } from '../../lib/core/kube/keys.ts';
import { type KubeObject, refOf } from '../../lib/core/kube/kube.ts';
import type { ControlPlane } from './control-plane.ts';
import { requestBreaches } from './laws/fencing.ts';
import { waitFor } from './processes.ts';
import type { Stored } from './real-history.ts';
import type { Sent } from './real-interceptor.ts';
import type { Sluice } from './real-sluice.ts';
import { USER } from './shop.ts';
import { Witness } from './witness.ts';

export const SETTLE_SECONDS = 1;

/** The step reads again when what it has is older than this, so no write was planned from anything earlier. */
const PLANNED_WITHIN_MS = 2000;
const PATIENCE_MS = 200_000;
/** These errors tell of a loaded machine. Sluice must still finish the release, and under the laws. */
export const TOO_SLOW = /cut off after \d+ ms|was silent for \d+ s|time ran out before the reply/;

/**
 * One namespace of a real control plane, managed by the built Sluice in other processes. Get one from `stageForFile`.
 * It has the methods of `World`, in real seconds, and they throw for the same faults.
 */
export class RealWorld extends Witness {
  readonly namespace: string;
  readonly cluster;
  /** Requests by Sluice that were not reads. */
  writes = 0;
  /** Called as each of those leaves for the API server. */
  onWrite = (_: Sent) => {};
  /** Answers one of Sluice's requests in the server's place, unless it returns undefined. */
  intercept?: (request: ApiRequest) => ApiReply | undefined;
  readonly #sluice: Sluice;
  /** Sluice's writes that the history has not shown yet. */
  readonly #sent = new Set<Sent>();
  /** The history is judged one change at a time, as soon as it is known who made each. */
  #judging = Promise.resolve();
  #version = 0;
  #marks = 0;

  constructor(plane: ControlPlane, namespace: string, sluice: Sluice) {
    super(SETTLE_SECONDS);
    this.namespace = namespace;
    this.cluster = plane.cluster;
    this.#sluice = sluice;
  }

  onSent(sent: Sent) {
    this.writes++;
    this.laws.breaches.push(...requestBreaches(sent.request));
    this.#sent.add(sent);
    this.onWrite(sent);
  }

  onStored({ before, ...change }: Stored) {
    const candidates = [...this.#sent];
    this.#judging = this.#judging.then(async () => {
      const own = await this.#claim(change, candidates);
      // A change was made before either its reply or its event arrived, so the earlier is the nearer.
      const author = own
        ? { by: own.by, at: Math.min(change.at, own.repliedAt), plannedAt: own.at - PLANNED_WITHIN_MS }
        : { by: 'another' };
      this.record({ ...change, ...author }, before);
      this.#version = Number(change.object.metadata.resourceVersion);
    });
  }

  /** The request of Sluice's that made a change, if one did. */
  async #claim({ type, object }: Stored, candidates: Sent[]) {
    const removed = type === 'DELETED' || object.metadata.deletionTimestamp;
    for (const sent of candidates.filter((one) => this.#sent.has(one))) {
      const { reply, at: repliedAt } = await sent.answered;
      const { method, path } = sent.request;
      const failed = !reply || reply.status >= 300 || /dryRun|\/proxy\b/.test(path);
      const made =
        !failed &&
        (method === 'DELETE' || path.includes('/eviction')
          ? removed && path.replace(/(\/eviction)?(\?.*)?$/, '') === pathOf(refOf(object))
          : JSON.parse(reply.body).metadata.resourceVersion === object.metadata.resourceVersion);
      if (failed || made) this.#sent.delete(sent);
      // What Sluice applies under Helm's name is its own write all the same.
      const by = /fieldManager=(?!helm\b)([^&]+)/.exec(path)?.[1] ?? FIELD_MANAGER;
      if (made) return { at: sent.at, repliedAt, by };
    }
    return undefined;
  }

  override apply(...manifests: object[]) {
    const { instanceId } = this.#sluice;
    const labelled = ({ metadata, ...rest }: KubeObject) =>
      instanceId && rest.kind === 'Rollout'
        ? { ...rest, metadata: { ...metadata, labels: { ...metadata.labels, [INSTANCE_LABEL]: instanceId } } }
        : { ...rest, metadata };
    return super.apply(manifests.flat().map(labelled));
  }

  request(method: string, path: string, body?: string, headers?: Record<string, string>) {
    return this.#sluice.request({ method, path, body, headers });
  }

  /** One invocation for the Rollout, whether or not anything changed. */
  async step() {
    const path = `/clusters/default/namespaces/${this.namespace}/rollouts/${this.name}/notice`;
    const { statusCode, body } = await this.request('POST', path);
    if (statusCode !== 200) this.errors.push(`notice: ${statusCode} ${body}`);
  }

  /** Waits until every write so far has been seen and judged. Sluice may not have acted on them yet. */
  async settle() {
    const metadata = { name: 'mark', namespace: this.namespace };
    const data = { count: `${++this.#marks}` };
    const mark = await this.cluster.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data }, USER);
    await waitFor('the history', () => this.#version >= Number(mark.metadata.resourceVersion));
    const logged = this.#sluice.log().split('\n');
    const ours = new RegExp(`"level":"ERROR".*\\b${this.namespace}\\b`);
    this.errors.push(
      ...logged.filter((line) => ours.test(line) && !TOO_SLOW.test(line) && !this.errors.includes(line)),
    );
    this.check();
  }

  async advance(seconds: number) {
    await setTimeout(seconds * 1000);
    await this.settle();
  }

  /** It polls, so it can miss a state that passes quickly. `always` sees every one. */
  async until(condition: () => unknown) {
    for (const end = Date.now() + PATIENCE_MS; !condition(); await setTimeout(25)) {
      this.check();
      if (Date.now() > end) throw await this.neverCameTrue(condition);
    }
    await this.settle();
  }
}
