import type { Rollout } from '../../../lib/core/api/rollout.ts';
import { HASH_LABEL, SETTLE_SECONDS, STATE } from '../../../lib/core/kube/keys.ts';
import type { ReplicaSet } from '../../../lib/core/kube/kube.ts';
import { type EntryPoint, serviceId } from '../../../lib/local/traffic/entry-points.ts';
import { type Network, revisionOf } from '../../../lib/local/traffic/network.ts';
import { type Routing, type Selector, selects } from '../../../lib/local/traffic/routing.ts';

export interface Facts {
  rollout: Rollout;
  /** The last count that the spec gave: a missing one keeps the size. */
  replicas: number;
  replicaSets: ReplicaSet[];
  network: Network;
  now: number;
  settleSeconds: number;
  /** With the pods that were lost while the write was planned or on its way. */
  availableOf(set: ReplicaSet): number;
  /** Without them. */
  leftOf(set: ReplicaSet): number;
}

export const hashOf = (set: ReplicaSet) => set.metadata.labels?.[HASH_LABEL];
export const sizeOf = (set?: ReplicaSet) => set?.spec.replicas ?? 0;
export const roundUp = (pods: number) => Math.max(0, Math.ceil(pods - 1e-6));

/** One Rollout at the moment of one write, in the terms that the laws use. */
export class Release {
  readonly facts: Facts;

  constructor(facts: Facts) {
    this.facts = facts;
  }

  get blueGreen() {
    return this.facts.rollout.spec?.strategy?.blueGreen;
  }

  get canary() {
    return this.facts.rollout.spec?.strategy?.canary;
  }

  get strategy() {
    return this.blueGreen ?? this.canary ?? {};
  }

  /** With no router, pods are the traffic. */
  get surges() {
    return !this.blueGreen && !this.canary?.trafficRouting;
  }

  get settleMs() {
    const { rollout, settleSeconds } = this.facts;
    return Number(rollout.metadata.annotations?.[SETTLE_SECONDS] ?? settleSeconds) * 1000;
  }

  isStable(set: ReplicaSet) {
    return hashOf(set) === this.facts.rollout.status?.stableRS;
  }

  /** What Sluice has decided, which status does not show yet if the invocation died. */
  get decided(): {
    epoch?: number;
    stable?: string;
    candidate?: string;
    abort?: { at: number };
    routes?: { role: string }[];
  } {
    try {
      return JSON.parse(this.facts.rollout.metadata.annotations?.[STATE]) ?? {};
    } catch {
      return {};
    }
  }

  /** A split or an active Service, which may be a former strategy's. */
  get holdsMain() {
    return this.decided.routes?.some(({ role }) => role === 'main') === true;
  }

  get abortedAt() {
    const { status } = this.facts.rollout;
    return this.decided.abort?.at ?? (status?.abort ? Date.parse(status.abortedAt ?? '') : undefined);
  }

  /** A count or a percentage of `replicas`. */
  podsOf(amount: number | string, round: (pods: number) => number) {
    const text = `${amount}`;
    return text.endsWith('%') ? round((Number.parseFloat(text) * this.facts.replicas) / 100) : Number(text);
  }

  /** The pods that a share calls for. Only `setCanaryScale` may intend fewer. */
  needOf(set: ReplicaSet, share: number) {
    const need = roundUp(share * this.facts.replicas);
    if (this.isStable(set)) return need;
    const total = this.canary?.trafficRouting?.maxTrafficWeight ?? 100;
    const chosen = (this.canary?.steps ?? []).flatMap(({ setCanaryScale: scale }) => {
      if (scale?.replicas !== undefined) return [scale.replicas];
      return scale?.weight === undefined ? [] : [roundUp((scale.weight * this.facts.replicas) / total)];
    });
    return chosen.length > 0 ? Math.min(need, Math.max(sizeOf(set), Math.min(...chosen))) : need;
  }

  #isService(id: string, name?: string) {
    return name !== undefined && id === serviceId(this.facts.rollout.metadata.namespace, name);
  }

  /** Carries a share of the production traffic. */
  isMain(entryPoint: EntryPoint) {
    return entryPoint.kind === 'split' || this.#isService(entryPoint.id, this.blueGreen?.activeService);
  }

  /** A preview, header or mirror route. */
  isSide({ id, kind }: EntryPoint) {
    return kind === 'header' || kind === 'mirror' || this.#isService(id, this.blueGreen?.previewService);
  }

  isStableSelector(id: string) {
    const subset = this.canary?.trafficRouting?.istio?.destinationRule?.stableSubsetName;
    return (
      this.#isService(id, this.canary?.stableService) ||
      (id.startsWith('subset/') && id.endsWith(`/${subset}`))
    );
  }

  /** One that the spec names for the candidate. */
  isCheckSelector(id: string) {
    const { canaryService, pingPong, trafficRouting } = this.canary ?? {};
    const services = [
      this.blueGreen?.previewService,
      canaryService,
      ...Object.values<string>(pingPong ?? {}),
    ];
    const subset = trafficRouting?.istio?.destinationRule?.canarySubsetName;
    return (
      services.some((name) => this.#isService(id, name)) ||
      (id.startsWith('subset/') && id.endsWith(`/${subset}`))
    );
  }

  pins(selector: Selector | undefined, set: ReplicaSet) {
    return !!hashOf(set) && selector?.labels[HASH_LABEL] === hashOf(set) && this.#reaches(selector, set);
  }

  #reaches(selector: Selector | undefined, set: ReplicaSet) {
    return !!selector && selects(selector, set.metadata.namespace, set.spec.template.metadata?.labels);
  }

  /** The ids of the selectors that name a revision. */
  selectorsOn(set: ReplicaSet, routing: Routing) {
    return [...routing.selectors].filter(([, selector]) => this.pins(selector, set)).map(([id]) => id);
  }

  /**
   * The most of an entry point's requests that a revision gets, if each leg may have any of its values in `views`.
   * With `loose`, a selector with no hash counts too, by the revision's part of the pods behind it.
   */
  shareOf(set: ReplicaSet, entryPoint: EntryPoint | undefined, views: readonly Routing[], loose = false) {
    const partOf = (selector?: Selector) => {
      if (this.pins(selector, set)) return 1;
      if (!loose || !selector || !this.#reaches(selector, set)) return 0;
      const pods = this.facts.network.podsBehind(selector);
      return pods.filter((pod) => revisionOf(pod) === hashOf(set)).length / (pods.length || 1);
    };
    let sum = 0;
    for (const { selector, share } of entryPoint?.legs ?? []) {
      if (share > 0)
        sum += share * Math.max(0, ...views.map(({ selectors }) => partOf(selectors.get(selector))));
    }
    return sum;
  }

  /** The largest share of any main entry point, over every mix of the weights and selectors in `views`. */
  mainShareOf(set: ReplicaSet, views: readonly Routing[], loose = false) {
    let most = 0;
    for (const { entryPoints } of views) {
      for (const entryPoint of entryPoints.values()) {
        if (this.isMain(entryPoint)) most = Math.max(most, this.shareOf(set, entryPoint, views, loose));
      }
    }
    return most;
  }

  /** The routings of the last `ms`, oldest first. */
  recent(ms: number) {
    return this.facts.network.routingsSince(this.facts.now - ms);
  }
}
