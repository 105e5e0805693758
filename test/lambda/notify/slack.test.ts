import { expect, test } from 'vitest';
import { announced, receiver, slackAt, TOKEN } from './receiver.ts';

const subscribe = (key, value) => ({ [`notifications.argoproj.io/subscribe.${key}`]: value });
const listing = (value) => ({ 'notifications.argoproj.io/subscriptions': value });
const channelsOf = ({ requests }) => requests.map(({ json }) => json.channel).sort();

const LIST = `
- trigger: [on-rollout-paused, on-rollout-aborted]
  destinations:
    - { service: slack, recipients: [a, b] }
    - { service: teams, recipients: [c] }
- destinations: [{ service: slack, recipients: [d] }]
- trigger: [on-rollout-updated]`;

test.each([
  ['RolloutAborted', subscribe('on-rollout-aborted.slack', 'a; #b;;a'), ['a', 'b']],
  ['RolloutPaused', subscribe('on-rollout-aborted.slack', 'a'), []],
  ['RolloutAborted', subscribe('on-rollout-aborted.teams', 'a'), []],
  ['RolloutStepCompleted', subscribe('on-rollout-step-completed.slack', 'a'), ['a']],
  ['ScalingReplicaSet', subscribe('on-scaling-replica-set.slack', 'a'), ['a']],
  ['AnalysisRunFailed', subscribe('on-analysis-run-failed.slack', 'a'), ['a']],
  ['RolloutDegraded', subscribe('slack', 'a'), ['a']],
  ['RolloutUpdated', subscribe('slack', 'a'), []],
  ['RolloutAborted', listing(LIST), ['a', 'b', 'd']],
  ['RolloutCompleted', listing(LIST), ['d']],
  ['RolloutUpdated', listing(LIST), []],
])('%s with %j reaches %j', async (reason, annotations, channels) => {
  const slack = await receiver();
  expect(await announced(slackAt(slack), { reason, annotations })).toEqual([]);
  expect(channelsOf(slack)).toEqual(channels);
});

test('a channel gets one message for an invocation, however it is subscribed', async () => {
  const slack = await receiver();
  const annotations = {
    ...subscribe('on-rollout-paused.slack', 'releases'),
    ...subscribe('on-rollout-step-completed.slack', 'releases'),
  };
  await announced(
    { ...slackAt(slack), SLUICE_SLACK_CHANNELS: '#releases' },
    { annotations, reason: 'RolloutStepCompleted', message: 'step 1/2' },
    { annotations, reason: 'RolloutPaused', message: 'for a promote' },
    { annotations, reason: 'SwitchService' },
  );
  expect(slack.requests).toHaveLength(1);
  const [{ path, headers, json }] = slack.requests;
  expect([path, headers.authorization]).toEqual(['/api/chat.postMessage', `Bearer ${TOKEN}`]);
  expect(json.text).toBe('⏸️ shop/web revision 7 is paused');
  expect(json.blocks.map(({ text, elements }) => (text ?? elements[0]).text)).toEqual([
    'shop/web revision 7: RolloutStepCompleted\nstep 1/2',
    '⏸️ shop/web revision 7 is paused\nfor a promote',
    'cluster prod · sluice explain web -n shop --cluster prod',
  ]);
});

test("a run that carries its Rollout's annotations says nothing", async () => {
  const slack = await receiver();
  await announced(slackAt(slack), {
    subject: { kind: 'AnalysisRun', namespace: 'shop', name: 'web-2' },
    reason: 'AnalysisRunFailed',
    annotations: subscribe('on-analysis-run-failed.slack', 'a'),
  });
  expect(slack.requests).toEqual([]);
});

test('an incoming webhook hears of milestones, in which text stays text and fits', async () => {
  const slack = await receiver((response) => response.end('ok'));
  const env = { SLUICE_SLACK_WEBHOOK_URL: slack.url };
  const message = `<!channel> *a* & <https://example.com|b> ${'<'.repeat(3000)}`;
  expect(await announced(env, { reason: 'RolloutUpdated' })).toEqual([]);
  expect(await announced(env, { message })).toEqual([]);

  expect(slack.requests).toHaveLength(1);
  const [{ body, json }] = slack.requests;
  expect(body).not.toMatch(/[<>]|"type":"mrkdwn"/);
  expect(json).toMatchObject({ mrkdwn: false, unfurl_links: false });
  const { type, text } = json.blocks[0].text;
  expect(type).toBe('plain_text');
  expect(text).toMatch(/\n&lt;!channel&gt; \*a\* &amp; &lt;https:\/\/example.com\|b&gt; (&lt;)+…$/);
  expect(text.length).toBeLessThanOrEqual(3000);
});

test('a channel that Slack refuses, or a broken list, is named and costs no other its message', async () => {
  const slack = await receiver((response, { json }) =>
    response.end(json.channel === 'gone' ? '{"ok":false,"error":"channel_not_found"}' : '{"ok":true}'),
  );
  const annotations = { ...subscribe('slack', 'gone;here'), ...listing('- [') };
  expect(await announced(slackAt(slack), { annotations })).toEqual([
    'could not announce to Slack: shop/web: notifications.argoproj.io/subscriptions is not a YAML list of triggers ' +
      'and destinations; channel "gone": channel_not_found',
  ]);
  expect(channelsOf(slack)).toEqual(['gone', 'here']);
});

test('channels past the limit are reported', async () => {
  const slack = await receiver();
  const annotations = subscribe('slack', Array.from({ length: 500 }, (_, index) => `c${index}`).join(';'));
  expect(await announced(slackAt(slack), { annotations })).toEqual([
    expect.stringContaining('first 20 channels'),
  ]);
  expect(slack.requests).toHaveLength(20);
});

test('a subscription without a token is reported, and no subscription is not', async () => {
  const env = { SLUICE_SLACK_API: (await receiver()).url };
  expect(await announced(env, { annotations: subscribe('slack', 'a') })).toEqual([
    'could not announce to Slack: shop/web: channel "a": SLUICE_SLACK_TOKEN is not set',
  ]);
  expect(await announced(env, {})).toEqual([]);
});
