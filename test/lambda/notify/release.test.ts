import { expect, test } from 'vitest';
import { EmbeddedCluster } from '../../../lib/local/embedded/cluster.ts';
import { createRunner, localSettings } from '../../../lib/local/runner.ts';
import { VirtualClock } from '../../../lib/local/virtual-clock.ts';
import { blueGreen } from '../../support/builders.ts';
import { receiver, slackAt, webhookAt } from './receiver.ts';

/** The clock stands still during a request, so only a test can make a receiver too slow. */
function shop(env, annotations?) {
  const clock = new VirtualClock();
  const embedded = new EmbeddedCluster({ clock });
  const warnings = [];
  const log = { info() {}, warn: (line) => warnings.push(line), error: (line) => warnings.push(line) };
  const runner = createRunner({
    ...localSettings(env),
    clusters: [embedded.connect()],
    clock,
    log,
    queue: false,
  });
  async function post(route, body?) {
    const path = `/clusters/default/namespaces/shop/${route}`;
    const reply = await runner.request({ method: 'POST', path, body });
    expect(reply.statusCode, reply.body).toBe(200);
    return JSON.parse(reply.body);
  }
  const command = (verb) => post(`rollouts/web/${verb}`);
  /** Every invocation comes three times over, at once. */
  async function pass(seconds) {
    for (let passed = 0; passed < seconds; passed += 15) {
      await clock.advance(15_000);
      await Promise.all([1, 2, 3].map(() => command('notice')));
    }
  }
  async function release(colour) {
    const spec = { progressDeadlineSeconds: 40 };
    const manifests = blueGreen({ colour, replicas: 1, autoPromotionEnabled: false, annotations, spec });
    await post('manifests', manifests.map((one) => JSON.stringify(one)).join('\n---\n'));
    await pass(30);
  }
  return { clock, embedded, warnings, command, pass, release };
}

test('each milestone of real releases is sent once, though invocations repeat and overlap', async () => {
  const [hook, slack] = [await receiver(), await receiver()];
  const { embedded, warnings, command, pass, release } = shop(
    { ...webhookAt(hook), ...slackAt(slack) },
    { 'notifications.argoproj.io/subscribe.on-rollout-aborted.slack': 'on-call' },
  );
  await release('red');
  await release('yellow');
  await command('promote');
  await pass(30);
  embedded.kubelet.setStart('shop/web:blue', 'never');
  await release('blue');
  await pass(45);
  await Promise.all([command('abort'), command('abort')]);
  await pass(45);

  expect(hook.requests.map(({ json }) => `${json.type} ${json.data.revision}`)).toEqual([
    'rollout.promoted 1',
    'rollout.paused 2',
    'rollout.promoted 2',
    'rollout.degraded 3',
    'rollout.aborted 3',
  ]);
  expect(slack.requests.map(({ json }) => [json.channel, json.text])).toEqual([
    ['on-call', '🛑 shop/web revision 3 was aborted'],
  ]);
  expect(warnings).toEqual([]);
});

test('an abort is done before a receiver hears of it, and is answered though that one hangs', async () => {
  const hook = await receiver((response, { json }) => json.type === 'rollout.aborted' || response.end());
  const { clock, embedded, warnings, command, release } = shop(webhookAt(hook));
  await release('red');
  await release('yellow');

  const aborting = command('abort');
  await expect.poll(() => hook.requests.at(-1).json.type, { timeout: 60_000 }).toBe('rollout.aborted');
  const [rollout] = await embedded.connect().list({ apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' });
  expect(rollout.status.abort).toBe(true);
  await clock.advance(3000);
  expect(await aborting).toMatchObject({ aborted: true });
  expect(warnings).toEqual([expect.stringContaining('could not announce to the webhook')]);
});

test('a rollback is told as one, and to those who subscribe only to aborts', async () => {
  const [hook, slack] = [await receiver(), await receiver()];
  const { command, pass, release } = shop(
    { ...webhookAt(hook), ...slackAt(slack) },
    {
      'notifications.argoproj.io/subscribe.on-rollout-aborted.slack': 'on-call',
      'notifications.argoproj.io/subscribe.slack': 'releases',
    },
  );
  await release('red');
  await release('yellow');
  await command('promote');
  await pass(60);
  for (const { requests } of [hook, slack]) requests.length = 0;
  await command('rollback');
  await pass(60);

  expect(hook.requests.map(({ json }) => `${json.type} ${json.data.revision}`).sort()).toEqual([
    'rollout.aborted 2',
    'rollout.rolled_back 2',
  ]);
  expect(slack.requests.map(({ json }) => [json.channel, json.text]).sort()).toEqual([
    ['on-call', '🛑 shop/web revision 2 was aborted'],
    ['releases', '⏪ shop/web revision 2 was rolled back'],
  ]);
});
