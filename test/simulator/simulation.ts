/** The real handlers on the embedded cluster and a virtual clock, with every choice made from a seed. */
import { setImmediate } from 'node:timers/promises';
import { connect } from '../../lib/cluster/client.ts';
import { FIELD_MANAGER, HASH_LABEL } from '../../lib/core/kube/keys.ts';
import { KINDS } from '../../lib/core/kube/kube.ts';
import { NOTICE_TYPE } from '../../lib/lambda/notice.ts';
import { EmbeddedCluster } from '../../lib/local/embedded/cluster.ts';
import { createRunner } from '../../lib/local/runner.ts';
import { VirtualClock } from '../../lib/local/virtual-clock.ts';
import { replicaSetLines, routeLines, statusLine } from '../support/journal.ts';
import { prometheus } from '../support/measurements.ts';
import { Random } from '../support/random.ts';
import { colourOf } from '../support/shop.ts';
import { stateOf } from './commands.ts';
import type { History } from './history.ts';
import { Judge } from './judge.ts';
import { Wire } from './wire.ts';

export const NAMESPACE = 'shop';
export const ROLLOUT = { ...KINDS.rollout, namespace: NAMESPACE, name: 'web' };

/** What injected faults make the functions log. Any other error is a fault of theirs. */
const EXPECTED = /injected|time ran out|cut off|operation was aborted|kept changing/;
const MAX_REQUESTS = 8000;

export class Simulation {
  readonly clock = new VirtualClock();
  readonly embedded: EmbeddedCluster;
  readonly wire: Wire;
  readonly judge: Judge;
  readonly prometheus = prometheus();
  readonly runner;
  /** Filled only when asked for, as it is slow. */
  readonly transcript?: string[];
  /** Each state that Sluice has written. */
  readonly states: string[] = [];
  requests = 0;
  prompt: History['prompt'];
  /** Called after each of Sluice's writes, by a writer that fights back. */
  onOurWrite?: (object) => void;
  readonly #colours = new Map<string, string>();
  readonly #startedAt = this.clock.now();
  #changed = false;
  #nextTickAt = Infinity;

  constructor(
    history: Pick<History, 'seed' | 'cluster' | 'settleSeconds' | 'skewMs' | 'prompt'>,
    traced = false,
  ) {
    const { clock } = this;
    this.prompt = history.prompt;
    this.transcript = traced ? [] : undefined;
    this.embedded = new EmbeddedCluster({ clock, ...history.cluster });
    this.wire = new Wire(this.embedded, clock, (line) => this.note(line));
    this.judge = new Judge(history.settleSeconds);
    this.embedded.onWrite((change) => this.#see(change));
    const skewed = {
      now: () => clock.now() + history.skewMs,
      sleep: (ms, signal) => clock.sleep(ms, signal),
    };
    const error = (message, fields) => {
      const text = `${message} ${JSON.stringify(fields ?? {})}`;
      if (!EXPECTED.test(text)) this.judge.breaches.push(`error: ${text}`);
    };
    this.runner = createRunner({
      clusters: [],
      clock: skewed,
      random: new Random(history.seed).next,
      log: { info() {}, warn() {}, error },
      settleSeconds: history.settleSeconds,
      metrics: this.prometheus.metrics,
      watch: history.prompt === 'watch',
      queue: (_, seconds) => this.#deliveries(seconds),
    });
    // Each invocation has a connection of its own, so that one can die or stall alone.
    const open = async () => connect('default', this.judge.laws.guard(this.wire.open()), skewed);
    this.runner.deps.clusters = { names: ['default'], open };
  }

  get rollout() {
    return this.embedded.get(ROLLOUT);
  }

  get replicaSets() {
    return this.embedded
      .list(KINDS.replicaSet, NAMESPACE)
      .filter(({ metadata }) => metadata.ownerReferences?.[0].kind === 'Rollout');
  }

  replicaSet(colour: string) {
    return this.replicaSets.find((set) => colourOf(set) === colour);
  }

  note(line: string) {
    this.transcript?.push(`${`${(this.clock.now() - this.#startedAt) / 1000}s`.padStart(8)}  ${line}`);
  }

  inColours(text: string) {
    return [...this.#colours].reduce((result, [hash, colour]) => result.replaceAll(hash, colour), text);
  }

  #deliveries(seconds: number) {
    const { wire } = this;
    if (wire.befalls('lostMessage')) return [];
    const delay = wire.befalls('lateMessage') ? seconds + wire.random.int(1, 40) : seconds;
    return wire.befalls('repeatedMessage') ? [delay, delay, delay + wire.random.int(0, 20)] : [delay];
  }

  #see(change) {
    const { actor, before, after, at } = change;
    const object = after ?? before;
    const routing = this.judge.laws.network.routing;
    const known = this.judge.breaches.length;
    this.judge.see(change, this.wire.plannedAt);
    if (object.kind === 'ReplicaSet' && !before)
      this.#colours.set(object.metadata.labels[HASH_LABEL], colourOf(object));
    if (actor !== FIELD_MANAGER) this.#changed ||= object.kind !== 'Pod';
    else {
      const state = after?.kind === 'Rollout' && after.metadata.annotations['sluice/state'];
      if (state && state !== this.states.at(-1)) this.states.push(state);
      this.onOurWrite?.(object);
    }
    if (!this.transcript) return;
    const lines = [...routeLines(routing, this.judge.laws.network.routing)];
    if (object.kind === 'ReplicaSet') lines.push(...replicaSetLines(before, after, at));
    if (object.kind === 'Rollout') lines.push(...rolloutLines(before, after));
    if (object.kind === 'Pod' && after?.status?.conditions && !after.metadata.deletionTimestamp)
      lines.push(`pod ${colourOf(object)} ready: ${after.status.conditions[0].status}`);
    for (const line of [...lines, ...this.judge.breaches.slice(known).map((breach) => `BREACH ${breach}`)])
      this.note(line);
  }

  /** Sends a request to the API, and does not wait for the reply. */
  send(route: string, body?: object, key?: string) {
    const path = `/clusters/default/namespaces/${NAMESPACE}/rollouts/web${route}`;
    const headers = key ? { 'idempotency-key': key } : {};
    return this.runner.request({
      method: route ? 'POST' : 'GET',
      path,
      headers,
      body: body && JSON.stringify(body),
    });
  }

  /** Two or three at once, if invocations overlap in this history. */
  #copies(invoke: () => Promise<unknown>) {
    const copies = this.wire.befalls('overlap') ? this.wire.random.int(2, 3) : 1;
    for (let copy = 0; copy < copies; copy++) invoke().catch(() => undefined);
  }

  command(route: string, body?: object, key?: string) {
    this.#copies(() => this.send(route, body, key));
  }

  notice() {
    const detail = { cluster: 'default', namespace: NAMESPACE, name: 'web' };
    this.#copies(() => this.runner.handlers.onManifestChange({ 'detail-type': NOTICE_TYPE, detail }));
  }

  /** Starts the schedule, now or later; or stops it. */
  schedule(inMs: number) {
    this.#nextTickAt = this.clock.now() + inMs;
  }

  /** Runs for so many seconds, or so many requests, or until a breach. With neither, until no timer is left. */
  async run({ seconds = Infinity, requests = Infinity } = {}) {
    const [end, last] = [this.clock.now() + seconds * 1000, this.requests + requests];
    for (;;) {
      await setImmediate();
      if (this.requests > MAX_REQUESTS) this.judge.breaches.push('it never comes to rest');
      if (this.requests >= last || this.judge.breaches.length > 0) return;
      if (this.wire.serveOne()) this.requests++;
      else if (!this.#prompted() && (requests < Infinity || !this.#passed(end))) return;
    }
  }

  #prompted() {
    if (this.#nextTickAt <= this.clock.now()) {
      this.#nextTickAt += 60_000;
      this.runner.tick().catch(() => undefined);
      return true;
    }
    const due = this.#changed && this.prompt === 'notices' && this.rollout;
    this.#changed = false;
    if (due && !this.wire.befalls('lostMessage')) this.notice();
    return due;
  }

  /** Moves the clock to the next timer, or to the end. */
  #passed(end: number) {
    const next = Math.min(this.clock.nextAt() ?? Infinity, this.#nextTickAt);
    const to = Math.min(next, end);
    if (to < Infinity) this.clock.advanceSync(Math.max(0, to - this.clock.now()));
    return next <= end && next < Infinity;
  }
}

function* rolloutLines(before, after) {
  const [was, is] = [before, after].map(stateOf).map((state) => {
    if (!state) return 'no state';
    const { revision, epoch, stable, candidate, stage, abort, skip, pause } = state;
    const flags = [abort && 'aborted', skip, pause && 'paused'].filter(Boolean).join(', ');
    return `state: revision ${revision}, epoch ${epoch}, ${stable} -> ${candidate}, stage ${stage} ${flags}`;
  });
  if (was !== is) yield is;
  if (statusLine(before) !== statusLine(after)) yield `status ${statusLine(after)}`;
}
