import { albVerifier } from '../../../lib/reconcile/alb/alb.ts';
import { colourOf } from '../shop.ts';
import { World, type WorldOptions } from '../world.ts';
import { Balancer, type BalancerOptions } from './balancer.ts';
import { gatesOf, isUp, selects } from './controller.ts';

/** A balancer in a World, which keeps the worst that its requests could have met. */
export class Gauge extends Balancer {
  /** Each way in which a request could have failed, and each wanted pod that was stranded at its gate. */
  readonly failures = new Set<string>();
  /** Colours whose pods fail the balancer's health check, though they are ready. */
  readonly sick = new Set<string>();
  /** By door: the fewest healthy targets that there were. Behind a split, one at 25% counts as four. */
  fewest: Record<string, number> = {};
  /** By door: the colours that got requests, in the order that they first did. */
  reached: Record<string, string[]> = {};
  /** The colours of the pods that were made with no readiness gate. */
  readonly ungated: string[] = [];
  readonly #world: World;

  constructor(world: World, options: BalancerOptions) {
    super(world.embedded, world.clock, options);
    this.#world = world;
    this.elb.fails = (pod) => this.sick.has(colourOf(pod));
    this.controller.onPass = () => this.#probe();
    world.embedded.onWrite(({ before, after }) => {
      if (!before && after.kind === 'Pod' && gatesOf(after).length === 0) this.ungated.push(colourOf(after));
    });
  }

  /** Forgets all but the present. */
  begin() {
    this.failures.clear();
    this.ungated.length = 0;
    this.fewest = {};
    this.reached = {};
    this.#probe();
  }

  #legsOf(balancer: string) {
    return this.legs.filter(({ door, byHeader }) => door.startsWith(`${balancer}/`) && !byHeader);
  }

  /** The colour of each healthy target behind a Service. */
  healthy(service: string, balancer = 'web'): string[] {
    return (this.#legsOf(balancer).find((leg) => leg.service === service)?.healthy ?? []).map(colourOf);
  }

  /** Percent by colour, of the requests that have no special header, at a balancer's first rule. */
  traffic(balancer = 'web') {
    const legs = this.#legsOf(balancer);
    const percents = {};
    for (const { share, healthy } of legs.filter(({ door, share }) => door === legs[0].door && share > 0)) {
      const colours = healthy.length > 0 ? healthy.map(colourOf) : ['nothing'];
      for (const colour of colours) percents[colour] = (percents[colour] ?? 0) + share / colours.length;
    }
    return Object.fromEntries(
      Object.entries<number>(percents).map(([key, part]) => [key, Math.round(part * 100)]),
    );
  }

  /** Pods of a revision that is on its way out need pass no gate. */
  #isWanted(colour: string) {
    const { rollout, status } = this.#world;
    return status.abort ? this.#world.hash(colour) === status.stableRS : colour === colourOf(rollout);
  }

  /** It was told to stop, and its `preStop` hook still sleeps. */
  #isLingering({ metadata, spec }) {
    const seconds = spec.containers[0].lifecycle?.preStop?.sleep?.seconds ?? 0;
    return this.#world.clock.now() < Date.parse(metadata.deletionTimestamp) + seconds * 1000;
  }

  #probe() {
    for (const pod of this.controller.stranded.filter((one) => this.#isWanted(colourOf(one))))
      this.failures.add(`a ${colourOf(pod)} pod is stranded at its gate`);
    for (const { door, service, share, healthy } of this.legs.filter(({ share }) => share > 0)) {
      const group = `${door.split('/')[0]}/${service}`;
      if (healthy.length === 0) this.failures.add(`${group} has no healthy target`);
      this.fewest[door] = Math.min(this.fewest[door] ?? Infinity, Math.floor(healthy.length / share + 1e-6));
      this.reached[door] = [...new Set([...(this.reached[door] ?? []), ...healthy.map(colourOf)])];
      for (const pod of healthy) {
        const now = this.#world.object('Pod', pod.metadata.name);
        // A pod that goes while its Service still selects it cannot be covered by a route, however late the controller.
        if (
          !(now && (isUp(now) || this.#isLingering(now))) &&
          !selects(this.controller.service(service), now ?? pod)
        )
          this.failures.add(`${group} sends to a stopped ${colourOf(pod)} pod`);
      }
    }
  }
}

export interface Setting extends WorldOptions, BalancerOptions {
  /** Sluice may ask ELB. */
  verified?: boolean;
  /** A colour that fails the health check from the start. */
  sick?: string;
  /** A Service to bind by hand. */
  byHand?: string;
}

/** A Rollout behind a balancer that has caught up. It is Healthy, unless a colour is `sick`. */
export async function behindBalancer(manifests: object[], setting: Setting = {}) {
  const { verified = true, sick, byHand, runner } = setting;
  const verify = verified ? (cluster) => albVerifier(cluster, async () => balancer.elb) : undefined;
  const world = new World({ drive: 'watch', ...setting, runner: { ...runner, verify } });
  const balancer: Gauge = new Gauge(world, { rules: 2, ...setting });
  if (sick) balancer.sick.add(sick);
  if (byHand) balancer.bindByHand(byHand);
  await world.apply(manifests);
  if (!sick && world.object('Rollout', 'web')) await world.untilPhase('Healthy');
  await world.advance(180);
  world.begin();
  balancer.begin();
  return { world, balancer };
}

/** Releases a colour, and waits until the one before it is gone. */
export async function finish(world: World, colour: string, former: string) {
  await world.release(colour);
  await world.untilPhase('Healthy');
  await world.until(() => world.sizes[former] === 0);
  await world.advance(120);
}
