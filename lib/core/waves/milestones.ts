/** A Rollout cannot know who follows it, so each keeps its milestones. They ride on writes of the state that are made anyway. */

import { hash as hashOf } from 'node:crypto';
import type { Rollout } from '../api/rollout.ts';
import { sameData } from '../kube/digest.ts';
import { type Hash, type Instant, instantOf, type PodTemplate } from '../kube/kube.ts';
import { bakeSecondsOf } from '../model/guard.ts';
import { ownProjectionIn } from '../model/projection.ts';
import { withHash } from '../model/revision.ts';
import { type State, storedIn } from '../model/state.ts';
import { isTenure, type Milestone, partsIn, type Tenure } from '../model/version.ts';
import type { Facts } from '../snapshot/facts.ts';

const MILESTONES_KEPT = 12;

export const digestsOf = (parts: readonly string[]): string[] =>
  parts.map((part) => hashOf('sha256', part, 'base64url').slice(0, 8));

export const templateOf = (
  { revisions, spec }: Facts,
  { candidate }: State,
  hash: Hash,
): PodTemplate | undefined =>
  withHash(revisions, hash)?.replicaSet.spec.template ?? (hash === candidate ? spec?.template : undefined);

/** When status says that this revision's release was completed, as Argo's does too. */
function completionOf({ status }: Rollout, hash: Hash | undefined): Instant | undefined {
  const { status: completed, lastTransitionTime } =
    status?.conditions?.find(({ type }) => type === 'Completed') ?? {};
  const same = status?.stableRS === hash && status?.currentPodHash === hash;
  return same && completed === 'True' ? instantOf(lastTransitionTime) : undefined;
}

/** Newest first. A Rollout that has kept none, such as one of Argo's, has only the template that it is Healthy on. */
export function milestonesIn(rollout: Rollout): Milestone[] {
  const { metadata, spec, status } = rollout;
  const [{ state }, shown] = [storedIn(rollout), ownProjectionIn(status)];
  // A state that a backup has restored may know nothing of a rollback.
  const kept = state && state.epoch >= (shown?.epoch ?? 0) ? state.milestones : undefined;
  const [hash = '', at] = [status?.stableRS, completionOf(rollout, status?.stableRS)];
  const current = status?.phase === 'Healthy' && status.observedGeneration === String(metadata.generation);
  if (kept || !current || at === undefined || !spec.template || spec.replicas === 0) return kept ?? [];
  return [
    {
      kind: 'stable',
      of: digestsOf(partsIn(spec.template)),
      hash,
      at,
      baking: shown?.bake !== undefined || undefined,
    },
  ];
}

function withRejection(milestones: Milestone[], of: string[]): Milestone[] {
  const stable = milestones.find(isTenure)?.of ?? [];
  const lost = of.filter((part) => !stable.includes(part));
  const known = milestones.find((one) => sameData(one.of, of))?.kind === 'rejected';
  return known || lost.length === 0 ? milestones : [{ kind: 'rejected', of, lost }, ...milestones];
}

function withStable({ rollout, revisions, now }: Facts, state: State, of: string[]): Milestone[] {
  const { stable: hash, milestones = [], verdicts } = state;
  const [last, ...earlier] = milestones.filter(isTenure);
  // A change of settings leaves the version stable.
  if (last && sameData(last.of, of)) return milestones.map((one) => (one === last ? { ...last, hash } : one));
  // With `replicas: 0` a release passes every gate, and its image has never run. Its time and its bake begin with its first pod.
  const returned = state.abort !== undefined || state.skip === 'rollback';
  if (!returned && !withHash(revisions, hash)?.available) return milestones;
  const due = last && !returned && bakeSecondsOf(rollout) > 0;
  const unbaked = state.bake !== undefined || due || earlier.find((one) => sameData(one.of, of))?.baking;
  const at = (last ? undefined : completionOf(rollout, hash)) ?? now;
  const next: Milestone[] = [
    { kind: 'stable', of, hash, at, baking: unbaked ? true : undefined },
    ...milestones,
  ];
  const rolledBack = verdicts?.some((one) => one.hash === last?.hash && one.outcome === 'rolled-back');
  return last && rolledBack ? withRejection(next, last.of) : next;
}

export function milestonesOf(facts: Facts, state: State): State['milestones'] {
  const { stable, candidate, abort, verdicts } = state;
  const digestsAt = (hash: Hash): string[] | undefined => {
    const template = templateOf(facts, state, hash);
    return template && digestsOf(partsIn(template));
  };
  // A template that is made up from pods has the sidecars that a webhook gave them.
  if (facts.unread.has('replicaSets')) return state.milestones;
  const good = verdicts?.some(({ hash, outcome }) => hash === stable && outcome === 'promoted');
  const [served, rejected] = [good && digestsAt(stable), abort && digestsAt(candidate)];
  const standing = served ? withStable(facts, state, served) : (state.milestones ?? []);
  const all = rejected ? withRejection(standing, rejected) : standing;
  // The oldest go first: a tenure that outlived its rejection would count again.
  const current = all.findIndex(isTenure);
  return all.length > 0 ? all.filter((_, index) => index < MILESTONES_KEPT || index === current) : undefined;
}

/** Stable's, if no bake of it has run to its end. */
export function unbakedIn({ milestones, stable }: State): Tenure | undefined {
  const tenure = milestones?.find(isTenure);
  return tenure?.baking && tenure.hash === stable ? tenure : undefined;
}

export function bakedIn(state: State): State {
  const unbaked = unbakedIn(state);
  const milestones = state.milestones?.map((one) => (one === unbaked ? { ...one, baking: undefined } : one));
  return { ...state, bake: undefined, milestones };
}
