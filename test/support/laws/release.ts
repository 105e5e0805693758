import { type EntryPoint, serviceId } from '../../../lib/local/traffic/entry-points.ts';
import { type Network, revisionOf } from '../../../lib/local/traffic/network.ts';
import { type Routing, type Selector, selects } from '../../../lib/local/traffic/routing.ts';
import type { Course, Spec } from './course.ts';
import type { Guards } from './guards.ts';
import { HASH, hashOf, pairOf, roundUp, SETTLE, sizeOf, versionOf } from './objects.ts';
import type { Pods } from './pods.ts';

export interface Facts {
  spec: Spec;
  course: Course;
  replicaSets;
  /** The ReplicaSets of its experiments. */
  trials;
  network: Network;
  pods: Pods;
  guards: Guards;
  now: number;
  /** When the writer began to read. */
  plannedAt: number;
  settleSeconds: number;
  /** The server has refused, or undone, Sluice's last change to this ReplicaSet. */
  isRefused(set): boolean;
  /** The server has refused Sluice's last read of this selector. */
  isUnread(id: string): boolean;
  /** Another writer has moved a route since its deadline was set. */
  isUpsetInDrain(set): boolean;
}

/** The most of an entry point's requests that can end somewhere, if each leg may have any of its values in `views`. */
export function mostOf(
  entryPoint: EntryPoint | undefined,
  views: readonly Routing[],
  partOf: (selector: Selector) => number | boolean,
) {
  let sum = 0;
  for (const { selector, share } of entryPoint?.legs ?? []) {
    if (share === 0) continue;
    const values = views.flatMap(({ selectors }) => selectors.get(selector) ?? []);
    sum += share * Math.max(0, ...values.map((value) => Number(partOf(value))));
  }
  return sum;
}

/** One Rollout, under one spec, at the moment of one write, in the terms that the laws use. */
export class Release {
  readonly facts: Facts;
  readonly replicas: number;
  readonly blueGreen;
  readonly canary;
  readonly strategy;
  /** With no router, pods are the traffic. */
  readonly surges: boolean;
  readonly settleMs: number;

  constructor(facts: Facts) {
    const { strategy, replicas, annotations } = facts.spec;
    this.facts = facts;
    this.replicas = replicas;
    this.blueGreen = strategy?.blueGreen;
    this.canary = strategy?.canary;
    this.strategy = this.blueGreen ?? this.canary ?? {};
    this.surges = !this.blueGreen && !this.canary?.trafficRouting;
    this.settleMs = Number(annotations[SETTLE] ?? facts.settleSeconds) * 1000;
  }

  /** Law 5: "Any invocation may die, repeat, overlap or stall." So pods lost since the writer read still count. */
  availableOf(set) {
    return this.facts.pods.availableOf(set, this.facts.now, this.facts.plannedAt);
  }

  /** Without those. */
  leftOf(set) {
    return this.facts.pods.availableOf(set, this.facts.now);
  }

  isWanted(set) {
    return versionOf(set.spec.template) === this.facts.spec.version;
  }

  /** A count or a percentage of `replicas`. */
  podsOf(amount: number | string, round: (pods: number) => number) {
    const text = `${amount}`;
    return text.endsWith('%') ? round((Number.parseFloat(text) * this.replicas) / 100) : Number(text);
  }

  get maxSurge() {
    return this.podsOf(this.canary?.maxSurge ?? '25%', Math.ceil);
  }

  /** Law 1: "`min(its intended size, ceil(share × replicas))`". Only `setCanaryScale` may intend fewer. */
  needOf(set, share: number, size = sizeOf(set)) {
    const need = roundUp(share * this.replicas);
    if (hashOf(set) === this.facts.course.shown.stableRS && !this.#isReleasedAgain(set)) return need;
    const total = this.canary?.trafficRouting?.maxTrafficWeight ?? 100;
    const chosen = (this.canary?.steps ?? []).flatMap(({ setCanaryScale: scale }) => {
      if (scale?.replicas !== undefined) return [scale.replicas];
      return scale?.weight === undefined ? [] : [roundUp((scale.weight * this.replicas) / total)];
    });
    return chosen.length > 0 ? Math.min(need, Math.max(size, Math.min(...chosen))) : need;
  }

  /** Status may show a promotion late. But if another revision has had both legs, this one is a candidate again. */
  #isReleasedAgain(set) {
    const hadBoth = (other) =>
      this.recent(60_000).some((routing) => this.selectorsOn(other, routing).length > 1);
    const { replicaSets, course } = this.facts;
    return (
      this.isWanted(set) &&
      !course.mayHaveAborted &&
      replicaSets.some((other) => other !== set && hadBoth(other))
    );
  }

  #isService(id: string, name?: string) {
    return name !== undefined && id === serviceId(this.facts.course.namespace, name);
  }

  /** Carries a share of the production traffic. */
  isMain({ id, kind }: EntryPoint) {
    return kind === 'split' || this.#isService(id, this.blueGreen?.activeService);
  }

  /** A preview, header or mirror route. */
  isSide({ id, kind }: EntryPoint) {
    return kind === 'header' || kind === 'mirror' || this.#isService(id, this.blueGreen?.previewService);
  }

  isStableSelector(id: string) {
    const subset = this.canary?.trafficRouting?.istio?.destinationRule?.stableSubsetName;
    return this.#isService(id, this.canary?.stableService) || (subset && id.endsWith(`/${subset}`));
  }

  /** One that the spec names for the candidate. */
  isCheckSelector(id: string) {
    const { canaryService, pingPong, trafficRouting } = this.canary ?? {};
    const names = [this.blueGreen?.previewService, canaryService, ...Object.values<string>(pingPong ?? {})];
    const subset = trafficRouting?.istio?.destinationRule?.canarySubsetName;
    return names.some((name) => this.#isService(id, name)) || (subset && id.endsWith(`/${subset}`));
  }

  /** With `pingPong`, the one of the two that status does not call stable. */
  isCanarySelector(id: string) {
    const { stablePingPong } = this.facts.course.shown.canary ?? {};
    return (
      this.isCheckSelector(id) && !this.#isService(id, this.canary?.pingPong?.[`${stablePingPong}Service`])
    );
  }

  pins(selector: Selector | undefined, set) {
    return !!hashOf(set) && selector?.labels[HASH] === hashOf(set) && this.#reaches(selector, set);
  }

  #reaches(selector: Selector, set) {
    return selects(selector, set.metadata.namespace, set.spec.template.metadata?.labels);
  }

  /** It takes this revision's pods beside another's: those that it has, or those that it will make. */
  #overlaps(selector: Selector | undefined, set) {
    if (!selector || !pairOf(selector)) return false;
    return this.#reaches(selector, set) || this.#partByPods(selector, set) > 0;
  }

  /** Alone, or beside one other. */
  names(selector: Selector | undefined, set) {
    return this.pins(selector, set) || this.#overlaps(selector, set);
  }

  /** The ids of the selectors that name a revision. */
  selectorsOn(set, routing = this.facts.network.routing) {
    return [...routing.selectors].filter(([, selector]) => this.names(selector, set)).map(([id]) => id);
  }

  #partByPods(selector: Selector, set) {
    const pods = this.facts.network.podsBehind(selector);
    return pods.filter((pod) => revisionOf(pod) === hashOf(set)).length / (pods.length || 1);
  }

  /**
   * A revision's part of an entry point's requests. A selector of two revisions counts by its part of the pods behind
   * it, and with `loose` so does one that names none.
   */
  shareOf(set, entryPoint: EntryPoint | undefined, views: readonly Routing[], loose = false) {
    return mostOf(entryPoint, views, (selector) => {
      if (this.pins(selector, set)) return 1;
      const counts = pairOf(selector) || (loose && this.#reaches(selector, set));
      return counts ? this.#partByPods(selector, set) : 0;
    });
  }

  /** The largest share of any main entry point, over every mix of the weights and selectors in `views`. */
  mainShareOf(set, views: readonly Routing[] = [this.facts.network.routing], loose = false) {
    let most = 0;
    for (const { entryPoints } of views) {
      for (const entryPoint of entryPoints.values()) {
        if (this.isMain(entryPoint)) most = Math.max(most, this.shareOf(set, entryPoint, views, loose));
      }
    }
    return most;
  }

  /** What a revision had at an entry point under any mix of `views`. A new one is compared with the main ones. */
  formerShareOf(set, entryPoint: EntryPoint, views: readonly Routing[]) {
    const versions = views.flatMap(({ entryPoints }) => entryPoints.get(entryPoint.id) ?? []);
    if (versions.length === 0) return this.isMain(entryPoint) ? this.mainShareOf(set, views, true) : 0;
    return Math.max(...versions.map((version) => this.shareOf(set, version, views, true)));
  }

  /** The ReplicaSet that has all the traffic, if one has. */
  get sole() {
    const { replicaSets } = this.facts;
    const [only, other] = replicaSets.filter(
      (set) => (this.surges ? sizeOf(set) : this.mainShareOf(set)) > 0,
    );
    return other ? undefined : only;
  }

  /** The routings of the last `ms`, oldest first. */
  recent(ms: number) {
    return this.facts.network.routingsSince(this.facts.now - ms);
  }

  /** Its pods are refused, or one has failed or is still not ready at the progress deadline. */
  cannotGetPods(set) {
    const { pods, spec, plannedAt, now, isRefused } = this.facts;
    const since = Math.min(plannedAt, now);
    const overdue = now - (spec.progressDeadlineSeconds ?? 600) * 1000 + 1000;
    return isRefused(set) || pods.wasRefusedPods(set, since) || pods.hadSickPod(set, since, overdue);
  }

  /** Law 3: "Under a quota failure, those without traffic give way". Only to another revision that is short of pods. */
  givesWayToQuota(set) {
    const { replicaSets, pods, plannedAt, now } = this.facts;
    return replicaSets.some((other) => other !== set && pods.wasRefusedPods(other, Math.min(plannedAt, now)));
  }
}
