import { type Instant, timestampOf } from '../kube/kube.ts';
import { oneLine } from '../kube/problem.ts';
import type { Guard } from '../model/guard.ts';
import { type Answer, type Approach, closed, OPEN } from './answer.ts';
import { overrideRemedyOf, signersOf } from './approvers.ts';

export const hasThawed = (until: Instant | undefined, now: Instant): boolean =>
  until !== undefined && until <= now;

export function freezeAnswer(
  { policy, reason, until, approvers }: Extract<Guard, { kind: 'freeze' }>,
  approach: Approach,
): Answer {
  if (hasThawed(until, approach.facts.now) || signersOf(approach, approvers, 'override').length > 0)
    return OPEN;
  return closed({
    gate: `freeze ${policy}`,
    subject: 'a freeze to end',
    message: `policy ${policy} has frozen releases${until ? ` until ${timestampOf(until)}` : ''}: ${oneLine(reason)}`,
    remedy: overrideRemedyOf(approach, approvers) ?? `an operator can end it with \`sluice thaw ${policy}\``,
    until,
  });
}
