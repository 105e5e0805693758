/** The real handlers on the embedded cluster and a virtual clock, with every choice made from a seed. */

import { setImmediate } from 'node:timers/promises';
import { connect } from '../../lib/cluster/client.ts';
import { FIELD_MANAGER, HASH_LABEL } from '../../lib/core/kube/keys.ts';
import { KINDS } from '../../lib/core/kube/kube.ts';
import { NOTICE_TYPE } from '../../lib/lambda/notice.ts';
import { EmbeddedCluster } from '../../lib/local/embedded/cluster.ts';
import { createRunner } from '../../lib/local/runner.ts';
import { serves } from '../../lib/local/traffic/network.ts';
import { VirtualClock } from '../../lib/local/virtual-clock.ts';
import { albVerifier } from '../../lib/reconcile/alb/alb.ts';
import { Balancer } from '../support/balancer/balancer.ts';
import { replicaSetLines, routeLines, statusLine } from '../support/journal.ts';
import { STALL_MS } from '../support/laws/objects.ts';
import type { Waves } from '../support/laws/waves.ts';
import { Laws } from '../support/laws.ts';
import { prometheus } from '../support/measurements.ts';
import { Random } from '../support/random.ts';
import { colourOf } from '../support/shop.ts';
import { Admission } from './admission.ts';
import type { History } from './history.ts';
import { Shortage } from './shortage.ts';
import { situationsIn } from './situations.ts';
import { Wire } from './wire.ts';

export const NAMESPACE = 'shop';
export const ROLLOUT = { ...KINDS.rollout, namespace: NAMESPACE, name: 'web' };

/** What injected faults make the functions log. Any other error is a fault of theirs. */
const EXPECTED = /injected|time ran out|cut off|operation was aborted|kept changing|had no effect/;
const OUTSIDERS = ['kubectl', 'argocd-controller'];
const MAX_REQUESTS = 8000;

/** What the clusters of a fleet share, and this one's name. The first of them has the schedule, and runs them all. */
interface Membership {
  name: string;
  clock: VirtualClock;
  waves: Waves;
  members: Simulation[];
  transcript?: string[];
}

export class Simulation {
  readonly name: string;
  readonly clock: VirtualClock;
  readonly embedded: EmbeddedCluster;
  readonly wire: Wire;
  readonly admission: Admission;
  readonly laws: Laws;
  readonly balancer?: Balancer;
  readonly #shortage?: Shortage;
  readonly breaches: string[];
  /** The situations that this history has reached. */
  readonly reached = new Set<string>();
  readonly prometheus = prometheus();
  readonly runner;
  /** Filled only when asked for, as it is slow. */
  readonly transcript?: string[];
  /** Each state that Sluice has written. */
  readonly states: string[] = [];
  /** The hashes that status has shown as aborted. */
  readonly rejected = new Set<string>();
  /** The state of the one alarm; or `missing`, or `denied`. */
  alarm = 'OK';
  requests = 0;
  /** When a pod last became ready. */
  readyAt = 0;
  prompt: History['prompt'];
  /** Called after each of Sluice's writes, by a writer that fights back. */
  onOurWrite?: (object) => void;
  readonly #colours = new Map<string, string>();
  readonly #members: Simulation[];
  readonly #startedAt: number;
  #changed = false;
  #nextTickAt = Infinity;

  constructor(
    history: Pick<History, 'seed' | 'cluster' | 'balancer' | 'settleSeconds' | 'skewMs' | 'prompt'>,
    traced = false,
    fleet?: Membership,
  ) {
    const { name = 'default', clock = new VirtualClock(), members = [], transcript = [] } = fleet ?? {};
    [this.name, this.clock, this.#members, this.#startedAt] = [name, clock, members, clock.now()];
    members.push(this);
    this.prompt = history.prompt;
    this.transcript = traced ? transcript : undefined;
    this.embedded = new EmbeddedCluster({ clock, ...history.cluster });
    this.admission = new Admission(this.embedded, this);
    this.wire = new Wire(this.embedded, clock, this.admission, this);
    this.laws = new Laws({ settleSeconds: history.settleSeconds, hearsCommands: true });
    if (fleet) this.laws.join(name, fleet.waves);
    this.breaches = this.laws.breaches;
    this.embedded.onWrite((change) => this.#see(change));
    if (history.balancer) {
      const rules = Math.min(2, history.settleSeconds);
      this.balancer = new Balancer(this.embedded, clock, { gates: history.balancer.gates, rules });
      this.#shortage = new Shortage(this.balancer, this);
      this.balancer.controller.onPass = () => {
        for (const breach of this.#shortage.breaches()) {
          this.breaches.push(breach);
          this.note(`BREACH ${breach}`);
        }
      };
    }
    const skewed = {
      now: () => clock.now() + history.skewMs,
      sleep: (ms, signal) => clock.sleep(ms, signal),
    };
    const error = (message, fields) => {
      const text = `${message} ${JSON.stringify(fields ?? {})}`;
      if (!EXPECTED.test(text)) this.breaches.push(`error: ${text}`);
    };
    this.runner = createRunner({
      clusters: [],
      clock: skewed,
      random: new Random(history.seed).next,
      log: { info() {}, warn() {}, error },
      settleSeconds: history.settleSeconds,
      metrics: this.prometheus.metrics,
      verify: history.balancer?.verified
        ? (cluster) => albVerifier(cluster, async () => this.balancer.elb)
        : undefined,
      alarms: (cluster) => async (names) => this.#member(cluster.name).#describe(names),
      watch: history.prompt === 'watch',
      queue: (_, seconds) => this.#deliveries(seconds),
    });
    // Each invocation has a connection of its own, so that one can die or stall alone.
    const open = async (cluster: string) => {
      const { laws, wire } = this.#member(cluster);
      return connect(cluster, laws.guard(wire.open()), skewed);
    };
    const names = members.map((member) => member.name);
    this.runner.deps.clusters = { names, open };
    for (const { runner } of members) runner.deps.clusters.names = names;
  }

  #member(name: string) {
    return this.#members.find((member) => member.name === name);
  }

  get hasBreach() {
    return this.#members.some(({ breaches }) => breaches.length > 0);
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
    const where = this.#members.length > 1 ? this.name.padEnd(9) : '';
    this.transcript?.push(
      `${`${(this.clock.now() - this.#startedAt) / 1000}s`.padStart(8)}  ${where}${line}`,
    );
  }

  reach(situation: string) {
    this.reached.add(situation);
  }

  inColours(text: string) {
    return [...this.#colours].reduce((result, [hash, colour]) => result.replaceAll(hash, colour), text);
  }

  #describe(names: readonly string[]) {
    if (this.alarm === 'denied') throw new Error('injected: not authorized to describe alarms');
    return new Map(this.alarm === 'missing' ? [] : names.map((name) => [name, { state: this.alarm }]));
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
    const routing = this.laws.network.routing;
    const known = this.breaches.length;
    const type = after ? (before ? 'MODIFIED' : 'ADDED') : 'DELETED';
    const plannedAt = actor === FIELD_MANAGER ? this.wire.plannedAt : undefined;
    this.laws.see({ type, object, at, by: actor, plannedAt });
    for (const situation of situationsIn(change, this)) this.reach(situation);
    if (after?.status?.abort) this.rejected.add(after.status.currentPodHash);
    const [did, does] = [before, after].map((pod) => pod?.kind === 'Pod' && serves(pod));
    if (does && !did) this.readyAt = at;
    if (OUTSIDERS.includes(actor) || (actor === 'kubelet' && did && !does)) this.wire.meddlings++;
    this.#shortage?.see(change);
    if (object.kind === 'ReplicaSet' && !before)
      this.#colours.set(object.metadata.labels[HASH_LABEL], colourOf(object));
    if (actor !== FIELD_MANAGER) this.#changed ||= object.kind !== 'Pod';
    else {
      const state = after?.kind === 'Rollout' && after.metadata.annotations['sluice/state'];
      if (state && state !== this.states.at(-1)) this.states.push(state);
      this.onOurWrite?.(object);
    }
    if (!this.transcript) return;
    const lines = [...routeLines(routing, this.laws.network.routing)];
    if (object.kind === 'ReplicaSet') lines.push(...replicaSetLines(before, after, at));
    if (/AnalysisRun|Experiment/.test(object.kind) && before?.status?.phase !== after?.status?.phase)
      lines.push(`${object.metadata.name}: ${after?.status?.phase ?? 'deleted'}`);
    if (object.kind === 'Rollout') lines.push(...rolloutLines(before, after));
    if (
      object.kind === 'Pod' &&
      actor === 'kubelet' &&
      after?.status?.conditions &&
      !after.metadata.deletionTimestamp
    )
      lines.push(`pod ${colourOf(object)} ready: ${after.status.conditions[0].status}`);
    if (object.kind === 'Pod' && actor === FIELD_MANAGER)
      lines.push(`${object.metadata.deletionTimestamp ? 'evict' : 'relabel'} a pod of ${colourOf(object)}`);
    for (const line of [...lines, ...this.breaches.slice(known).map((breach) => `BREACH ${breach}`)])
      this.note(line);
  }

  /** Sends a request to the API, and does not wait for the reply. */
  send(route: string, body?: object, key?: string) {
    const path = `/clusters/${this.name}/namespaces/${NAMESPACE}/rollouts/web${route}`;
    const headers = key ? { 'idempotency-key': key } : {};
    return this.runner.request({
      method: route ? 'POST' : 'GET',
      path,
      headers,
      body: body && JSON.stringify(body),
    });
  }

  /** Two or three at once, if invocations overlap in this history. */
  #copies<T>(invoke: () => Promise<T>) {
    const length = this.wire.befalls('overlap') ? this.wire.random.int(2, 3) : 1;
    return Promise.all(Array.from({ length }, () => invoke().catch(() => undefined)));
  }

  /** Sends a command, or sends it again, and tells the laws for how long it may take effect. */
  async command(command) {
    const { verb, body, key } = command;
    command.sending = (command.sending ?? 0) + 1;
    this.laws.hear(NAMESPACE, ROLLOUT.name, Object.assign(command, { until: Infinity }));
    const replies = await this.#copies(() => this.send(`/${verb}`, body, key));
    const taken = replies.some((reply) => reply?.statusCode === 200);
    // A write may land after its sender has given up.
    if (--command.sending === 0)
      command.until = this.clock.now() + (taken || !this.wire.faults.has('stalledWrite') ? 0 : STALL_MS);
    if (taken) this.reach(`${verb} is taken`);
    this.note(`< ${verb}: ${replies.map((reply) => (reply?.statusCode === 200 ? 200 : reply?.body))}`);
    return replies[0];
  }

  notice() {
    const detail = { cluster: this.name, namespace: NAMESPACE, name: 'web' };
    this.#copies(() => this.runner.handlers.onManifestChange({ 'detail-type': NOTICE_TYPE, detail }));
  }

  /** Starts the schedule, now or later; or stops it. */
  schedule(inMs: number) {
    this.#nextTickAt = this.clock.now() + inMs;
  }

  /** Runs for so many seconds, or so many requests, or until a breach. With neither, until no timer is left. */
  async run({ seconds = Infinity, requests = Infinity } = {}, done = () => false) {
    const [end, last] = [this.clock.now() + seconds * 1000, this.requests + requests];
    const members = this.#members;
    for (;;) {
      await setImmediate();
      if (this.requests > MAX_REQUESTS * members.length) this.breaches.push('it never comes to rest');
      if (this.requests >= last || done() || this.hasBreach) return;
      const turn = this.requests % members.length;
      if (members.some((_, index) => members[(index + turn) % members.length].wire.serveOne()))
        this.requests++;
      else if (!members.some((member) => member.#prompted()) && (requests < Infinity || !this.#passed(end)))
        return;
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

/** Only to tell the story, and never to judge it. */
export const stateOf = (rollout) => JSON.parse(rollout?.metadata.annotations?.['sluice/state'] ?? 'null');

function* rolloutLines(before, after) {
  const [was, is] = [before, after].map(stateOf).map((state) => {
    if (!state) return 'no state';
    const { revision, epoch, stable, candidate, stage, abort, skip, pause, barred, bake } = state;
    const flags = [abort && 'aborted', skip, pause && 'paused', barred, bake && 'baking']
      .filter(Boolean)
      .join(', ');
    return `state: revision ${revision}, epoch ${epoch}, ${stable} -> ${candidate}, stage ${stage} ${flags}`;
  });
  if (was !== is) yield is;
  if (statusLine(before) !== statusLine(after)) yield `status ${statusLine(after)}`;
}
