import { AFTER } from '../../core/kube/keys.ts';
import type { Alarm } from '../../core/model/guard.ts';
import type { RolloutView } from '../../core/model/view.ts';
import { emptyTally, type Tally } from '../../local/traffic/proxy.ts';
import { toned } from '../terminal/text.ts';
import { colourOf, manifestsOf } from './examples.ts';
import { FleetTable, headingOf, reachedRowOf } from './fleet-table.ts';
import { countsOf, PATIENCE_SECONDS, REQUESTS_PER_SECOND, type Show, stuck } from './play.ts';
import { NAMESPACE, type Sandbox, WAVES } from './sandbox.ts';
import type { Site } from './site.ts';
import { actionOf, type Counts, noteOf } from './table.ts';

export const FLEET_APP = 'web';
const ENTRY_POINT = `service/${NAMESPACE}/${FLEET_APP}-active`;

/** The example, with the annotation that its comment asks for. */
function manifestsFor({ cluster }: Site, colour: string): string {
  const [manifests, upstream] = [manifestsOf('waves', colour), WAVES[cluster.name]];
  const after = `    ${AFTER}: ${upstream}/${NAMESPACE}/${FLEET_APP}\n`;
  return upstream ? manifests.replace('  annotations:\n', `$&${after}`) : manifests;
}

/** One app under traffic in every cluster of the fleet, second by second. */
export class FleetPlay {
  /** In the order of the waves, like every list here. */
  readonly views: RolloutView[] = [];
  readonly #sandbox: Sandbox;
  readonly #tallies = new Map<Site, Tally>();
  readonly #writesSeen: number[] = [];
  #audience?: { table: FleetTable; show: Show };

  constructor(sandbox: Sandbox) {
    this.#sandbox = sandbox;
  }

  /** The app in red everywhere, Healthy and known to the proxies. */
  static async of(sandbox: Sandbox): Promise<FleetPlay> {
    const play = new FleetPlay(sandbox);
    await play.apply('red');
    await play.until(() => play.views.every(({ phase }) => phase === 'Healthy'));
    await play.wait(Math.max(15, sandbox.lagSeconds));
    return play;
  }

  /** From here on, changes are shown, and requests are sent and counted anew. */
  async showOn(show: Show): Promise<void> {
    const { fleet, clock } = this.#sandbox;
    for (const site of fleet) this.#tallies.set(site, emptyTally());
    this.#audience = { table: new FleetTable(clock.now()), show };
    await show([headingOf(fleet.map(({ cluster }) => cluster.name))]);
    await this.#look();
  }

  /** As Git does. */
  async apply(colour: string): Promise<void> {
    const sandbox = this.#sandbox;
    await this.#audience?.show([actionOf(`apply ${colour} to every cluster at once`)]);
    for (const site of sandbox.fleet) await sandbox.post(site, 'manifests', manifestsFor(site, colour));
    await sandbox.clock.advance(0);
    await this.#look();
  }

  /** In the first wave's region alone. */
  async alarm(state: Alarm['state'], reason: string): Promise<void> {
    const name = `${FLEET_APP}-5xx`;
    for (const site of this.#sandbox.fleet.slice(0, 1)) {
      const text = `CloudWatch: ${name} is ${state} in ${site.cluster.name}: ${reason}`;
      await this.#audience?.show([noteOf(toned('dim', text))]);
      await this.#sandbox.setAlarm(site, name, { state, reason });
    }
    await this.#look();
  }

  async wait(seconds: number): Promise<void> {
    const { clock } = this.#sandbox;
    for (let second = 0; second < seconds; second++) {
      for (const [{ proxy }, tally] of this.#tallies)
        proxy.send(ENTRY_POINT, REQUESTS_PER_SECOND, clock.now(), tally);
      await clock.advance(1000);
      await this.#look();
    }
  }

  async until(condition: () => boolean): Promise<void> {
    for (let second = 0; !condition(); second++) {
      if (second === PATIENCE_SECONDS) throw stuck(this.views);
      await this.wait(1);
    }
  }

  /** The requests that have reached a pod of this colour, in each cluster. */
  servedBy(colour: string): number[] {
    return [...this.#tallies].map(([{ pods }, { served }]) => {
      const hashes = new Set(pods.filter(({ image }) => colourOf(image) === colour).map(({ hash }) => hash));
      return [...hashes].reduce((sum, hash) => sum + (served[hash] ?? 0), 0);
    });
  }

  async showServedBy(colour: string): Promise<void> {
    await this.#audience?.show([reachedRowOf(colour, this.servedBy(colour))]);
  }

  get counts(): Counts {
    return countsOf([...this.#tallies.values()]);
  }

  async #look(): Promise<void> {
    const sandbox = this.#sandbox;
    for (const [index, site] of sandbox.fleet.entries()) {
      if (this.#writesSeen[index] === site.writes) continue;
      this.#writesSeen[index] = site.writes;
      this.views[index] = await sandbox.view(site, FLEET_APP);
    }
    const lines = this.#audience?.table.next(this.views, sandbox.clock.now(), this.counts) ?? [];
    if (lines.length > 0) await this.#audience?.show(lines);
  }
}
