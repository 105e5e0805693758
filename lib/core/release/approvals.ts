/** An approver need not be able to write the Rollout, so it is the step that first sees an approval that records it. */
import type { ReleaseApproval } from '../api/policy.ts';
import { approvalsOf, grantOf, guardsFor, isListed } from '../gates/approvers.ts';
import { digestOf } from '../kube/digest.ts';
import { type Instant, instantOf } from '../kube/kube.ts';
import type { Command } from '../model/command.ts';
import { isSettled, type State } from '../model/state.ts';
import type { Facts } from '../snapshot/facts.ts';
import { withCommand } from './commands.ts';

/** A policy asks for 10 at most. More would count, but go unrecorded. */
const MOST_RECORDED = 20;

export function withApprovals(facts: Facts, state: State): { state: State; signings: Command[] } {
  if (isSettled(state)) return { state, signings: [] };
  const givenAt = ({ metadata }: ReleaseApproval): Instant =>
    instantOf(metadata.creationTimestamp) ?? facts.now;
  const keyOf = ({ metadata }: ReleaseApproval): string => digestOf([metadata.name, state.revision]);
  const counted = approvalsOf({ facts, state })
    .filter((one) =>
      guardsFor(facts.guards, grantOf(one)).some(({ approvers }) => isListed(approvers, one.spec.approver)),
    )
    .sort((a, b) => givenAt(a) - givenAt(b))
    .slice(0, MOST_RECORDED);
  const signings: Command[] = [];
  let next = state;
  for (const approval of counted.filter((one) => !state.signed?.includes(keyOf(one)))) {
    const { approver: sender, override, skipWaves, reason } = approval.spec;
    const command: Command = { verb: 'approve', key: keyOf(approval), sender, override, skipWaves, reason };
    next = {
      ...withCommand({ ...facts, now: givenAt(approval) }, next, command),
      signed: counted.map(keyOf),
    };
    signings.push(command);
  }
  return { state: next, signings };
}
