import { parse } from 'yaml';
import { call } from '../gates/approvals/rig.ts';
import type { Guarded } from '../gates/rig.ts';

export const APPROVAL_COMMANDS = {
  /** `as ann approve {reason: CHG-1}` sends a command in a name that IAM has vouched for. */
  async as(world: Guarded, text: string) {
    const [, sender, verb, yaml] = text.match(/^(\S+) (\S+)\s*(.*)$/s);
    const route = `rollouts/${world.name}/${verb}`;
    const { status, detail } = await call(world, sender, 'POST', route, parse(yaml) ?? undefined);
    if (status !== 200) world.journal.push({ at: world.clock.now(), line: `refused ${status}: ${detail}` });
  },
};
