import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { stackOf } from '../../../lib/deploy/stack/stack.ts';
import { settingsOf } from '../../../lib/lambda/settings.ts';
import { announced, receiver, SECRET, slackAt, TOKEN, webhookAt } from './receiver.ts';

const everyReceiverAt = ({ url }) => ({
  ...slackAt({ url }),
  ...webhookAt({ url: `${url}/private` }),
  SLUICE_SLACK_CHANNELS: 'releases',
  SLUICE_SLACK_WEBHOOK_URL: `${url}/private`,
});
const SECRETS = new RegExp(`${TOKEN}|${SECRET.slice(6, 30)}|private`);
const echoOf = ({ path, headers }) =>
  JSON.stringify({ ok: false, error: `${path} ${headers.authorization}` });

test.each([
  ['refuses, quoting the request', 3, (response, request) => response.writeHead(403).end(echoOf(request))],
  ['accepts, quoting the request', 1, (response, request) => response.end(echoOf(request))],
  ['hangs up', 3, (response) => response.destroy()],
])('no secret is logged when a receiver %s', async (_, warnings, answer) => {
  const lines = await announced(everyReceiverAt(await receiver(answer)), {});
  expect(lines).toHaveLength(warnings);
  expect(lines.join()).not.toMatch(SECRETS);
});

test('a redirect is not followed', async () => {
  const elsewhere = await receiver();
  const first = await receiver((response) => response.writeHead(307, { location: elsewhere.url }).end());
  expect(await announced(everyReceiverAt(first), {})).toEqual(
    Array(3).fill(expect.stringContaining('answered 307')),
  );
  expect(elsewhere.requests).toEqual([]);
});

test('printing the settings shows no secret', async () => {
  expect(inspect(settingsOf(everyReceiverAt(await receiver())), { depth: null })).not.toMatch(SECRETS);
});

test.each([
  [{ SLUICE_SLACK_TOKEN: 'private\ntoken' }, /^SLUICE_SLACK_TOKEN is not a Slack token$/],
  [{ SLUICE_SLACK_WEBHOOK_URL: 'private' }, /^SLUICE_SLACK_WEBHOOK_URL is not an http or https URL[a-z ]+$/],
  [{ SLUICE_SLACK_WEBHOOK_URL: 'http://me:private@127.0.0.1' }, /without a user name$/],
  [{ SLUICE_SLACK_CHANNELS: 'a' }, /needs SLUICE_SLACK_TOKEN/],
  [{ SLUICE_WEBHOOK_URL: 'http://127.0.0.1' }, /set both/],
  [
    { SLUICE_WEBHOOK_URL: 'http://127.0.0.1', SLUICE_WEBHOOK_SECRET: 'private' },
    /SECRET is not 24 or more bytes/,
  ],
])('%j is refused by name, not by value', (env, message) => {
  expect(() => settingsOf(env)).toThrow(message);
});

test('a reference to Secrets Manager reaches the template, and a bad value behind it stops no function', async () => {
  const hook = await receiver();
  const env = {
    ...webhookAt(hook),
    SLUICE_WEBHOOK_SECRET: '{{resolve:secretsmanager:sluice:SecretString:key}}',
  };
  expect(stackOf({ ...env, SLUICE_CLUSTERS: 'prod' }, 'us-east-1').environment).toMatchObject(env);

  const onLambda = { ...env, SLUICE_WEBHOOK_SECRET: 'short', AWS_LAMBDA_RUNTIME_API: 'set' };
  expect(await announced(onLambda, {})).toEqual([expect.stringContaining('SLUICE_WEBHOOK_SECRET is not')]);
  expect(hook.requests).toEqual([]);
});
