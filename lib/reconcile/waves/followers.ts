import { AFTER } from '../../core/kube/keys.ts';
import type { KubeObject } from '../../core/kube/kube.ts';
import { storedIn } from '../../core/model/state.ts';
import { type Place, placeOf, wavesOf } from '../../core/model/upstream.ts';

/** Who follows whom, shared by the watches of one tick, so that a change in one cluster wakes a release in another. */
export class Followers {
  /** Of those with a release that an upstream could let go or stop. */
  readonly #wakes = new Map<Place, () => void>();
  /** A link lasts for the tick. One that is out of date costs a step. */
  readonly #byUpstream = new Map<Place, Set<Place>>();
  /** All that a follower reads of each upstream, as last seen. */
  readonly #told = new Map<Place, string>();

  link(cluster: string, rollout: KubeObject, wake?: () => void): void {
    const place = placeOf(cluster, rollout);
    const upstreams = wavesOf(rollout).map(({ upstream }) => upstream);
    if (wake && upstreams.length > 0) this.#wakes.set(place, wake);
    else this.#wakes.delete(place);
    for (const upstream of upstreams)
      this.#byUpstream.set(upstream, (this.#byUpstream.get(upstream) ?? new Set<Place>()).add(place));
  }

  /** Wakes all that are downstream of a Rollout, if this change may matter to them. */
  tell(cluster: string, rollout: KubeObject, deleted: boolean): void {
    const place = placeOf(cluster, rollout);
    if (!this.#byUpstream.has(place)) return;
    const { milestones = rollout.status, bake } = storedIn(rollout).state ?? {};
    const news = JSON.stringify([deleted, milestones, bake, rollout.metadata.annotations?.[AFTER]]);
    if (this.#told.get(place) === news) return;
    this.#told.set(place, news);
    const downstream = new Set(this.#byUpstream.get(place));
    for (const one of downstream) {
      this.#wakes.get(one)?.();
      for (const further of this.#byUpstream.get(one) ?? []) downstream.add(further);
    }
  }
}
