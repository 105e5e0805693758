import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { announce } from '../../../lib/lambda/announce.ts';
import { jsonLog } from '../../../lib/lambda/log.ts';
import { settingsOf } from '../../../lib/lambda/settings.ts';
import { sinksOf } from '../../../lib/lambda/sinks.ts';
import { VirtualClock } from '../../../lib/local/virtual-clock.ts';

export const TOKEN = 'xoxb-made-up-for-tests';
export const SECRET = `whsec_${Buffer.from('a key that was made up for tests').toString('base64')}`;

/** A server on loopback that keeps what it is sent. By default it answers as Slack does when all is well. */
export async function receiver(answer = (response, _request) => response.end('{"ok":true}')) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const body = await text(incoming);
    const request = { path: incoming.url, headers: incoming.headers, body, json: JSON.parse(body) };
    requests.push(request);
    answer(response, request);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

export const slackAt = ({ url }) => ({ SLUICE_SLACK_TOKEN: TOKEN, SLUICE_SLACK_API: `${url}/api` });
export const webhookAt = ({ url }) => ({ SLUICE_WEBHOOK_URL: `${url}/hook`, SLUICE_WEBHOOK_SECRET: SECRET });

/** Announces as one invocation would, and returns what it logged. */
export async function announced(env, ...events) {
  const clock = new VirtualClock();
  const lines = [];
  const about = {
    cluster: 'prod',
    subject: { kind: 'Rollout', namespace: 'shop', name: 'web' },
    revision: 7,
    at: clock.now(),
    annotations: {},
    reason: 'RolloutAborted',
    message: 'it failed',
  };
  await announce(
    {
      clock,
      log: jsonLog(clock, (line) => lines.push(JSON.parse(line).message)),
      sinks: sinksOf(settingsOf(env)),
    },
    events.map((event) => ({ ...about, ...event })),
  );
  return lines;
}
