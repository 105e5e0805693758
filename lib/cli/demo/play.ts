import type { Alarm } from '../../core/model/guard.ts';
import type { RolloutView } from '../../core/model/view.ts';
import { emptyTally } from '../../local/traffic/proxy.ts';
import { viewOf } from '../../operations/view.ts';
import type { RevisionView } from '../show/marks.ts';
import { type Line, toned } from '../terminal/text.ts';
import { colourOf, type Example, manifestsOf } from './examples.ts';
import { ALARM, NAMESPACE, type Sandbox } from './sandbox.ts';
import { actionOf, type Counts, type Layout, noteOf, Table } from './table.ts';

export const REQUESTS_PER_SECOND = 50;

/** Far longer than any wait in the examples. */
const PATIENCE_SECONDS = 900;

export interface App extends Layout {
  name: string;
  example: Example;
  /** Where its requests come in. */
  entryPoint: string;
}

type Show = (lines: readonly Line[]) => Promise<void>;

/** One app under traffic, second by second, with a row shown for each change. */
export class Play {
  view!: RolloutView;
  readonly #sandbox: Sandbox;
  readonly #app: App;
  #tally = emptyTally();
  #writesSeen = 0;
  #audience?: { table: Table; show: Show };

  constructor(sandbox: Sandbox, app: App) {
    this.#sandbox = sandbox;
    this.#app = app;
  }

  /** The app in red, Healthy and known to the proxy. */
  static async of(sandbox: Sandbox, app: App): Promise<Play> {
    const play = new Play(sandbox, app);
    await play.apply('red');
    await play.untilPhase('Healthy');
    await play.wait(Math.max(15, sandbox.lagSeconds));
    return play;
  }

  /** From here on, changes are shown and requests are counted. */
  async showOn(show: Show): Promise<void> {
    this.#tally = emptyTally();
    this.#audience = { table: new Table(this.#app, this.#sandbox.clock.now()), show };
    await this.#look();
  }

  async apply(colour: string, action = `apply ${colour}`, example = this.#app.example): Promise<void> {
    await this.#act(action, 'manifests', manifestsOf(example, colour));
  }

  async command(verb: 'promote' | 'abort'): Promise<void> {
    await this.#act(verb, `rollouts/${this.#app.name}/${verb}`);
  }

  async alarm(state: Alarm['state'], reason: string): Promise<void> {
    await this.#audience?.show([noteOf(toned('dim', `CloudWatch: ${ALARM} is ${state}: ${reason}`))]);
    await this.#sandbox.setAlarm({ state, reason });
    await this.#look();
  }

  async #act(action: string, route: string, body?: string): Promise<void> {
    await this.#audience?.show([actionOf(action)]);
    await this.#sandbox.post(route, body);
    await this.#sandbox.clock.advance(0);
    await this.#look();
  }

  async wait(seconds: number): Promise<void> {
    const { clock, proxy } = this.#sandbox;
    for (let second = 0; second < seconds; second++) {
      proxy.send(this.#app.entryPoint, REQUESTS_PER_SECOND, clock.now(), this.#tally);
      await clock.advance(1000);
      if (this.#sandbox.writes !== this.#writesSeen) await this.#look();
    }
  }

  async until(condition: () => boolean): Promise<void> {
    for (let second = 0; !condition(); second++) {
      if (second === PATIENCE_SECONDS) {
        const waits = this.view.waitingFor.map(({ message }) => message).join('; ');
        throw new Error(`${this.#app.name} is stuck, which is a bug in Sluice: ${this.view.phase}; ${waits}`);
      }
      await this.wait(1);
    }
  }

  untilPhase(phase: RolloutView['phase'], step?: number): Promise<void> {
    return this.until(() => this.view.phase === phase && (step === undefined || this.view.step === step));
  }

  /** Until no delay is running and no pod is starting. */
  untilStill(): Promise<void> {
    return this.until(
      () =>
        this.view.phase !== 'Progressing' &&
        this.view.revisions.every(({ size, available, deadline }) => available === size && !deadline),
    );
  }

  /** Shows where things stand, though nothing has changed. */
  async recap(): Promise<void> {
    await this.#look();
    await this.#audience?.show([this.#audience.table.rowOf(this.view, this.counts)]);
  }

  revision(colour: string): RevisionView {
    const found = this.view.revisions.find(({ images }) => colourOf(images[0]) === colour);
    if (!found) throw new Error(`${this.#app.name} has no ${colour} revision`);
    return found;
  }

  /** How many pods of a colour there have ever been. */
  made(colour: string): number {
    return this.#sandbox.podsMade(this.revision(colour).hash);
  }

  get seconds(): number {
    return this.#sandbox.clock.now() / 1000;
  }

  get counts(): Counts {
    const { served, failed, unrouted } = this.#tally;
    return {
      served: Object.values(served).reduce((sum, count) => sum + count, 0),
      failed: failed + unrouted,
    };
  }

  /** Requests that reached a pod of this colour. */
  servedBy(colour: string): number {
    return this.#tally.served[this.revision(colour).hash] ?? 0;
  }

  async #look(): Promise<void> {
    this.#writesSeen = this.#sandbox.writes;
    this.view = await viewOf(this.#sandbox.context, { namespace: NAMESPACE, name: this.#app.name });
    const lines = this.#audience?.table.next(this.view, this.counts) ?? [];
    if (lines.length > 0) await this.#audience?.show(lines);
  }
}
