import type { Guard } from '../model/guard.ts';
import { type Answer, closed } from './answer.ts';

/** Rules that cannot be known may hold a freeze. */
export function policyAnswer({ policy, problem }: Extract<Guard, { kind: 'policy' }>): Answer {
  if (policy === undefined)
    return closed({
      gate: 'policy',
      subject: 'the release policies',
      message: `release policies cannot be read: ${problem}`,
      remedy: 'have an operator run `sluice install`, which grants that',
    });
  return closed({
    gate: `policy ${policy}`,
    subject: 'a valid policy',
    message: `policy ${policy} is invalid: ${problem}`,
    remedy: 'have an operator mend it; `sluice lint FILE` checks it first',
  });
}
