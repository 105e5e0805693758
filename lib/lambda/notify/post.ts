import { codeOf, messageOf } from '../../cluster/failures.ts';
import { USER_AGENT } from '../../metrics/exchange.ts';

export interface Post {
  url: string;
  headers?: Record<string, string>;
  /** JSON. */
  body: string;
}

/** A URL can be a secret, and a receiver can quote one back. So a failure has only a status or an error's code. */
export class Undelivered extends Error {
  /** Another try may go better. */
  readonly passing: boolean;

  constructor(message: string, passing: boolean) {
    super(message);
    this.passing = passing;
  }
}

/** Resolves with a reply of 2xx, whose body the caller must read or cancel. */
export async function post({ url, headers, body }: Post, signal: AbortSignal): Promise<Response> {
  const reply = await fetch(url, {
    method: 'POST',
    // A connection that was kept while Lambda was frozen is dead by the next use.
    headers: {
      'content-type': 'application/json; charset=utf-8',
      connection: 'close',
      ...USER_AGENT,
      ...headers,
    },
    body,
    // A redirect would carry the token or the signature to a host that the settings do not name.
    redirect: 'manual',
    signal,
  }).catch((error: Error) => {
    throw new Undelivered(`it did not answer (${codeOf(error.cause) || error.name})`, true);
  });
  if (reply.ok) return reply;
  await reply.body?.cancel();
  throw new Undelivered(`it answered ${reply.status}`, reply.status >= 500 || reply.status === 429);
}

/** Waits for all, so that one failure costs no other its message. Then throws them as one. */
export async function allOf(deliveries: readonly Promise<unknown>[]): Promise<void> {
  const results = await Promise.allSettled(deliveries);
  const failures = results.flatMap((result) =>
    result.status === 'rejected' ? messageOf(result.reason) : [],
  );
  if (failures.length > 0) throw new Error([...new Set(failures)].join('; '));
}
