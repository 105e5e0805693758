import { expect, test } from 'vitest';
import { templateDigestOf } from '../../lib/core/gates/approvers.ts';
import { versioned, versionsOf } from '../../lib/core/model/template-config.ts';
import { Guarded, policy } from '../gates/rig.ts';
import { blueGreen } from '../support/builders.ts';
import { settings, tracking } from '../support/config-world.ts';

const relabelled = (colour: string) => ({
  ...settings(colour),
  metadata: { name: 'settings', labels: { chart: '2' } },
});

/** New values wait for one approver. */
async function held() {
  const world = await Guarded.serving(tracking(blueGreen({ replicas: 1 })));
  expect(world.state.v).toBe(2);
  world.embedded.put(policy({ approvals: { count: 1, approvers: ['ana'] } }));
  await world.apply(settings('yellow'));
  await world.advance(120);
  expect([await world.closed(), world.created]).toEqual([['approval production'], []]);
  const template = templateDigestOf(versioned(world.rollout.spec.template, versionsOf(world.state.config)));
  return { world, approve: () => world.sign('ana', { template }) };
}

test('an approval is for the values that were waiting, and no others', async () => {
  const { world, approve } = await held();
  await approve();
  await world.apply(settings('blue'));
  await world.advance(300);
  expect([await world.closed(), world.created]).toEqual([['approval production'], []]);
  // Stable's, and the waiting candidate's.
  expect(world.replicaSets).toHaveLength(2);
});

test('a new label on a source voids no approval', async () => {
  const { world, approve } = await held();
  await approve();
  await world.apply(relabelled('yellow'));
  await world.advance(300);
  expect([world.status.phase, world.state.revision, world.created.length]).toEqual(['Healthy', 2, 1]);
});

test('nor does it lift the abort of a release that never had a pod', async () => {
  const { world } = await held();
  await world.abort();
  await world.apply(relabelled('yellow'));
  await world.advance(120);
  await world.step();
  expect([world.status.abort, world.state.revision]).toEqual([true, 2]);
});
