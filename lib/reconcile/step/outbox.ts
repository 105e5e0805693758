import type { KubeObject } from '../../core/kube/kube.ts';
import type { ReleaseEvent } from '../../core/kube/write.ts';
import type { Failure } from '../../core/model/refusals.ts';
import type { Context } from '../context.ts';
import { announce, type Dated } from './announce.ts';

/** Behind a webhook that hangs, two writes use up a step's 20 s, and nothing can be sent after that. */
const SLOW_MS = 2000;

/** The Events of one step. They wait for its end, so as to delay no write, unless it is slow. */
export class Outbox {
  readonly #context: Context;
  readonly #slowAt: number;
  readonly #events: Dated[] = [];
  #sending: Promise<Failure | undefined> = Promise.resolve(undefined);

  constructor(context: Context) {
    this.#context = context;
    this.#slowAt = context.clock.now() + SLOW_MS;
  }

  add(events: readonly ReleaseEvent[]): void {
    this.#events.push(...events.map((event) => ({ ...event, at: this.#context.cluster.serverTime() })));
  }

  /** The step goes on meanwhile. */
  sendIfSlow(object: KubeObject): void {
    if (this.#context.clock.now() > this.#slowAt) this.#send(object);
  }

  /** Resolves once all are sent, with a failure among them. */
  flush(object: KubeObject): Promise<Failure | undefined> {
    this.#send(object);
    const sending = this.#sending;
    this.#sending = Promise.resolve(undefined);
    return sending;
  }

  #send(object: KubeObject): void {
    const events = this.#events.splice(0);
    this.#sending = this.#sending.then(
      async (earlier) => (await announce(this.#context, object, events)) ?? earlier,
    );
  }
}
