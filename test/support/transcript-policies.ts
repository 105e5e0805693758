import { parse } from 'yaml';
import { POLICY } from '../../lib/core/api/policy.ts';
import type { World } from './world.ts';

const FORBIDDEN = { status: 403, headers: {}, body: '{"message":"forbidden"}' };
const SERVED = { status: 200, headers: {}, body: '{}' };

export const POLICY_COMMANDS = {
  /** `policy {freeze: {reason: INC-42}}` sets the spec of the policy `production`, and `policy none` deletes it. */
  async policy(world: World, text: string) {
    if (text === 'none') await world.cluster.delete({ ...POLICY, name: 'production' });
    else
      await world.cluster.apply(
        { ...POLICY, metadata: { name: 'production' }, spec: parse(text) },
        { fieldManager: 'kubectl' },
      );
    await world.step();
    await world.settle();
  },
  /** `policies unreadable`, or `policies readable`. */
  policies(world: World, text: string) {
    const refusing = ({ path }) => {
      if (path.includes('/releasepolicies')) return FORBIDDEN;
      return path === `/apis/${POLICY.apiVersion}` ? SERVED : undefined;
    };
    world.embedded.intercept = text === 'unreadable' ? refusing : undefined;
    return world.step();
  },
};
