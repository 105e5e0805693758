import { describe, expect, test } from 'vitest';
import { directClient } from '../../lib/cli/client/direct.ts';
import { contextOf } from '../../lib/lambda/context.ts';
import { localSettings } from '../../lib/local/runner.ts';
import { QUEUELESS, sluice, WAYS } from '../cli/rig.ts';
import { receiver, slackAt, webhookAt } from '../lambda/notify/receiver.ts';
import { blueGreen } from '../support/builders.ts';
import { Guarded, migrate, policy } from './rig.ts';

const BAKE = { 'sluice/alarms': 'web-5xx', 'sluice/bake': '20s' };

async function baking(options = {}) {
  const world = await Guarded.serving(blueGreen({ annotations: BAKE }), { drive: 'watch', ...options });
  await world.release('yellow');
  await world.untilPhase('Healthy');
  return world;
}

const firesAt = (world, second: number) => (seconds) => {
  if (seconds === second) world.alarms['web-5xx'] = 'ALARM';
};

describe.each(WAYS)('$way', ({ cli }) => {
  test('wait ends at Healthy, and with --bake at the end of the bake', async () => {
    const world = await baking();
    const start = world.clock.now();
    const { code, out } = await cli(world, 'wait web');
    expect([code, world.clock.now() - start]).toEqual([0, 0]);
    expect(out).toContain('revision 2 is baking until');
    expect(await cli(world, 'wait web --bake')).toMatchObject({ code: 0, last: 'healthy: revision 2' });
    // The watch knows the server's time only to the second, so its step may come just after a look.
    expect(world.clock.now() - start).toBeOneOf([20_000, 21_000]);
    expect(world.events.at(-1)).toBe('BakeCompleted');
  });

  test('wait --bake is 3 after a rollback, with its cause, once the traffic is back', async () => {
    const world = await baking();
    const { code, out, last } = await cli(world, 'wait web --bake', { meanwhile: firesAt(world, 2) });
    expect([code, last, world.traffic()]).toEqual([3, 'rolled back: revision 2', { red: 100 }]);
    expect(out).toContain(
      'rolled back from revision 2 to 1, for it failed while baking: alarm web-5xx fired: 12 errors.',
    );
  });
});

test('wait --bake does not pass a bake whose alarm cannot be read', async () => {
  const world = await baking();
  world.alarms['web-5xx'] = 'denied';
  await world.step();
  const { code, out } = await sluice(world, 'wait web --bake --timeout 25s');
  expect(code).toBe(6);
  expect(out).toMatch(/is baking until \S+; alarm web-5xx cannot be read: not authorized/);
});

test('with the functions down, wait --bake hears the alarm and rolls back', async () => {
  const world = await baking({ ...QUEUELESS, drive: 'notices' });
  await world.annotate({ 'sluice/bake': '30m' });
  const { code } = await sluice(world, 'wait web --bake', {
    functionsDown: true,
    meanwhile: firesAt(world, 5),
  });
  expect([code, world.traffic()]).toEqual([3, { red: 100 }]);
});

test('someone with no right to CloudWatch can wait out a bake, and does not hold it', async () => {
  const world = await baking();
  const { deps } = world.runner;
  const context = contextOf(deps, await deps.clusters.open('default'));
  const alarms = () => Promise.reject(new Error('no credentials'));
  const open = async () => directClient({ ...context, alarms, guest: {} }, 'shop');
  const { code, out } = await sluice(world, 'wait web --bake', { open });
  expect(code).toBe(0);
  expect(out + world.story).not.toContain('no credentials');
});

/** Receivers are real servers, which a virtual clock would not wait for. So they are told afterwards. */
function outbox() {
  const batches = [];
  async function deliver() {
    const [hook, slack] = [await receiver(), await receiver()];
    const { sinks } = localSettings({
      ...webhookAt(hook),
      ...slackAt(slack),
      SLUICE_SLACK_CHANNELS: 'on-call',
    });
    for (const batch of batches)
      for (const sink of sinks) await sink.send(batch, new AbortController().signal);
    return {
      hooks: hook.requests.map(({ json }) => [json.type, json.data.message]).sort(),
      slack: slack.requests.map(({ json }) => [json.text, json.blocks.map(({ text }) => text?.text).join()]),
    };
  }
  const sinks = [{ name: 'outbox', send: async (batch) => void batches.push(batch) }];
  return { batches, deliver, options: { drive: 'notices', runner: { sinks } } as const };
}

const NEVER_OPEN = [{ days: ['Sun'], from: '03:00', to: '03:01' }];

test.each([
  ['freeze production', [policy({ freeze: { reason: 'INC-42 <!channel>' } })], {}, 'INC-42 <!channel>'],
  ['window production', [policy({ windows: NEVER_OPEN })], {}, 'production'],
  ['approval production', [policy({ approvals: { approvers: ['ana'] } })], {}, 'approval'],
  ['policy production', [policy({ windows: [{ ...NEVER_OPEN[0], timeZone: 'Mars' }] })], {}, 'time zone'],
  ['alarm absent', [], { 'sluice/alarms': 'absent' }, 'alarm absent does not exist'],
  [
    'before-release',
    [{ ...migrate, spec: { ...migrate.spec, args: [{ name: 'image', value: 'm' }] } }],
    { 'sluice/before-release': 'migrate' },
    'is running',
  ],
])(
  'status, explain, get, wait and notifications give the answer of %s',
  async (gate, objects, annotations, words) => {
    const { batches, deliver, options } = outbox();
    const world = await Guarded.serving(blueGreen(), options);
    batches.length = 0;
    await world.apply(objects);
    await world.annotate(annotations);
    await world.release('yellow');
    const [{ message, subject, ...wait }] = (await world.view()).waitingFor;
    expect([wait.gate, message]).toEqual([gate, expect.stringContaining(words)]);
    expect(world.status.message).toBe(message);
    const [explained, got, waited] = [
      await sluice(world, 'explain web'),
      await sluice(world, 'get web'),
      await sluice(world, 'wait web --timeout 1s'),
    ];
    for (const { out } of [explained, got, waited]) expect(out).toContain(message);
    expect([explained.out.includes(subject), waited.code]).toEqual([true, 6]);
    // A hook is part of every release.
    const told =
      gate === 'before-release' ? [] : [['rollout.held', `Revision 2 is held by ${gate}: ${message}`]];
    const { hooks, slack } = await deliver();
    expect(hooks).toEqual(told);
    expect(slack.map(([text]) => text)).toEqual(told.map(() => '🚧 shop/web revision 2 is held'));
  },
);

test('a rollback while baking is told once, with its cause, to the webhook and to Slack', async () => {
  const { batches, deliver, options } = outbox();
  const world = await baking(options);
  batches.length = 0;
  world.alarms['web-5xx'] = 'ALARM';
  await world.step();
  await world.step();
  const cause = expect.stringContaining('it failed while baking: alarm web-5xx fired: 12 errors');
  expect(await deliver()).toEqual({
    hooks: [
      ['rollout.aborted', cause],
      ['rollout.rolled_back', cause],
    ],
    slack: [['⏪ shop/web revision 2 was rolled back', cause]],
  });
});
