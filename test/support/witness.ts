import { FIELD_MANAGER } from '../../lib/core/kube/keys.ts';
import type { KubeObject } from '../../lib/core/kube/kube.ts';
import { idOf } from '../../lib/local/traffic/entry-points.ts';
import { LateProxy } from '../../lib/local/traffic/proxy.ts';
import { replicaSetLines, routeLines, statusLine } from './journal.ts';
import { Laws, type Written } from './laws.ts';
import { Shop } from './shop.ts';

/** A Shop that is told of every write, in order. It judges each one, and keeps the story of what Sluice did. */
export abstract class Witness extends Shop {
  readonly laws: Laws;
  readonly proxy: LateProxy;
  /** What Sluice did since `begin`, such as `scale yellow 0 -> 2`, with the time in ms. */
  readonly journal: { at: number; line: string }[] = [];
  /** Set by a test that takes pods away itself, or expects errors in the log. */
  readonly tolerate = { gaps: false, errors: false };
  readonly gaps = new Set<string>();
  readonly errors: string[] = [];
  readonly #invariants: (() => void)[] = [];
  readonly #failures: Error[] = [];
  /** Every Service that an experiment has had. */
  readonly #trials = new Set<string>();
  #serving = false;

  constructor(settleSeconds: number, { hearsCommands = false } = {}) {
    super();
    this.laws = new Laws({ settleSeconds, hearsCommands });
    this.proxy = new LateProxy({ weightsMs: settleSeconds * 1000, selectorsMs: settleSeconds * 1000 });
  }

  /** From here on, requests are expected to be served. Forgets the journal and the counts of pods. */
  begin() {
    this.#serving = true;
    for (const list of [this.journal, this.created, this.stopped]) list.length = 0;
  }

  protected record(change: Written, before?: KubeObject) {
    const { type, object, at, by } = change;
    const after = type === 'DELETED' ? undefined : object;
    const routing = this.network.routing;
    this.see(change);
    this.laws.see(change);
    this.proxy.see(change);
    if (object.kind === 'Service' && object.metadata.ownerReferences?.[0]?.kind === 'Experiment')
      this.#trials.add(idOf(object));
    if (by === FIELD_MANAGER) {
      const lines = [...routeLines(routing, this.network.routing)];
      if (object.kind === 'ReplicaSet') lines.push(...replicaSetLines(before, after, at));
      if (object.kind === 'Rollout' && statusLine(before) !== statusLine(after))
        lines.push(`status ${statusLine(after)}`);
      if (object.kind === 'Event') lines.push(`event ${object.reason}: ${object.message}`);
      this.journal.push(...lines.map((line) => ({ at, line: this.inColours(line) })));
    }
    if (!this.#serving) return;
    for (const { entryPoint, selector, revision } of this.rollout?.spec.replicas === 0
      ? []
      : this.proxy.gaps(at)) {
      if (revision && !(entryPoint === selector && this.#isOnlyALeg(selector)))
        this.gaps.add(`a request at ${entryPoint} may find no pod: ${selector} is on ${revision}`);
    }
    try {
      for (const invariant of this.#invariants) invariant();
    } catch (error) {
      this.#failures.push(error);
    }
  }

  /**
   * Law 1: "A selector that no request can reach may move at any time." A load balancer's leg has to, for its pods to
   * get readiness gates, so it is judged by the weights and paths that lead to it and not as a Service that is called.
   * So is an experiment's Service, which is made with its pods.
   */
  #isOnlyALeg(selector: string) {
    if (this.#trials.has(selector)) return true;
    return [...this.network.routing.entryPoints.values()].some(
      ({ id, kind, legs }) =>
        kind === 'split' &&
        legs.some((leg) => leg.selector === selector) &&
        this.all('Ingress').some(
          ({ metadata }) =>
            id.startsWith(`ingress/${metadata.namespace}/${metadata.name}/`) &&
            metadata.annotations?.['alb.ingress.kubernetes.io/target-type'] === 'ip',
        ),
    );
  }

  /** Runs the assertions after every write from now on. */
  always(invariant: () => void) {
    this.#invariants.push(invariant);
  }

  /** The journal, with times in seconds from its first line. */
  get story() {
    return this.journal
      .map(({ at, line }) => `${`${(at - this.journal[0].at) / 1000}s`.padStart(7)}  ${line}`)
      .join('\n');
  }

  /** When, in seconds, Sluice first did this. */
  timeOf(line: string | RegExp) {
    const entry = this.journal.find((one) =>
      typeof line === 'string' ? one.line === line : line.test(one.line),
    );
    if (!entry) throw new Error(`Sluice never did: ${line}\n${this.story}`);
    return entry.at / 1000;
  }

  /** Throws if a law was broken, an error was logged, or a request could have found no pod. */
  protected check() {
    const faults = [
      ...this.laws.breaches,
      ...(this.tolerate.gaps ? [] : this.gaps),
      ...(this.tolerate.errors ? [] : this.errors),
      ...this.#failures.slice(0, 1).map(({ message }) => `an invariant failed: ${message}`),
    ];
    if (faults.length > 0) throw new Error(`${this.inColours(faults.join('\n'))}\n\n${this.story}`);
  }

  /** For a wait that ran out. */
  protected async neverCameTrue(condition: () => unknown) {
    const waits = (await this.view()).waitingFor.map(({ message }) => `waiting: ${message}`);
    return new Error(this.inColours([`never came true: ${condition}`, this.story, ...waits].join('\n')));
  }
}
