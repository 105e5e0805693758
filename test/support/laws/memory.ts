/** The laws that one write cannot break alone: no churn, kept pods, and no gain only to shrink. */
import type { Routing } from '../../../lib/local/traffic/routing.ts';
import { turnsBack } from './course.ts';
import { gatesOf } from './gates.ts';
import { above, hashOf, sizeOf } from './objects.ts';
import type { Release } from './release.ts';

export class Memory {
  /** When someone else, or the cluster, last changed what is wanted or possible. */
  disturbedAt = -Infinity;
  /** By hash: Sluice's last shrink, and its last gain of traffic. */
  readonly #cuts = new Map<string, { size: number; plannedAt: number }>();
  readonly #gains = new Map<string, { share: number; plannedAt: number }>();
  /** When status last showed an abort. */
  abortShownAt = -Infinity;

  /** Law 3: "Each ReplicaSet has one wanted size". A command, an edit or a verdict may change it. */
  #isCalmSince({ facts: { course, spec, guards } }: Release, since: number) {
    const verdicts = [...course.runs.values()].some(({ endedAt }) => endedAt >= since - 1);
    const timed = spec.progressDeadlineAbort || spec.restartAt || guards.mayHaveChangedSince(since);
    return (
      course.known &&
      this.disturbedAt < since &&
      course.pending(since - 1).length === 0 &&
      !verdicts &&
      !timed
    );
  }

  /** Law 4: "`abortScaleDownDelaySeconds: 0` and standby keep the very pods that ran". */
  #isKept(release: Release, set) {
    const { course, spec, plannedAt } = release.facts;
    const { abort, currentPodHash } = course.shown;
    if (
      !abort ||
      course.deleted ||
      currentPodHash !== hashOf(set) ||
      release.surges ||
      !release.isWanted(set)
    )
      return false;
    const lifted = course.pending(this.abortShownAt).some(({ verb, full }) => verb === 'retry' || full);
    const same = course.specs.every(
      (one) =>
        one.until < this.abortShownAt ||
        JSON.stringify([one.version, one.strategy]) === JSON.stringify([spec.version, spec.strategy]),
    );
    return (
      course.known &&
      release.strategy.abortScaleDownDelaySeconds === 0 &&
      same &&
      !lifted &&
      plannedAt > this.abortShownAt
    );
  }

  *resize(release: Release, set, size: number) {
    const hash = hashOf(set);
    const [cut, gain] = [this.#cuts.get(hash), this.#gains.get(hash)];
    if (size > sizeOf(set)) {
      this.#cuts.delete(hash);
      // "Sizes look ahead over steps that take no time". Law 2: "At surge pace pods are the traffic", so a step
      // that lowers the weight removes pods.
      const waits =
        release.canary?.analysis ||
        gatesOf(release.facts.spec.strategy).some(({ seconds }) => seconds > 0 && seconds < Infinity);
      if (
        cut &&
        this.#isCalmSince(release, cut.plannedAt) &&
        !waits &&
        !(release.surges && turnsBack(release.canary))
      )
        yield `law 3: ${hash} went from ${cut.size} pods to ${sizeOf(set)}, and now back to ${size}`;
    }
    // Law 2: "A lower `spec.replicas` caps every revision at once."
    if (size >= Math.min(sizeOf(set), release.replicas) || release.givesWayToQuota(set)) return;
    this.#cuts.set(hash, {
      size: sizeOf(set),
      plannedAt: Math.min(release.facts.plannedAt, release.facts.now),
    });
    if (this.#isKept(release, set) && !release.facts.spec.restartAt)
      yield `law 4: kept ${hash} shrinks to ${size}`;
    // A later step may lower the size: then it was not "above its wanted size" when it gained.
    const resized =
      release.canary?.steps?.some(({ setCanaryScale }) => setCanaryScale) || turnsBack(release.canary);
    if (
      gain &&
      !release.surges &&
      !resized &&
      this.#isCalmSince(release, gain.plannedAt) &&
      !above(gain.share, release.mainShareOf(set))
    )
      yield `law 1: ${hash} gained traffic with ${sizeOf(set)} pods, only to shrink to ${size} under it`;
  }

  /** After a write that changed the routes from `before`. */
  *reroute(release: Release, before: Routing) {
    const { replicaSets, course, plannedAt, now } = release.facts;
    for (const set of replicaSets) {
      const [was, share] = [release.mainShareOf(set, [before], true), release.mainShareOf(set)];
      // Law 1: "above its wanted size", which is at least what "every mix of the old and new values" needs.
      const spare =
        sizeOf(set) > release.needOf(set, release.mainShareOf(set, release.recent(release.settleMs)));
      if (above(share, was) && spare)
        this.#gains.set(hashOf(set), { share, plannedAt: Math.min(plannedAt, now) });
      else if (above(was, share) || above(share, was)) this.#gains.delete(hashOf(set));
      if (above(share, 0.999) && above(share, was)) course.serves(hashOf(set));
      // Law 1: "A candidate with no available pod gives its share back".
      if (!this.#isKept(release, set) || release.leftOf(set) === 0 || release.selectorsOn(set).length > 0)
        continue;
      // Law 4: "reachable through the canary or preview Service".
      const id = release.selectorsOn(set, before).find((one) => release.isCanarySelector(one));
      // Law 8: the way back "moves traffic [...] whatever else fails", by this leg if the other has come to select no pod.
      const needed = [...before.selectors].some(
        ([other, selector]) =>
          other !== id &&
          (release.isStableSelector(other) || release.isCheckSelector(other)) &&
          release.facts.network.podsBehind(selector).length === 0 &&
          !replicaSets.some((one) => release.names(selector, one)),
      );
      if (id && !needed && release.replicas > 0 && !release.givesWayToQuota(set))
        yield `law 4: kept ${hashOf(set)} can no longer be reached through ${id}`;
    }
  }
}
