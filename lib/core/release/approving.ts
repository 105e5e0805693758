/** Whether a person's word would count, and the object that keeps it. The gates ask again at every step. */
import { hash } from 'node:crypto';
import { APPROVAL, APPROVAL_LABEL, type ReleaseApproval } from '../api/policy.ts';
import {
  type Grant,
  grantOf,
  guardsFor,
  isAuthor,
  isListed,
  needsSecondPerson,
  personOf,
  type Release,
  type Signable,
  signersOf,
  templateDigestOf,
} from '../gates/approvers.ts';
import { answerOf } from '../gates/gate.ts';
import { canonical } from '../kube/digest.ts';
import { Refusal } from '../kube/refusal.ts';
import type { Command } from '../model/command.ts';
import { isSettled } from '../model/state.ts';
import { isPinnedHere, refusalOf } from './commands.ts';

export type Approving = Omit<Extract<Command, { verb: 'approve' }>, 'key' | 'sender'>;

export interface Caller {
  /** As IAM or the API server reports it. */
  name: string;
  /** The sender that their other commands bear, if that is not their name. */
  sender?: string;
}

const isUnderWay = ({ state }: Release): boolean => !isSettled(state) && !state.abort;

const isClosed = (release: Release, guard: Signable): boolean =>
  answerOf(guard, { ...release, exposed: false }).kind !== 'open';

/** The name under which this person already counts towards a guard. */
const signatureOf = (release: Release, guard: Signable, name: string, grant: Grant): string | undefined =>
  signersOf(release, guard.approvers, grant).find((signer) => personOf(signer) === personOf(name));

function objectionOf(release: Release, { name, sender }: Caller, grant: Grant): Refusal | undefined {
  const { facts, state } = release;
  const { namespace, name: rollout } = facts.rollout.metadata;
  if (state.abort) return refusalOf(facts, 'is aborted; it can be approved once it is retried');
  if (isSettled(state)) return refusalOf(facts, 'has no release under way, so there is nothing to approve');
  const guards = guardsFor(facts.guards, grant);
  if (guards.length === 0 && grant === 'skip')
    return refusalOf(facts, 'has no sluice/after, so there is no wave to skip');
  if (guards.length === 0 && grant === 'override')
    return refusalOf(facts, 'is under no freeze and no window, and an override passes nothing else');
  if (guards.length === 0)
    return refusalOf(facts, 'needs no approval; it is an override that passes a freeze or a window');
  const listing = guards.filter(({ approvers }) => isListed(approvers, name));
  if (listing.length === 0) {
    const lists = guards.map(
      ({ policy = 'for its waves', approvers }) => `${policy} lists ${approvers.join(', ') || 'none'}`,
    );
    const detail = `${name} is not an approver of ${namespace}/${rollout}: policy ${[...new Set(lists)].join('; policy ')}`;
    return new Refusal(403, detail);
  }
  const sent = isAuthor(release, name) || (sender !== undefined && state.author === sender);
  if (sent && needsSecondPerson(release, grant)) {
    const alias = state.author === name ? '' : `, who cannot be told from ${name}`;
    const detail = `revision ${state.revision} of ${namespace}/${rollout} was sent by ${state.author}${alias}; someone else must approve it`;
    return new Refusal(403, detail);
  }
  const signatures = listing.map((guard) => signatureOf(release, guard, name, grant));
  return signatures.every(Boolean)
    ? refusalOf(facts, `has the ${grant} of ${signatures[0]}, who cannot be told from ${name}`)
    : undefined;
}

export const awaitsApprover = (release: Release): boolean =>
  isUnderWay(release) &&
  release.facts.guards.some(
    (guard) => 'approvers' in guard && guard.approvers.length > 0 && isClosed(release, guard),
  );

/** It would be taken, and count towards a guard that is closed. */
export const wouldHelp = (release: Release, caller: Caller, grant: Grant): boolean =>
  !objectionOf(release, caller, grant) &&
  guardsFor(release.facts.guards, grant).some(
    (guard) =>
      isClosed(release, guard) &&
      isListed(guard.approvers, caller.name) &&
      !signatureOf(release, guard, caller.name, grant),
  );

/** Throws a `Refusal` unless the release is the one that the approver saw. The same word always has the same name. */
export function approvalFor({ facts, state }: Release, approver: string, asked: Approving): ReleaseApproval {
  const { namespace = '', name, uid = '' } = facts.rollout.metadata;
  if (!facts.spec || facts.problems.length > 0)
    throw refusalOf(facts, `has an invalid spec (${facts.problems[0]})`);
  const { revision } = state;
  const template = templateDigestOf(facts.spec.template);
  if ((asked.revision ?? revision) !== revision)
    throw refusalOf(facts, `is at revision ${revision}, not ${asked.revision}`);
  if ((asked.template ?? template) !== template)
    throw refusalOf(facts, 'has another pod template than the one that was shown; look at it again');
  if (!isPinnedHere(facts, state, asked))
    throw refusalOf(facts, 'has moved on since it was shown; look at it again');
  const skipWaves = asked.skipWaves || undefined;
  const override = asked.override || skipWaves;
  const suffix = hash('sha256', canonical([uid, template, approver, override && revision, skipWaves])).slice(
    0,
    20,
  );
  const prefix = `${namespace}-${name}`.replaceAll('.', '-').slice(0, 200);
  const reason = asked.reason?.trim() || undefined;
  return {
    ...APPROVAL,
    metadata: { name: `${prefix}-${suffix}`, labels: { [APPROVAL_LABEL]: uid } },
    spec: { rollout: { namespace, name, uid }, template, revision, override, skipWaves, approver, reason },
  };
}

/** Whether two objects say the same, whatever their reasons. An approval is for a template, at any revision. */
export const isSameWord = ({ spec: a }: ReleaseApproval, { spec: b }: ReleaseApproval): boolean =>
  a.rollout?.uid === b.rollout.uid &&
  a.template === b.template &&
  a.approver === b.approver &&
  !a.skipWaves === !b.skipWaves &&
  (a.override ? b.override === true && a.revision === b.revision : !b.override);

/** Throws a `Refusal` if it would not count. One that has been given already is no fault, even once it is spent. */
export function isNeeded(release: Release, caller: Caller, approval: ReleaseApproval): boolean {
  const given = release.facts.approvals?.value?.some((one) => isSameWord(one, approval));
  const grant = grantOf(approval);
  if (given && !(isAuthor(release, caller.name) && needsSecondPerson(release, grant))) return false;
  const objection = objectionOf(release, caller, grant);
  if (objection) throw objection;
  return true;
}
