import { expect, test } from 'vitest';
import { POLICY } from '../../lib/core/api/policy.ts';
import { contextOf } from '../../lib/lambda/context.ts';
import { approvalPolicy } from '../../lib/operations/approval-policy.ts';
import { approvalsOf } from '../../lib/operations/doctor/approvals.ts';
import { sweepOf } from '../../lib/operations/doctor/sweeps.ts';
import { blueGreen, paint } from '../support/builders.ts';
import { World } from '../support/world.ts';
import { QUEUELESS } from './rig.ts';

const MINUTE = 60_000;

const sweepIn = (world: World, lastSweep?) =>
  sweepOf(contextOf(world.runner.deps, world.cluster), world.namespace, lastSweep);

async function pausedBy(pause: object) {
  const world = await World.given(blueGreen(pause), QUEUELESS);
  await world.release('yellow');
  await world.untilPhase('Paused');
  return world;
}

test.each([
  ['an edit', (world: World) => world.embedded.edit(world.ref, (rollout) => paint(rollout, 'blue')), {}],
  ['a timed pause', () => {}, { autoPromotionEnabled: true, autoPromotionSeconds: 30 }],
  ['a drain', (world: World) => world.promote(), {}],
])(
  '%s that no step has dealt with for five minutes shows that sweeps have stopped',
  async (_, act, pause) => {
    const world = await pausedBy({ autoPromotionEnabled: false, ...pause });
    await act(world);
    await world.clock.advance(4 * MINUTE);
    expect((await sweepIn(world)).state).toBe('unknown');
    await world.clock.advance(2 * MINUTE);
    expect(await sweepIn(world)).toMatchObject({
      state: 'failed',
      message: expect.stringContaining('on web'),
    });
  },
);

test('a long wait for a person is no sign of that', async () => {
  const world = await pausedBy({ autoPromotionEnabled: false });
  await world.clock.advance(60 * MINUTE);
  expect((await sweepIn(world)).state).toBe('unknown');
});

test.each([
  [MINUTE, 'ok'],
  [6 * MINUTE, 'failed'],
  [undefined, 'failed'],
])('a last sweep %s ms ago is %s', async (age, state) => {
  const world = new World();
  expect((await sweepIn(world, async () => age && world.clock.now() - age)).state).toBe(state);
});

test.each([6 * MINUTE, undefined])(
  'through the API, where `wait` steps nothing, a last sweep %s ms ago does not advise it',
  async (age) => {
    const world = new World();
    const { remedy } = await sweepIn(world, async () => age && world.clock.now() - age);
    expect(remedy.match(/`sluice \w+/g)).toEqual(['`sluice run']);
  },
);

const [CHECK, BINDING] = approvalPolicy();
const bound = (spec: object) => [CHECK, { ...BINDING, spec: { ...BINDING.spec, ...spec } }];

test.each([
  ['whole', bound({}), undefined],
  ['without its binding', [CHECK], /PolicyBinding sluice-approvals is missing.*sluice install/],
  ['without its policy', [BINDING], /Policy sluice-approvals is missing/],
  ['that only warns', bound({ validationActions: ['Warn'] }), /weakened.*kubectl delete/],
  ['that is narrowed', bound({ matchResources: { objectSelector: {} } }), /weakened/],
])("the check of an approver's name, %s", async (_, objects, fault) => {
  const { cluster, embedded } = new World();
  embedded.intercept = ({ path }) => {
    if (!path.includes('admissionregistration')) return undefined;
    const found = path.endsWith('/v1')
      ? BINDING
      : objects.find(({ kind }) => /Binding/.test(kind) === /bindings/.test(path));
    return { status: found ? 200 : 404, headers: {}, body: JSON.stringify(found ?? {}) };
  };
  const findings = async () =>
    (await approvalsOf(cluster)).map((one) => [one.state, `${one.message} ${one.remedy}`]);
  const found = (state: string) => (fault ? [[state, expect.stringMatching(fault)]] : []);
  expect(await findings()).toEqual(found('warning'));
  await cluster.create({ ...POLICY, metadata: { name: 'two' }, spec: { approvals: { approvers: ['ann'] } } });
  expect(await findings()).toEqual(found('failed'));
});
