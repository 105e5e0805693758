/** Sees every write, and collects breaches: of the six laws, and of the promise that no request lacks a pod. */
import { EPOCH, FIELD_MANAGER, HASH_LABEL } from '../../lib/core/kube/keys.ts';
import { serves } from '../../lib/local/traffic/network.ts';
import { LateProxy } from '../../lib/local/traffic/proxy.ts';
import { isRoute } from '../../lib/local/traffic/routing.ts';
import { routeLines } from '../support/journal.ts';
import { opens } from '../support/laws/capacity.ts';
import { Laws } from '../support/laws.ts';
import { stateOf, Tickets } from './commands.ts';

const epochOf = ({ metadata }) =>
  Math.max(
    0,
    ...Object.entries(metadata.annotations ?? {}).flatMap(([key, value]) =>
      key.startsWith(EPOCH) ? [Number(value)] : [],
    ),
  );

/** With no pod to spare, a spec has chosen downtime. */
function choosesDowntime({ spec: { replicas, strategy } }) {
  const { trafficRouting, maxSurge, maxUnavailable } = strategy.canary ?? { trafficRouting: true };
  return replicas === 0 || (!trafficRouting && replicas === 1 && (maxSurge === 0 || maxUnavailable === 1));
}

function isBystander(rollout, entryPoint: string) {
  const { canary } = rollout.spec.strategy;
  const held = stateOf(rollout)?.routes.find(({ place }) => place.id === entryPoint.replace('/shop/', '/'));
  return (
    entryPoint.startsWith('service/') &&
    (!canary || canary.trafficRouting) &&
    (!held || held.role === 'canary')
  );
}

export class Judge {
  readonly laws: Laws;
  readonly tickets = new Tickets();
  readonly breaches: string[];
  /** False until the first deploy has had time to make pods. */
  serving = false;
  /** When a pod last became ready. */
  readyAt = 0;
  readonly #proxy: LateProxy;
  #gaps = new Map<string, string>();
  /** By revision, when it last lost a pod through no act of Sluice's. */
  readonly #hurtAt = new Map<string, number>();
  /** Until when requests may fail because a spec said so. */
  #downUntil = 0;
  /** The highest epoch in which a size or a route has changed. */
  #epoch = 0;
  #rollout;

  constructor(settleSeconds: number) {
    this.laws = new Laws({ settleSeconds });
    this.breaches = this.laws.breaches;
    const lagMs = settleSeconds * 1000;
    // The worst proxy that the laws allow for: any mix of the weights and selectors of the whole settle time.
    this.#proxy = Object.assign(new LateProxy({ weightsMs: lagMs, selectorsMs: lagMs }), {
      network: this.laws.network,
    });
  }

  see({ actor, before, after, at }, plannedAt?: number) {
    const object = after ?? before;
    if (object.kind === 'Event') return;
    const type = after ? (before ? 'MODIFIED' : 'ADDED') : 'DELETED';
    const routing = this.laws.network.routing;
    const ours = actor === FIELD_MANAGER;
    this.laws.see({ type, object, at, by: actor, plannedAt: ours ? plannedAt : undefined });
    if (object.kind === 'Rollout') {
      // A write planned under such a spec may stall, and its pods are slow to go.
      this.#downUntil = choosesDowntime(object) ? Infinity : Math.min(this.#downUntil, at + 45_000);
      this.#rollout = object;
      if (ours) this.breaches.push(...this.tickets.breaches(object));
    } else if (object.kind === 'Pod') {
      const [did, does] = [before && serves(before), after && serves(after)];
      if (does && !did) this.readyAt = at;
      if (did && !does && actor === 'kubelet') this.#hurtAt.set(object.metadata.labels[HASH_LABEL], at);
      if (Boolean(did) !== Boolean(does))
        this.#checkGaps(at, did && actor !== 'kubelet' ? at - 45_000 : undefined);
    } else if (isRoute(object)) {
      const moved = !routeLines(routing, this.laws.network.routing).next().done;
      if (ours && moved && before && after) this.#checkEpoch(object);
      for (const entryPoint of this.laws.network.routing.entryPoints.values())
        if (opens(entryPoint, routing)) this.#gaps.set(entryPoint.id, entryPoint.id);
      if (moved || !ours) this.#checkGaps(at, ours ? plannedAt : undefined);
    } else if (
      ours &&
      object.kind === 'ReplicaSet' &&
      before &&
      after &&
      before.spec.replicas !== after.spec.replicas
    ) {
      this.#checkEpoch(object);
    }
  }

  /** Law 5: once a new direction has had any effect, no write from an older one may have. */
  #checkEpoch(object) {
    const epoch = epochOf(object);
    if (epoch === 0) return;
    if (epoch < this.#epoch)
      this.breaches.push(
        `law 5: a write of epoch ${epoch} changes ${object.metadata.name} in epoch ${this.#epoch}`,
      );
    this.#epoch = Math.max(this.#epoch, epoch);
  }

  /** `blamedFrom` is set if Sluice caused the change: the time from which it could not know of lost pods. */
  #checkGaps(at: number, blamedFrom?: number) {
    const before = this.#gaps;
    // An experiment's own Service is born, and ends, with no pod. Requests reach it only through a split.
    const gaps = this.#proxy
      .gaps(at)
      .filter(({ entryPoint, revision }) => revision && !entryPoint.endsWith('-trial'));
    this.#gaps = new Map(
      gaps.map(({ entryPoint, selector, revision }) => [`${entryPoint} ${selector} ${revision}`, entryPoint]),
    );
    if (blamedFrom === undefined || !this.serving || at <= this.#downUntil) return;
    const failing = new Set(before.values());
    for (const { entryPoint, selector, revision } of gaps) {
      const hurtAt =
        revision === 'all' ? Math.max(-1, ...this.#hurtAt.values()) : (this.#hurtAt.get(revision) ?? -1);
      // Traffic that is failing already may move to a stable that has no pods either.
      if (failing.has(entryPoint) || hurtAt >= blamedFrom) continue;
      // A Service with no hash that carries none of the release's traffic has pods only while those that do have.
      if (revision === 'all' && failing.size > 0 && isBystander(this.#rollout, entryPoint)) continue;
      this.breaches.push(`a request at ${entryPoint} may find no pod: ${selector} is on ${revision}`);
    }
  }
}
