/** A team may name any Rollout in the fleet, so no message tells more of one than how this version stands there. */

import { timestampOf } from '../kube/kube.ts';
import { oneLine } from '../kube/problem.ts';
import type { Guard } from '../model/guard.ts';
import { withHash } from '../model/revision.ts';
import { isSettled } from '../model/state.ts';
import { lineageOf, type Place, partsOf } from '../model/upstream.ts';
import { versionOf } from '../model/version.ts';
import type { Wait } from '../model/wait.ts';
import { templateOf } from '../waves/milestones.ts';
import { type Standing, standingOf } from '../waves/standing.ts';
import { type Answer, type Approach, closed, OPEN } from './answer.ts';
import { approveCommandOf, signersOf } from './approvers.ts';

export const isWaveWait = ({ gate }: Wait): boolean => gate?.startsWith('wave ') ?? false;

/** What the candidate brings over stable; or, once it is promoted, over the revision that was stable before. */
export function versionUnderTest({ facts, state }: Pick<Approach, 'facts' | 'state'>): string[] | undefined {
  const { stable, candidate, verdicts = [] } = state;
  const former = verdicts.find(({ hash, outcome }) => hash !== stable && outcome === 'promoted')?.hash ?? '';
  const replaced = withHash(facts.revisions, isSettled(state) ? former : stable);
  const template = templateOf(facts, state, candidate);
  return template && versionOf(template, replaced?.replicaSet.spec.template);
}

/** The CLI may know the fleet's clusters by other names. It goes on with a release that the functions have let in. */
const isLetIn = ({ facts, state }: Approach, gate: string): boolean =>
  Boolean(facts.guest && withHash(facts.revisions, state.candidate)?.size && !state.barred?.includes(gate));

function progressOf(standing: Standing, what: string): Pick<Wait, 'message' | 'remedy' | 'until'> {
  if (standing.kind === 'overtaken')
    return {
      message: `moved on from ${what} before it was proven`,
      remedy: 'release the version that replaced it',
    };
  if (standing.kind !== 'serving')
    return {
      message: `has not served ${what}`,
      remedy: 'release it there first, and check the name in sluice/after',
    };
  const { baking, until } = standing;
  const message = `${baking ? 'is baking' : 'must serve'} ${what}${until ? ` until ${timestampOf(until)}` : ''}`;
  return until ? { message, until } : { message: `has not finished baking ${what}` };
}

export function waveAnswer(
  { upstream, seconds, approvers }: Extract<Guard, { kind: 'wave' }>,
  approach: Approach,
): Answer {
  const { facts, state, exposed } = approach;
  const gate = `wave ${upstream}`;
  const hotfix = `a hotfix can skip it with \`${approveCommandOf(approach)} --skip-waves --reason TEXT\``;
  const held = (predicate: string, advice?: string, more?: Pick<Wait, 'until' | 'rejected'>): Answer => {
    const remedy = [advice, !isSettled(state) && hotfix].filter(Boolean).join('; ') || undefined;
    return closed({
      gate,
      subject: 'an earlier wave',
      message: `upstream ${upstream} ${predicate}`,
      remedy,
      ...more,
    });
  };
  const version = versionUnderTest(approach);
  if (version?.length === 0 || signersOf(approach, approvers, 'skip').length > 0) return OPEN;
  const sighting = facts.upstreams?.seen.get(upstream);
  if (!version || !facts.upstreams || !sighting) return held('has yet to be read');
  if (sighting.kind === 'unreadable')
    return held(`cannot be read: ${sighting.failure}`, 'the release goes on by itself once it can');
  if (sighting.kind === 'unknown') {
    const where = facts.guest ? 'no context that this command uses' : 'not one that Sluice serves';
    const predicate = `is in the cluster "${partsOf(upstream).cluster}", which is ${where}`;
    return isLetIn(approach, gate) ? OPEN : held(predicate, 'check the name in sluice/after');
  }

  const { own, seen } = facts.upstreams;
  const standingAt = (place: Place): Standing => {
    const found = seen.get(place);
    return standingOf(found?.kind === 'read' ? found.rollout : undefined, version, seconds, facts.now);
  };
  const what = oneLine(version.join(', ')).slice(0, 300);
  const lineage = lineageOf(upstream, seen);
  const rejecter = lineage.find((place) => place !== own && standingAt(place).kind === 'rejected');
  if (rejecter) {
    const predicate = `${rejecter === upstream ? 'has' : 'follows a Rollout that has'} rejected ${what}`;
    // A hotfix is not to be aborted because its override cannot be read just now.
    const unsure = state.signed?.length && (facts.approvals?.failure ?? facts.policies?.failure);
    if (exposed && !unsure) return { kind: 'fail', cause: `upstream ${upstream} ${predicate}` };
    return held(predicate, 'release another version, or retry this one there', { rejected: true });
  }
  // Once the version is stable here, only a rejection matters.
  if (isSettled(state)) return OPEN;
  if (lineage.includes(own))
    return held('waits for this Rollout in turn, in a cycle', 'take one of them out of sluice/after');
  const standing = standingAt(upstream);
  if (standing.kind === 'proven') return OPEN;
  const { message, remedy, until } = progressOf(standing, what);
  return held(message, remedy, { until });
}
