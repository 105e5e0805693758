import type { ApiRequest, Transport } from '../../lib/cluster/transport.ts';
import type { Rollout } from '../../lib/core/api/rollout.ts';
import {
  DEADLINE,
  FIELD_MANAGER,
  SETTLE_SECONDS,
  STANDBY_REPLICAS,
  STATE,
} from '../../lib/core/kube/keys.ts';
import { controllerOf, type KubeObject, type Pod, type ReplicaSet } from '../../lib/core/kube/kube.ts';
import { idOf } from '../../lib/local/traffic/entry-points.ts';
import { type Change, Network, serves } from '../../lib/local/traffic/network.ts';
import { isRoute, type Routing } from '../../lib/local/traffic/routing.ts';
import { routeLines } from './journal.ts';
import { capacityBreaches } from './laws/capacity.ts';
import { deadlineBreaches, resizeBreaches } from './laws/drain.ts';
import { creationBreaches, requestBreaches, stampBreaches } from './laws/fencing.ts';
import { Memory } from './laws/memory.ts';
import { hashOf, Release, sizeOf } from './laws/release.ts';

export interface Written extends Change {
  /** The field manager. The laws bind only `sluice`. */
  by: string;
  /** When the writer began to read. It is not blamed for pods lost, or spec edits made, from then on. */
  plannedAt?: number;
}

interface Tracked {
  /** Each spec that it has had, with the time it was replaced. */
  versions: { rollout: Rollout; replicas: number; until: number }[];
  memory: Memory;
}

const specTextOf = ({ spec, metadata: { annotations = {} } }: KubeObject) =>
  JSON.stringify([spec, annotations[STANDBY_REPLICAS], annotations[SETTLE_SECONDS]]);

const stateOf = (object?: KubeObject) => object?.metadata.annotations?.[STATE];

const managersOf = ({ metadata }: KubeObject) => metadata.managedFields?.map(({ manager }) => manager).sort();

const contentOf = (object: KubeObject) =>
  JSON.stringify({
    ...object,
    metadata: { ...object.metadata, resourceVersion: 0, managedFields: managersOf(object) },
  });

/**
 * Judges each of Sluice's writes by the laws in docs/architecture.md. It reads raw objects, and shares no logic with
 * the code that it judges. Give it every write to the cluster, in order.
 */
export class Laws {
  /** Each starts with the law's number. */
  readonly breaches: string[] = [];
  /** How many of Sluice's writes were judged. */
  judged = 0;
  readonly network = new Network();
  readonly #objects = new Map<string, KubeObject>();
  readonly #rollouts = new Map<string, Tracked>();
  readonly #replicaSets = new Map<string, ReplicaSet>();
  /** By owner's uid, then name: when each serving pod became ready, and when it stopped serving. */
  readonly #pods = new Map<string, Map<string, { from: number; until?: number }>>();
  /** By ReplicaSet: when its deadline was planned. A later edit to the delay does not restart it. */
  readonly #drainingSince = new Map<string, number>();
  /** When another writer last changed a route. */
  #reroutedAt = -Infinity;
  readonly #settleSeconds: number;

  constructor({ settleSeconds = 10 } = {}) {
    this.#settleSeconds = settleSeconds;
  }

  see(change: Written) {
    const { type, object } = change;
    if (object.kind === 'Event') return;
    const before = this.#objects.get(idOf(object));
    const routing = this.network.routing;
    this.network.see(change);
    if (object.kind === 'Pod') return this.#seePod(change);
    if (type === 'DELETED') this.#objects.delete(idOf(object));
    else this.#objects.set(idOf(object), object);

    if (object.kind === 'Rollout') this.#seeRollout(change, before);
    if (change.by === FIELD_MANAGER) this.#judge(change, before, routing);
    else if (isRoute(object) || (object.kind === 'ReplicaSet' && sizeOf(object) !== sizeOf(before)))
      this.#disturb();
    if (change.by !== FIELD_MANAGER && stateOf(object) !== stateOf(before)) this.#disturb();
    if (
      change.by !== FIELD_MANAGER &&
      isRoute(object) &&
      !routeLines(routing, this.network.routing).next().done
    )
      this.#reroutedAt = change.at;
    // A gate that takes time excuses a later change of size, even if an invocation died before status showed it.
    if (/AnalysisRun|Experiment/.test(object.kind) || /"pause":/.test(stateOf(object) ?? '')) this.#disturb();
    if (object.kind !== 'ReplicaSet') return;
    const [was, is] = [before, object].map((one) => one?.metadata.annotations?.[DEADLINE]);
    if (is !== was) this.#drainingSince.set(idOf(object), is ? (change.plannedAt ?? change.at) : Infinity);
    if (type === 'DELETED') this.#replicaSets.delete(idOf(object));
    else this.#replicaSets.set(idOf(object), object as ReplicaSet);
  }

  /** The same transport, with each request that goes through it checked to be conditional. */
  guard(transport: Transport): Transport {
    return {
      lines: (request) => transport.lines(request),
      send: (request: ApiRequest) => {
        this.breaches.push(...requestBreaches(request));
        return transport.send(request);
      },
    };
  }

  #disturb() {
    for (const { memory } of this.#rollouts.values()) memory.disturb();
  }

  #seePod({ type, object, at, by }: Written) {
    const owner = controllerOf(object)?.uid ?? '';
    const pods = this.#pods.get(owner) ?? new Map();
    this.#pods.set(owner, pods);
    const known = pods.get(object.metadata.name);
    if (type !== 'DELETED' && serves(object as Pod)) {
      const since = (object as Pod).status.conditions.find(({ type }) => type === 'Ready').lastTransitionTime;
      pods.set(object.metadata.name, { from: since ? Date.parse(since) : at });
    } else if (by === FIELD_MANAGER) pods.delete(object.metadata.name);
    else if (known) known.until ??= at;
  }

  #seeRollout({ type, object, at }: Written, before?: KubeObject) {
    const { uid } = object.metadata;
    if (type === 'DELETED') return this.#rollouts.delete(uid);
    const tracked = this.#rollouts.get(uid) ?? { versions: [], memory: new Memory() };
    this.#rollouts.set(uid, tracked);
    const last = tracked.versions.at(-1);
    const rollout = object as Rollout;
    if (last && before && specTextOf(before) === specTextOf(object)) return Object.assign(last, { rollout });
    if (last) last.until = at;
    tracked.versions.push({
      rollout,
      replicas: rollout.spec?.replicas ?? last?.replicas ?? 1,
      until: Infinity,
    });
    tracked.memory.disturb();
  }

  #availableOf(set: ReplicaSet, { at, plannedAt = Infinity }: Written) {
    const readyBy = at - (set.spec.minReadySeconds ?? 0) * 1000;
    let count = 0;
    for (const { from, until = Infinity } of this.#pods.get(set.metadata.uid)?.values() ?? []) {
      if ((from <= readyBy || !set.spec.minReadySeconds) && until >= plannedAt) count++;
    }
    // Pods beyond the size are about to be removed.
    return Math.min(count, sizeOf(set));
  }

  /** The Rollout under its present spec, then under each that the writer may have read instead. */
  #releasesOf(uid: string, change: Written) {
    const since = Math.min(
      change.plannedAt ?? Infinity,
      this.#drainingSince.get(idOf(change.object)) ?? Infinity,
    );
    const replicaSets = [...this.#replicaSets.values()].filter((set) => controllerOf(set)?.uid === uid);
    const shared = { replicaSets, network: this.network, now: change.at, settleSeconds: this.#settleSeconds };
    const availableOf = (set: ReplicaSet) => this.#availableOf(set, change);
    const leftOf = (set: ReplicaSet) => this.#availableOf(set, { ...change, plannedAt: undefined });
    return this.#rollouts
      .get(uid)
      .versions.filter(({ until }) => until >= since)
      .reverse()
      .map(({ rollout, replicas }) => new Release({ ...shared, rollout, replicas, availableOf, leftOf }));
  }

  #judge(change: Written, before: KubeObject | undefined, routing: Routing) {
    const { type, object, at } = change;
    const found: string[] = [];
    this.judged++;
    if (!before) found.push(...creationBreaches(object, routing, this.network.routing));
    else if (type !== 'DELETED') {
      found.push(...stampBreaches(before, object));
      if (contentOf(before) === contentOf(object))
        found.push(`law 3: a write to ${idOf(object)} changes nothing`);
    }
    for (const [uid, { memory }] of this.#rollouts) {
      if (!isRoute(object) && uid !== object.metadata.uid && uid !== controllerOf(object)?.uid) continue;
      const releases = this.#releasesOf(uid, change);
      const [release] = releases;
      const underEverySpec = (check: (release: Release) => Iterable<string>) => {
        const verdicts = releases.map((one) => [...check(one)]);
        return verdicts.every((verdict) => verdict.length > 0) ? verdicts[0] : [];
      };
      if (isRoute(object)) {
        found.push(...underEverySpec(capacityBreaches), ...memory.reroute(release, routing));
      } else if (object.kind === 'Rollout') {
        if (release.decided.abort) memory.aborted.add(release.decided.candidate);
        if (JSON.stringify(before?.status) !== JSON.stringify(object.status))
          found.push(...memory.project(release));
      } else if (object.kind === 'ReplicaSet' && before) {
        const [set, size] = [before as ReplicaSet, type === 'DELETED' ? 0 : sizeOf(object as ReplicaSet)];
        // A deadline that was running before an abort is not restarted by it.
        const earlier = this.#drainingSince.get(idOf(set)) <= release.abortedAt + 999;
        const aborted =
          memory.aborted.has(hashOf(set)) &&
          !(
            earlier &&
            (release.strategy.abortScaleDownDelaySeconds ?? 30) >
              (release.strategy.scaleDownDelaySeconds ?? 30)
          );
        // Pods lost while it planned may have been seen or not, and a shrink that either view allows is fair.
        const availableOf = release.facts.leftOf;
        const known = { aborted, rerouted: change.plannedAt < this.#reroutedAt };
        const underBothViews = (one: Release) => {
          const [strict] = resizeBreaches(new Release({ ...one.facts, availableOf }), set, size, known);
          return strict ? resizeBreaches(one, set, size, known) : [];
        };
        found.push(...underEverySpec(underBothViews));
        found.push(...deadlineBreaches(set, object as ReplicaSet));
        const remembered = [...memory.resize(release, set, size)];
        if (releases.length === 1) found.push(...remembered);
        else memory.disturb();
      }
    }
    for (const breach of new Set(found)) this.breaches.push(`${breach} (at ${new Date(at).toISOString()})`);
  }
}
