import type { Rollout } from '../../../lib/core/api/rollout.ts';
import { EPOCH } from '../../../lib/core/kube/keys.ts';
import type { ReplicaSet } from '../../../lib/core/kube/kube.ts';
import type { Routing } from '../../../lib/local/traffic/routing.ts';
import { underQuota } from './drain.ts';
import { hashOf, type Release, sizeOf } from './release.ts';

const epochOf = (set: ReplicaSet) => Number(set.metadata.annotations?.[EPOCH] ?? 0);

/** What laws 3 and 4 need to remember of one Rollout. */
export class Memory {
  /** Revisions that were aborted and have not grown since. */
  readonly aborted = new Set<string>();
  /** Sizes that Sluice cut, with nothing since that could excuse making those pods again. */
  readonly #shrunk = new Map<string, { size: number; epoch: number }>();
  /** Sizes when Sluice last wrote status, less what it cut since for any other cause than an abort. */
  #sizes = new Map<string, number>();
  #kept?: { hash: string; epoch: number; spec: string };

  /** Someone else changed what is wanted. */
  disturb() {
    this.#shrunk.clear();
  }

  /** Sluice wrote status, which it does once its other writes are done. */
  *project(release: Release) {
    const { rollout, replicaSets, replicas } = release.facts;
    const { abort, currentPodHash: hash, pauseConditions, canary } = rollout.status ?? {};
    if (pauseConditions?.length || canary?.currentStepAnalysisRunStatus || canary?.currentExperiment)
      this.disturb();
    const set = replicaSets.find((one) => hashOf(one) === hash);
    if (abort && hash) this.aborted.add(hash);
    const keeps = abort && set && !release.surges && release.strategy.abortScaleDownDelaySeconds === 0;
    const had = Math.min(this.#sizes.get(hash) ?? 0, replicas);
    if (keeps && !this.#kept && sizeOf(set) < had && !underQuota(release)) {
      yield `law 4: the abort took ${hash} from ${had} pods to ${sizeOf(set)}`;
    }
    this.#kept = keeps
      ? { hash, epoch: Math.max(...replicaSets.map(epochOf)), spec: wishOf(rollout) }
      : undefined;
    const podsOf = underQuota(release) ? release.facts.availableOf : sizeOf;
    this.#sizes = new Map(replicaSets.map((one) => [hashOf(one), podsOf(one)]));
  }

  /** A retry or a new template ends the keeping before status says so; the first shows as a higher stamp. */
  #keptOf({ facts: { rollout, replicaSets } }: Release) {
    const kept = this.#kept;
    if (!kept || !rollout.status?.abort || kept.spec !== wishOf(rollout)) return undefined;
    if (replicaSets.some((set) => epochOf(set) > kept.epoch)) return undefined;
    return replicaSets.find((set) => hashOf(set) === kept.hash);
  }

  *resize(release: Release, set: ReplicaSet, size: number) {
    const hash = hashOf(set);
    const { abort, epoch } = release.decided;
    if (!abort || epochOf(set) < epoch) this.#sizes.set(hash, Math.min(size, this.#sizes.get(hash) ?? 0));
    if (size < Math.min(sizeOf(set), release.facts.replicas)) {
      if (set === this.#keptOf(release) && !underQuota(release))
        yield `law 4: kept ${hash} shrinks to ${size}`;
      if (!underQuota(release)) this.#shrunk.set(hash, { size: sizeOf(set), epoch: epochOf(set) });
    } else if (size > sizeOf(set)) {
      const cut = this.#shrunk.get(hash);
      if (cut?.epoch === epochOf(set) && !turnsBack(release))
        yield `law 3: ${hash} went from ${cut.size} pods to ${sizeOf(set)}, and now back to ${size}`;
      this.#shrunk.delete(hash);
      if (!release.facts.rollout.status?.abort) this.aborted.delete(hash);
    }
  }

  *reroute(release: Release, before: Routing) {
    const set = this.#keptOf(release);
    if (release.facts.replicas === 0) return;
    if (!set || sizeOf(set) === 0 || release.selectorsOn(set, release.facts.network.routing).length > 0)
      return;
    const id = release.selectorsOn(set, before).find((one) => release.isCheckSelector(one));
    if (id) yield `law 4: kept ${hashOf(set)} can no longer be reached through ${id}`;
  }
}

const wishOf = ({ spec }: Rollout) => JSON.stringify([spec.template, spec.workloadRef, spec.strategy]);

/** Without a router pods are the weight, so steps that lower it ask for pods to go and come back. */
function turnsBack({ surges, canary }: Release) {
  const weights = (canary?.steps ?? []).flatMap(({ setWeight }) => setWeight ?? []);
  return surges && weights.some((weight, index) => weight < weights[index - 1]);
}
