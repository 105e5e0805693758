import type { Guard } from '../model/guard.ts';
import { type Answer, type Approach, closed, OPEN } from './answer.ts';
import { approveCommandOf, signersOf } from './approvers.ts';

export function approvalAnswer(
  { policy, count, approvers }: Extract<Guard, { kind: 'approval' }>,
  approach: Approach,
): Answer {
  const signers = signersOf(approach, approvers, 'approval');
  if (signers.length >= count) return OPEN;
  const tally = signers.length > 0 ? `that of ${signers.join(', ')}` : 'none';
  const asked = `policy ${policy} asks for ${count === 1 ? 'an approval' : `${count} approvals`}`;
  return closed({
    gate: `approval ${policy}`,
    subject: 'an approval',
    message: approach.facts.approvals?.failure ? asked : `${asked}, and it has ${tally}`,
    remedy: `ask one of ${approvers.join(', ')} to run \`${approveCommandOf(approach)}\``,
  });
}
