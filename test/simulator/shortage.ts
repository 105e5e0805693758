/** Law 1 behind a load balancer, where a pod carries requests only as a healthy target. */
import type { Balancer, Leg } from '../support/balancer/balancer.ts';
import { isUp, selects } from '../support/balancer/controller.ts';
import { hashOf, roundUp, STALL_MS } from '../support/laws/objects.ts';

/** A write may be planned this long before it lands, and a new pod then needs 55 s to pass its gate. */
const MEMORY_MS = STALL_MS + 60_000;
/** From a change to a Service until the listener has it. */
const RULES_MS = 2000;

/** What it needs of the simulation. */
interface Stage {
  clock: { now(): number };
  rollout;
  embedded;
  admission: { isHostile: boolean };
  laws: { courseOf(namespace: string, name: string) };
}

/** Compares the healthy targets at each door with what they were, whenever the controller is at work. */
export class Shortage {
  /** When someone else last took a pod away, or changed a route or a size. */
  #upsetAt = -Infinity;
  /** The Services that someone has deleted, and when one of them was last made again. */
  readonly #deleted = new Set<string>();
  #remadeAt = -Infinity;
  readonly #balancer: Balancer;
  readonly #sim: Stage;
  /** By door: how many replicas' worth of requests it could carry. */
  #had = new Map<string, number>();

  constructor(balancer: Balancer, sim: Stage) {
    this.#balancer = balancer;
    this.#sim = sim;
  }

  see({ actor, before, after, at }) {
    const lost = actor === 'kubelet' && isUp(before) && !(after && isUp(after));
    const meddled = /kubectl|argocd/.test(actor) && before && /Service|Ingress|ReplicaSet/.test(before.kind);
    if (lost || meddled) this.#upsetAt = at;
    if (before?.kind === 'Service' && !after) this.#deleted.add(before.metadata.name);
    if (after?.kind === 'Service' && !before && this.#deleted.has(after.metadata.name)) this.#remadeAt = at;
  }

  *breaches() {
    const loaded = this.#balancer.legs.filter(({ share }) => share > 0);
    const [had, has] = [this.#had, new Map<string, number>()];
    for (const { door, share, healthy } of loaded)
      has.set(door, Math.min(has.get(door) ?? Infinity, healthy.length / share));
    this.#had = has;
    for (const leg of loaded.filter(({ door, share, healthy }) => healthy.length / share < had.get(door))) {
      const need = this.#needOf(leg);
      if (leg.healthy.length < need)
        yield `law 1: ${leg.door} sends ${Math.round(leg.share * 100)}% to ${leg.service}, which has ${leg.healthy.length} of ${need} healthy targets`;
    }
  }

  #needOf({ door, service, share, byHeader }: Leg) {
    const { rollout, clock, laws, admission } = this.#sim;
    const since = clock.now() - MEMORY_MS;
    if (!rollout || rollout.metadata.deletionTimestamp || this.#upsetAt > since) return 0;
    // "They bind Sluice's own writes": the controller now applies what it could not while that Service was missing.
    if (clock.now() - this.#remadeAt <= RULES_MS) return 0;
    const course = laws.courseOf(rollout.metadata.namespace, rollout.metadata.name);
    // Law 8: the way back "moves traffic [...] whatever else fails or is refused".
    if (course.mayHaveAborted && admission.isHostile) return 0;
    const specs = course.specs.filter(({ until }) => until > since);
    const replicas = Math.min(...specs.map((spec) => spec.replicas));
    // "They bind Sluice's own writes": it steers no selector of a root Service, or of one that the spec does not name.
    const held = new RegExp(`(?<!root)Service":"${service}"`);
    if (replicas === 0 || !specs.every(({ strategy }) => held.test(JSON.stringify(strategy)))) return 0;
    // Law 2: "`maxSurge` and `maxUnavailable` take this law's place", and one replica with no surge is downtime.
    const surgeless = ({ strategy: { canary } }) => canary?.maxSurge === 0 && !canary.trafficRouting;
    if (replicas === 1 && specs.some(surgeless)) return 0;
    // "one is also enough for a preview, header or mirror route"
    // With no router, "`maxSurge` and `maxUnavailable` take this law's place" behind a former router's Ingress too.
    const routed = specs.every(({ strategy }) => strategy.canary?.trafficRouting);
    const main = door.startsWith('to-') ? service === 'web-active' : routed && !byHeader;
    // Law 1 itself judges the number of pods, of which `setCanaryScale` may ask for fewer.
    const selector = this.#balancer.controller.service(service);
    const pods = this.#sim.embedded.list({ apiVersion: 'v1', kind: 'Pod' }, rollout.metadata.namespace);
    // "min(its intended size, ...)" is as of the write, which the listener follows late. Pods made since do not count.
    const wasMade = ({ metadata }) => Date.parse(metadata.creationTimestamp) < clock.now() - RULES_MS;
    const up = pods.filter((pod) => isUp(pod) && wasMade(pod) && selects(selector, pod));
    // "a broken stable never blocks its fix": in an overlap with the fix, it carries what it can.
    const { stableRS, currentPodHash } = course.shown;
    const [stable, fix] = [stableRS, currentPodHash].map(
      (hash) => up.filter((pod) => hashOf(pod) === hash).length,
    );
    const isMended =
      stableRS !== currentPodHash && stable > 0 && fix > 0 && stable < roundUp(replicas * 0.75);
    const fullOf = (count: number) => Math.min(roundUp(share * count), isMended ? stable : up.length);
    // "An abort or a rollback needs three quarters of that", and a restart may take what `maxUnavailable` allows.
    const restarting = specs.some(({ restartAt }) => restartAt);
    const needs = specs.map(
      ({ replicas: count }) =>
        roundUp(fullOf(count) * (course.mayHaveAborted ? 0.75 : 1)) -
        (restarting ? Math.floor(count / 4) : 0),
    );
    return Math.max(1, main ? Math.min(...needs) : 1);
  }
}
