import { EventBridgeClient, PutEventsCommand, type PutEventsRequestEntry } from '@aws-sdk/client-eventbridge';
import { CLIENT_LIMITS, callAws } from '../../cluster/aws-call.ts';
import type { Announcement } from '../../reconcile/context.ts';
import type { Sink } from '../deps.ts';
import { inBatches } from './batches.ts';

const CALL = {
  action: 'publish events',
  permission: 'events:PutEvents',
  ifMissing: 'check SLUICE_EVENT_BUS',
};
const MAX_MESSAGE_LENGTH = 2000;

/** Users' rules match on this shape: fields may be added, never changed. Annotations may hold secrets, and stay out. */
function entryOf(EventBusName: string, announcement: Announcement): PutEventsRequestEntry {
  const { cluster, subject, revision, reason, message, warning = false, sender, at, entry } = announcement;
  const { kind, namespace, name } = subject;
  const facts = { v: 1, cluster, kind, namespace, name, revision, reason, warning, sender, entry };
  return {
    EventBusName,
    Source: 'sluice',
    DetailType: entry
      ? 'Sluice Record'
      : reason === 'CommandAccepted'
        ? 'Sluice Command'
        : 'Sluice Transition',
    Time: new Date(at),
    Detail: JSON.stringify({ ...facts, message: message.slice(0, MAX_MESSAGE_LENGTH) }),
  };
}

export function publisher(bus: string): Sink['send'] {
  const client = new EventBridgeClient(CLIENT_LIMITS);
  async function put(Entries: PutEventsRequestEntry[], abortSignal: AbortSignal): Promise<void> {
    const reply = await client.send(new PutEventsCommand({ Entries }), { abortSignal });
    const failed = reply.Entries?.find(({ ErrorCode }) => ErrorCode);
    if (failed) throw Object.assign(new Error(failed.ErrorMessage), { name: failed.ErrorCode });
  }
  return (announcements: readonly Announcement[], signal: AbortSignal): Promise<void> => {
    const entries = announcements.map((announcement) => entryOf(bus, announcement));
    return callAws(CALL, () => inBatches(entries, (batch) => put(batch, signal)));
  };
}
