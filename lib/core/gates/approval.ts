import type { Guard } from '../model/guard.ts';
import { type Answer, type Approach, closed, OPEN } from './answer.ts';
import { approveCommandOf, signersOf } from './approvers.ts';

export function approvalAnswer(
  { policy, count, approvers }: Extract<Guard, { kind: 'approval' }>,
  approach: Approach,
): Answer {
  const signers = signersOf(approach, approvers, 'approval');
  if (signers.length >= count) return OPEN;
  const { approvals } = approach.facts;
  const tally = approvals?.failure
    ? `they cannot be read: ${approvals.failure}`
    : `it has ${signers.length > 0 ? `that of ${signers.join(', ')}` : 'none'}`;
  return closed({
    gate: `approval ${policy}`,
    subject: 'an approval',
    message: `policy ${policy} asks for ${count === 1 ? 'an approval' : `${count} approvals`}, and ${tally}`,
    remedy: `ask one of ${approvers.join(', ')} to run \`${approveCommandOf(approach)}\``,
  });
}
