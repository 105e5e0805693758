/** Stands between the functions and the API server. It decides the order of all requests, and which go wrong. */
import { coded } from '../../lib/cluster/failures.ts';
import type { ApiReply, ApiRequest, Transport } from '../../lib/cluster/transport.ts';
import type { EmbeddedCluster } from '../../lib/local/embedded/cluster.ts';
import type { VirtualClock } from '../../lib/local/virtual-clock.ts';
import { Random } from '../support/random.ts';
import type { Admission } from './admission.ts';
import { FAULTS, type Fault } from './history.ts';

interface Reading {
  at: number;
  /** The count of outsiders' changes by then. */
  meddlings: number;
}

interface Invocation {
  dead: boolean;
  /** Its last reading of each. */
  rollout: Reading;
  pods: Reading;
  retried?: Reading;
}

export interface Held {
  request: ApiRequest;
  /** Lets it reach the server. */
  land(): void;
}

const STALLS_MS = [300, 2000, 6000, 15_000, 40_000];

export class Wire {
  random = new Random(0);
  faults = new Set<Fault>();
  /** When the write that is landing now was planned. */
  plannedAt?: number;
  writes = 0;
  /** How many changes have been made by anyone but Sluice and the controllers that obey it. */
  meddlings = 0;
  /** A test's own choice of a request to stall, or to die at. */
  ambush?: (request: ApiRequest) => 'stall' | 'die' | undefined;
  readonly held: Held[] = [];
  readonly #ready: (() => void)[] = [];
  readonly #embedded: EmbeddedCluster;
  readonly #clock: VirtualClock;
  readonly #admission: Admission;
  readonly #story: { note(line: string): void; reach(situation: string): void };

  constructor(embedded: EmbeddedCluster, clock: VirtualClock, admission: Admission, story) {
    this.#admission = admission;
    this.#embedded = embedded;
    this.#clock = clock;
    this.#story = story;
  }

  befalls(fault: Fault) {
    if (!this.faults.has(fault) || !this.random.chance(FAULTS[fault])) return false;
    this.#story.reach(fault);
    return true;
  }

  /** Serves one waiting request, of any invocation. */
  serveOne() {
    if (this.#ready.length === 0) return false;
    this.#ready.splice(this.random.int(0, this.#ready.length - 1), 1)[0]();
    return true;
  }

  /** The connection of one invocation. */
  open(): Transport {
    const invocation = { dead: false, rollout: this.#reading(), pods: this.#reading() };
    return {
      lines: (request) => this.#lines(request),
      send: (request) =>
        new Promise((resolve, reject) => {
          const { rollout, pods } = invocation;
          const read = {
            at: Math.min(rollout.at, pods.at),
            meddlings: Math.min(rollout.meddlings, pods.meddlings),
          };
          this.#ready.push(() => this.#serve(invocation, request, read).then(resolve, reject));
        }),
    };
  }

  /** A stream keeps its own order. It loses events only by going silent, until it ends. */
  async *#lines(request: ApiRequest) {
    for await (const line of this.#embedded.lines(request)) {
      const fault = (['lostEvents', 'lateEvent'] as const).find((one) => this.befalls(one));
      if (fault) {
        this.#story.note(`! ${fault}: ${request.path.split('?')[0].split('/').at(-1)}`);
        await this.#clock.sleep(this.random.pick(STALLS_MS), request.signal);
      }
      if (fault === 'lostEvents') return;
      yield line;
    }
  }

  #reading(): Reading {
    return { at: this.#clock.now(), meddlings: this.meddlings };
  }

  async #serve(invocation: Invocation, request: ApiRequest, read: Reading): Promise<ApiReply> {
    const writes = request.method !== 'GET' && !request.path.includes('/events');
    const strikes = (fault: Fault) => {
      const struck = this.befalls(fault);
      if (struck)
        this.#story.note(
          `! ${fault}: ${request.method} ${request.path.split('?')[0].split('/').slice(-2).join('/')}`,
        );
      return struck;
    };
    const ambush = invocation.dead ? undefined : this.ambush?.(request);
    invocation.dead ||= ambush === 'die' || (writes && !ambush && strikes('crashBefore'));
    if (invocation.dead) throw coded('EINJECTED', 'injected: the invocation is dead');
    const counts = !writes && request.path.includes('/pods?');
    if (!ambush && strikes('errorReply')) {
      // A read that is sent again is as old as those that were sent beside the first.
      if (counts) invocation.retried ??= this.#reading();
      const status = this.random.pick(writes ? [409, 429, 500] : [410, 429, 500]);
      return { status, headers: {}, body: '{"message":"injected"}' };
    }
    if (ambush === 'stall') await new Promise<void>((land) => this.held.push({ request, land }));
    else if (writes && strikes('stalledWrite')) await this.#stall();

    if (writes) this.writes++;
    const refusal = this.#admission.answer(request);
    if (refusal) return refusal;
    if (counts) [invocation.pods, invocation.retried] = [invocation.retried ?? this.#reading(), undefined];
    else if (!writes && request.path.includes('/rollouts/')) invocation.rollout = this.#reading();
    // Much happens within one millisecond here. The half says that all of it came before the reading.
    this.plannedAt = read.at + (read.meddlings === this.meddlings ? 0.5 : 0);
    // A request that has left the function lands, whether or not the function still waits for it.
    const sending = this.#embedded.send({ ...request, signal: undefined });
    this.plannedAt = undefined;
    const served = this.#reading();
    const reply = await sending;
    if (writes && reply.status < 300 && request.path.includes('/rollouts/')) invocation.rollout = served;
    if (!writes && strikes('stalledRead')) await this.#stall();
    invocation.dead ||= writes && strikes('crashAfter');
    if (invocation.dead || (writes && strikes('lostReply'))) throw coded('ETIMEDOUT', 'injected: no reply');
    return reply;
  }

  #stall() {
    return new Promise<void>((resume) =>
      this.#clock.after(this.random.pick(STALLS_MS), () => this.#ready.push(resume)),
    );
  }
}
