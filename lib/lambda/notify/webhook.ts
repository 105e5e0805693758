/** Webhooks signed as Standard Webhooks 1.0 lays down, so a receiver can use any of its libraries. */
import { createHmac, randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import type { Announcement } from '../../reconcile/context.ts';
import type { Sink } from '../deps.ts';
import { milestoneOf } from './milestones.ts';
import { allOf, type Post, post, Undelivered } from './post.ts';
import { keyOf, type Receivers } from './receivers.ts';

const RETRY_MS = 300;

/** Receivers parse this: fields may be added, never changed. Annotations may hold secrets, and stay out. */
function payloadOf(announcement: Announcement): object {
  const { cluster, subject, revision, reason, message, at, entry } = announcement;
  return {
    type: `rollout.${entry ? 'recorded' : milestoneOf(announcement)}`,
    timestamp: new Date(at).toISOString(),
    data: { cluster, namespace: subject.namespace, name: subject.name, revision, reason, message, entry },
  };
}

function signed(url: string, secret: string, payload: object): Post {
  const [id, seconds] = [`msg_${randomUUID()}`, String(Math.floor(Date.now() / 1000))];
  const body = JSON.stringify(payload);
  const signature = createHmac('sha256', keyOf(secret)).update(`${id}.${seconds}.${body}`).digest('base64');
  const headers = { 'webhook-id': id, 'webhook-timestamp': seconds, 'webhook-signature': `v1,${signature}` };
  return { url, headers, body };
}

/** The second try has the same id, by which a receiver knows it for a repeat. */
async function deliver(request: Post, signal: AbortSignal): Promise<void> {
  const reply = await post(request, signal).catch(async (error) => {
    if (!(error instanceof Undelivered && error.passing)) throw error;
    await setTimeout(RETRY_MS, undefined, { signal });
    return post(request, signal);
  });
  await reply.body?.cancel();
}

export function webhookSink({ url, secret, record }: NonNullable<Receivers['webhook']>): Sink {
  return {
    name: 'the webhook',
    send: async (announcements: readonly Announcement[], signal: AbortSignal): Promise<void> =>
      allOf(
        announcements
          .filter((one) => milestoneOf(one) ?? (record && one.entry))
          .map((one) => deliver(signed(url(), secret(), payloadOf(one)), signal)),
      ),
  };
}
