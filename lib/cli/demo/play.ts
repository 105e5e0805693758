import type { Alarm } from '../../core/model/guard.ts';
import type { RolloutView } from '../../core/model/view.ts';
import { emptyTally, type Tally } from '../../local/traffic/proxy.ts';
import type { RevisionView } from '../show/marks.ts';
import { type Line, toned } from '../terminal/text.ts';
import { colourOf, type Example, manifestsOf } from './examples.ts';
import type { Sandbox } from './sandbox.ts';
import { actionOf, type Counts, type Layout, noteOf, Table } from './table.ts';

export const REQUESTS_PER_SECOND = 50;

/** Far longer than any wait in the examples. */
export const PATIENCE_SECONDS = 900;

export interface App extends Layout {
  name: string;
  example: Example;
  /** Where its requests come in. */
  entryPoint: string;
}

export type Show = (lines: readonly Line[]) => Promise<void>;

export function countsOf(tallies: readonly Tally[]): Counts {
  const sumOf = (counts: number[]): number => counts.reduce((sum, count) => sum + count, 0);
  return {
    served: sumOf(tallies.flatMap(({ served }) => Object.values(served))),
    failed: sumOf(tallies.map(({ failed, unrouted }) => failed + unrouted)),
  };
}

export function stuck(views: readonly RolloutView[]): Error {
  const words = views.flatMap(({ phase, waitingFor }) => [
    phase,
    ...waitingFor.map(({ message }) => message),
  ]);
  return new Error(`${views[0]?.name} is stuck, which is a bug in Sluice: ${words.join('; ')}`);
}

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

  async alarm(name: string, state: Alarm['state'], reason: string): Promise<void> {
    await this.#audience?.show([noteOf(toned('dim', `CloudWatch: ${name} is ${state}: ${reason}`))]);
    await this.#sandbox.setAlarm(this.#sandbox.home, name, { state, reason });
    await this.#look();
  }

  async #act(action: string, route: string, body?: string): Promise<void> {
    await this.#audience?.show([actionOf(action)]);
    await this.#sandbox.post(this.#sandbox.home, route, body);
    await this.#sandbox.clock.advance(0);
    await this.#look();
  }

  async wait(seconds: number): Promise<void> {
    const { clock, home } = this.#sandbox;
    for (let second = 0; second < seconds; second++) {
      home.proxy.send(this.#app.entryPoint, REQUESTS_PER_SECOND, clock.now(), this.#tally);
      await clock.advance(1000);
      if (home.writes !== this.#writesSeen) await this.#look();
    }
  }

  async until(condition: () => boolean): Promise<void> {
    for (let second = 0; !condition(); second++) {
      if (second === PATIENCE_SECONDS) throw stuck([this.view]);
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
    const { hash } = this.revision(colour);
    return this.#sandbox.home.pods.filter((pod) => pod.hash === hash).length;
  }

  get seconds(): number {
    return this.#sandbox.clock.now() / 1000;
  }

  get counts(): Counts {
    return countsOf([this.#tally]);
  }

  /** Requests that reached a pod of this colour. */
  servedBy(colour: string): number {
    return this.#tally.served[this.revision(colour).hash] ?? 0;
  }

  async #look(): Promise<void> {
    this.#writesSeen = this.#sandbox.home.writes;
    this.view = await this.#sandbox.view(this.#sandbox.home, this.#app.name);
    const lines = this.#audience?.table.next(this.view, this.counts) ?? [];
    if (lines.length > 0) await this.#audience?.show(lines);
  }
}
