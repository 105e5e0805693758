import type { Cluster } from '../../lib/cluster/cluster.ts';
import { pathOf } from '../../lib/cluster/paths.ts';
import type { Rollout } from '../../lib/core/api/rollout.ts';
import { DEADLINE, HASH_LABEL } from '../../lib/core/kube/keys.ts';
import { controllerOf, KINDS, type KubeObject, type ReplicaSet, refOf } from '../../lib/core/kube/kube.ts';
import type { RolloutView } from '../../lib/core/model/view.ts';
import { idOf } from '../../lib/local/traffic/entry-points.ts';
import { type Change, Network } from '../../lib/local/traffic/network.ts';
import { paint } from './builders.ts';

export const USER = { fieldManager: 'kubectl' };

const isRecord = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

/** What `kubectl apply` sends: the manifest, and a null for each field that the last one had and it has not. */
function patchOf(last, next) {
  if (!isRecord(last) || !isRecord(next)) return next;
  const removed = Object.entries(last).map(([key, value]) => [
    key,
    key === 'annotations' ? patchOf(value, {}) : null,
  ]);
  const present = Object.entries(next).filter(([, value]) => value !== undefined);
  return Object.fromEntries([...removed, ...present.map(([key, value]) => [key, patchOf(last[key], value)])]);
}

export const colourOf = ({ spec }: KubeObject): string =>
  (spec.template?.spec ?? spec).containers[0].image.split(':').at(-1);

/** One namespace with one Rollout, as its owner changes and sees it, on any cluster. Revisions go by colour. */
export abstract class Shop {
  abstract readonly namespace: string;
  /** The owner's own connection. */
  abstract readonly cluster: Cluster;
  /** As routes have it. */
  readonly clusterName: string = 'default';
  /** That of the first Rollout applied. */
  name?: string;
  readonly network = new Network(0);
  /** The colour of each pod that was ever created, and of each that was ever told to stop. */
  readonly created: string[] = [];
  readonly stopped: string[] = [];
  readonly #objects = new Map<string, KubeObject>();
  readonly #applied = new Map<string, KubeObject>();
  readonly #colours = new Map<string, string>();

  /** Sends a request to the handlers. */
  abstract request(
    method: string,
    path: string,
    body?: string,
  ): Promise<{ statusCode: number; body: string }>;
  /** Lets Sluice act on a change, where the test drives it. */
  abstract settle(): Promise<void>;
  abstract until(condition: () => unknown): Promise<void>;

  protected see(change: Change) {
    const { type, object } = change;
    const before = this.#objects.get(idOf(object));
    this.network.see(change);
    if (type === 'DELETED') this.#objects.delete(idOf(object));
    else this.#objects.set(idOf(object), object);
    if (object.kind === 'ReplicaSet')
      this.#colours.set(object.metadata.labels?.[HASH_LABEL], colourOf(object));
    if (object.kind !== 'Pod') return;
    if (!before) this.created.push(colourOf(object));
    const ends = type === 'DELETED' || object.metadata.deletionTimestamp;
    if (ends && !before?.metadata.deletionTimestamp) this.stopped.push(colourOf(object));
  }

  /** As `kubectl apply`, in order, before Sluice gets a turn. A manifest that has not changed is left out. */
  async apply(...manifests: object[]) {
    for (const manifest of manifests.flat() as KubeObject[]) {
      const object = structuredClone(manifest);
      if (!/^(Cluster|Release)/.test(object.kind)) object.metadata.namespace ??= this.namespace;
      if (object.kind === 'Rollout') this.name ??= object.metadata.name;
      const last = this.#applied.get(idOf(object));
      this.#applied.set(idOf(object), object);
      if (!last) await this.cluster.create(object, USER);
      else if (JSON.stringify(last) !== JSON.stringify(object)) {
        await this.cluster.patch(refOf(object), patchOf(last, object), USER);
      }
    }
    await this.settle();
  }

  /** Applies the manifest of the Rollout, or of another object, again with a change. */
  async edit(change: (manifest) => void, kind = 'Rollout', name = this.name) {
    const manifest = structuredClone(this.#applied.get(this.#idOf(kind, name)));
    change(manifest);
    await this.apply(manifest);
  }

  async remove(kind: string, name: string) {
    const path = pathOf(refOf(this.#applied.get(this.#idOf(kind, name))));
    // A delete has no field manager, so only this header keeps it from counting as Sluice's.
    const reply = await this.cluster.send({ method: 'DELETE', path, headers: { 'user-agent': 'kubectl' } });
    if (reply.status >= 300) throw new Error(`delete ${path}: ${reply.status} ${reply.body}`);
    this.#applied.delete(this.#idOf(kind, name));
    await this.settle();
  }

  release(colour: string) {
    return this.edit((rollout) => paint(rollout, colour));
  }

  /** As an autoscaler does. */
  async scale(replicas: number) {
    await this.cluster.patch(
      this.ref,
      { spec: { replicas } },
      { fieldManager: 'autoscaler', subresource: 'scale' },
    );
    await this.settle();
  }

  /** As Argo's kubectl plugin does. */
  async patchStatus(status: object) {
    await this.cluster.patch(this.ref, { status }, { ...USER, subresource: 'status' });
    await this.settle();
  }

  /** Throws unless the reply is 200. */
  async command(verb: string, body?: object): Promise<RolloutView> {
    const view = await this.#ask('POST', `rollouts/${this.name}/${verb}`, body);
    await this.settle();
    return view;
  }

  promote(body?: object) {
    return this.command('promote', body);
  }

  abort() {
    return this.command('abort');
  }

  view(): Promise<RolloutView> {
    return this.#ask('GET', `rollouts/${this.name}`);
  }

  async #ask(method: string, route: string, body?: object) {
    const path = `/clusters/${this.clusterName}/namespaces/${this.namespace}/${route}`;
    const reply = await this.request(method, path, body && JSON.stringify(body));
    if (reply.statusCode !== 200) throw new Error(`${route}: ${reply.statusCode} ${reply.body}`);
    return JSON.parse(reply.body);
  }

  /** Waits for a phase that answers the latest spec, and for a step if one is given. */
  async untilPhase(phase: string, step?: number) {
    const { metadata } = await this.cluster.get(this.ref);
    await this.until(
      () =>
        Number(this.rollout?.metadata.resourceVersion) >= Number(metadata.resourceVersion) &&
        this.status.phase === phase &&
        this.status.observedGeneration === `${this.rollout.metadata.generation}` &&
        (step === undefined || this.status.currentStepIndex === step),
    );
  }

  get ref() {
    return { ...KINDS.rollout, namespace: this.namespace, name: this.name };
  }

  #idOf(kind: string, name: string) {
    const id = `${kind.toLowerCase()}/${this.namespace}/${name}`;
    const ofTraefik2 = id.replace('traefikservice/', 'traefikservice.containo.us/');
    return this.#applied.has(ofTraefik2) ? ofTraefik2 : id;
  }

  object(kind: string, name = this.name) {
    return this.#objects.get(this.#idOf(kind, name));
  }

  all(kind: string) {
    return [...this.#objects.values()].filter((object) => object.kind === kind);
  }

  get rollout() {
    return this.object('Rollout') as Rollout;
  }

  get status() {
    return this.rollout?.status ?? {};
  }

  get replicaSets() {
    const sets = this.all('ReplicaSet') as ReplicaSet[];
    return sets.filter(
      (set) => controllerOf(set)?.kind === 'Rollout' && controllerOf(set)?.name === this.name,
    );
  }

  replicaSet(colour: string) {
    return this.replicaSets.find((set) => colourOf(set) === colour);
  }

  hash(colour: string) {
    return this.replicaSet(colour)?.metadata.labels[HASH_LABEL];
  }

  deadline(colour: string) {
    return this.replicaSet(colour)?.metadata.annotations?.[DEADLINE];
  }

  /** The text with each hash replaced by its colour. */
  inColours(text: string) {
    return [...this.#colours].reduce(
      (result, [hash, colour]) => (hash ? result.replaceAll(hash, colour) : result),
      text,
    );
  }

  /** Such as `{red: 3, yellow: 0}`. */
  get sizes() {
    return Object.fromEntries(this.replicaSets.map((set) => [colourOf(set), set.spec.replicas]));
  }

  /** The pods of a colour that are not terminating. */
  pods(colour: string) {
    return this.all('Pod').filter((pod) => colourOf(pod) === colour && !pod.metadata.deletionTimestamp);
  }

  uids(colour: string) {
    return this.pods(colour)
      .map(({ metadata }) => metadata.uid)
      .sort();
  }

  /** The ready pods behind a Service or subset, by its name: `red/3`, `red/3 yellow/1` or `nothing`. */
  behind(name: string) {
    const [, selector] = [...this.network.routing.selectors].find(([id]) => id.endsWith(`/${name}`)) ?? [];
    if (!selector) throw new Error(`no Service or subset is named ${name}`);
    const colours = this.network.podsBehind(selector).map(colourOf).sort();
    const counts = [...new Set(colours)].map(
      (colour) => `${colour}/${colours.filter((one) => one === colour).length}`,
    );
    return counts.join(' ') || 'nothing';
  }

  /** Percent by colour, such as `{red: 80, yellow: 20}`, at an entry point: by default the split, or the active or only Service. */
  traffic(entryPointId?: string) {
    const { entryPoints, selectors } = this.network.routing;
    const { blueGreen, canary } = this.rollout.spec.strategy;
    const entryPoint =
      entryPoints.get(entryPointId) ??
      (canary?.trafficRouting && [...entryPoints.values()].find(({ kind }) => kind === 'split')) ??
      entryPoints.get(this.#idOf('Service', blueGreen?.activeService ?? canary?.stableService ?? this.name));
    const percents: Record<string, number> = {};
    for (const { selector, share } of entryPoint.legs.filter(({ share }) => share > 0)) {
      const colours = selectors.has(selector)
        ? this.network.podsBehind(selectors.get(selector)).map(colourOf)
        : [];
      if (colours.length === 0) colours.push('nothing');
      for (const colour of colours)
        percents[colour] = (percents[colour] ?? 0) + (100 * share) / colours.length;
    }
    return Object.fromEntries(
      Object.entries(percents).map(([colour, part]) => [colour, Math.round(part * 10) / 10]),
    );
  }

  /** The reasons of the Kubernetes Events so far. */
  get events(): string[] {
    return this.all('Event').map(({ reason }) => reason);
  }
}
