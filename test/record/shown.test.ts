/** Where the record goes, and that a reason is only text there. */
import { expect, test } from 'vitest';
import { messageOn } from '../../lib/lambda/notify/slack-message.ts';
import { wants } from '../../lib/lambda/notify/subscriptions.ts';
import { sluice, throughApi, WAYS } from '../cli/rig.ts';
import { announced, receiver, webhookAt } from '../lambda/notify/receiver.ts';
import { basicCanary, steps } from '../support/builders.ts';
import { Recorded } from './rig.ts';

const web = basicCanary({ replicas: 2, steps: steps(50, 'pause') });
const REASON = 'a\u001b[2J\u009b\u202eb\n2030-01-01 promote by carol <!channel> & "c"';
const STEERING = /[\p{Cc}\p{Bidi_Control}]/u;

async function paused(runner = {}) {
  const world = await Recorded.serving(web, { runner });
  await world.release('yellow');
  await world.untilPhase('Paused');
  return world;
}

test.each(WAYS)(
  '$way, history shows a reason as text, and as JSON exactly as it was sent',
  async ({ cli }) => {
    const world = await paused();
    await world.sendAs('bob', 'abort', { reason: REASON });
    const lines = (await cli(world, 'history web')).out.split('\n');
    expect(lines.filter((line) => STEERING.test(line))).toEqual([]);
    expect(lines).toContainEqual(
      expect.stringMatching(/^2030-01-01 00:0\d:\d\d +2 +abort by bob: ab 2030.*"c"$/),
    );
    const { out } = await cli(world, 'history web -o json');
    expect(out.replaceAll('\n', '')).not.toMatch(STEERING);
    expect(JSON.parse(out).record.entries.slice(-2)).toEqual([
      { at: expect.any(String), revision: 2, kind: 'command', verb: 'abort', sender: 'bob', reason: REASON },
      { at: expect.any(String), revision: 2, kind: 'outcome', result: 'aborted' },
    ]);
  },
);

test('history says when entries were dropped, and a list carries no record', async () => {
  const world = await paused();
  await world.annotate({ 'sluice.dev/record': 'gone' });
  expect((await sluice(world, 'history web')).out).toContain('4 entries have been dropped.');
  expect(JSON.parse((await throughApi(world, 'list -o json')).out).rollouts[0]).not.toHaveProperty('record');
});

test('each entry is announced once, and its reason steers neither a log nor Slack', async () => {
  const [heard, logged] = [[], []];
  const sinks = [{ name: 'test', send: async (all) => void heard.push(...all) }];
  const note = (message) => logged.push(message);
  const world = await paused({ sinks, log: { info: note, warn: note, error: note } });
  await world.sendAs('bob', 'abort', { reason: REASON });
  await world.advance(60);
  const subscribed = heard.filter((one) => wants({ triggers: ['on-release-recorded'], channels: [] }, one));
  expect(subscribed.map(({ entry }) => entry)).toEqual((await world.view()).record.entries);
  expect(logged.filter((line) => line.includes('<!channel>'))).toHaveLength(2);
  expect(logged.filter((line) => STEERING.test(line))).toEqual([]);
  const slack = JSON.stringify(messageOn(subscribed));
  expect(slack).toContain('promote by carol &lt;!channel&gt;');
  expect(slack).not.toContain('\\n2030');
});

test('a webhook gets entries only if it asks for them', async () => {
  const hook = await receiver();
  const entry = { kind: 'command', verb: 'abort', reason: REASON };
  await announced(webhookAt(hook), { reason: 'ReleaseRecorded', entry });
  await announced(
    { ...webhookAt(hook), SLUICE_WEBHOOK_RECORD: 'true' },
    { reason: 'ReleaseRecorded', entry },
  );
  expect(hook.requests).toMatchObject([{ json: { type: 'rollout.recorded', data: { entry } } }]);
});

test('every route that changes something refuses a long reason by name, and changes nothing', async () => {
  const world = await paused();
  const [reason, { text }] = ['x'.repeat(501), world];
  const refusal = /400 .*reason.*has more than 500 characters/;
  for (const verb of ['promote', 'abort', 'rollback', 'retry', 'pause', 'resume', 'restart', 'undo'])
    await expect(world.sendAs('bob', verb, { reason })).rejects.toThrow(refusal);
  await expect(world.sendAs('bob', 'image', { images: { web: 'x' }, reason })).rejects.toThrow(refusal);
  await expect(world.applyAs('bob', web, reason)).rejects.toThrow(refusal);
  expect(world.text).toBe(text);
});
