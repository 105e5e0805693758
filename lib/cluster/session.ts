import type { Instant } from '../core/kube/kube.ts';
import type { Clock } from './clock.ts';
import { isPassing, type Purpose, silenceOf } from './failures.ts';
import type { ApiReply, ApiRequest, Transport } from './transport.ts';
import { Versions } from './versions.ts';

/** The pause before each further attempt. Few and short, because the next step tries again anyway. */
const BACKOFF_MS = [100, 400];
const LONGEST_RETRY_AFTER_MS = 5000;
/** So that one bad header cannot stop every later tick. */
const LONGEST_BUSY_MS = 30_000;
const FAR_AHEAD_MS = 1500;
const SLOW_MS = 1000;

const retryAfterMsOf = ({ headers }: ApiReply): number => Number(headers['retry-after']) * 1000 || 0;

/** How long to wait before asking again, or undefined if this reply is the answer. */
function pauseFor(reply: ApiReply, isRead: boolean, purpose: Purpose, backoffMs: number): number | undefined {
  // A 429 was not carried out, so even a write can be repeated. After a 5xx, it may have been.
  const repeatable = reply.status === 429 ? !purpose.eviction : isRead && reply.status >= 500;
  if (!repeatable) return undefined;
  const askedMs = retryAfterMsOf(reply);
  return askedMs > LONGEST_RETRY_AFTER_MS ? undefined : Math.max(askedMs, backoffMs);
}

/** What every view of one cluster shares: its transport, the retry policy, the server's time and API versions. */
export class Session {
  readonly name: string;
  readonly transport: Transport;
  readonly versions = new Versions();
  busyUntil = 0;
  readonly #clock: Clock;
  #serverTime: Instant | undefined;
  /** The least by which the server's clock is ahead of ours. */
  #aheadMs = -Infinity;

  constructor(name: string, transport: Transport, clock: Clock) {
    this.name = name;
    this.transport = transport;
    this.#clock = clock;
  }

  serverTime(running = false): Instant {
    const now = this.#clock.now();
    if (this.#serverTime === undefined || !running) return this.#serverTime ?? now;
    return Math.max(this.#serverTime, now + this.#aheadMs);
  }

  /** Throws only when there is no reply. */
  async exchange(request: ApiRequest, purpose: Purpose): Promise<ApiReply> {
    const { signal } = request;
    const isRead = request.method === 'GET';
    for (let attempt = 0; ; attempt++) {
      let pauseMs = BACKOFF_MS[attempt];
      try {
        signal?.throwIfAborted();
        const sentAt = this.#clock.now();
        const reply = await this.transport.send(request);
        this.#noteTime(reply, sentAt);
        // An eviction's 429 is a disruption budget's.
        if (reply.status === 429 && !purpose.eviction)
          this.busyUntil = Math.max(
            this.busyUntil,
            this.#clock.now() + Math.min(retryAfterMsOf(reply), LONGEST_BUSY_MS),
          );
        if (pauseMs !== undefined) pauseMs = pauseFor(reply, isRead, purpose, pauseMs);
        if (pauseMs === undefined) return reply;
      } catch (error) {
        if (pauseMs === undefined || !isRead || !isPassing(error)) {
          throw silenceOf(this.name, purpose.action, error, signal);
        }
      }
      await this.#clock.sleep(pauseMs, signal);
    }
  }

  #noteTime({ status, headers }: ApiReply, sentAt: number): void {
    const second = Date.parse(headers.date ?? '');
    // A step goes on after a failed read. If a proxy's error set the time, a clock 90 s fast would end every drain.
    if (this.#serverTime !== undefined && (status >= 500 || (status >= 400 && Number.isNaN(second)))) return;
    const now = this.#clock.now();
    // A clock that is far ahead refines nothing. Taken for the end of each second, it would end every wait early.
    const refined = now > second + FAR_AHEAD_MS ? second : Math.min(Math.max(now, second), second + 999);
    const time = Number.isNaN(second) ? now : refined;
    // From the start of the header's second. From 10:00:00.999, a deadline could seem to pass 999 ms early.
    const aheadMs = Math.floor(time / 1000) * 1000 - now;
    // A reply that was 6 s on its way may be dated 6 s ago. A pause that began by it would end that much too soon.
    const slow = now - sentAt > SLOW_MS;
    this.#serverTime = slow ? Math.max(time, this.#serverTime ?? time) : time;
    this.#aheadMs = slow ? Math.max(aheadMs, this.#aheadMs) : aheadMs;
  }
}
