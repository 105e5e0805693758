import type { Instant } from '../kube/kube.ts';
import { oneLine } from '../kube/problem.ts';
import type { ReleaseEvent } from '../kube/write.ts';
import { MAX_REASON_LENGTH, UNKNOWN_SENDER } from '../model/command.ts';
import type { Entry } from '../model/record.ts';
import { entryText } from '../model/record-text.ts';

const SENDER_LENGTH = 256;
const MESSAGE_LENGTH = 500;

/** An entry before it is dated and cut to size. */
export type Draft = Omit<Entry, 'at'> & { at?: Instant };

export function entryOf({ at, ...draft }: Draft, now: Instant): Entry {
  const { sender, reason, message } = draft;
  return {
    // An edit's time comes from an annotation, and so may be anything.
    at: new Date(Math.max(0, Math.min(at ?? now, now))).toISOString(),
    ...draft,
    sender: sender === UNKNOWN_SENDER ? undefined : sender?.slice(0, SENDER_LENGTH),
    reason: reason?.slice(0, MAX_REASON_LENGTH) || undefined,
    message: message?.slice(0, MESSAGE_LENGTH) || undefined,
  };
}

/** A Kubernetes Event would be one more write. */
export const eventOf = (entry: Entry): ReleaseEvent => ({
  reason: 'ReleaseRecorded',
  message: oneLine(`Revision ${entry.revision}: ${entryText(entry)}`),
  sender: entry.sender,
  outside: true,
  entry,
});
