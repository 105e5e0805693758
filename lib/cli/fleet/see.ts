/** `list` and `get` across a fleet. */
import type { RolloutView } from '../../core/model/view.ts';
import { type FleetView, fleetViewOf, type Report } from '../../core/view/fleet/fleet.ts';
import { Canvass } from '../../operations/canvass.ts';
import type { Client } from '../client/client.ts';
import { type Fleet, withFleet } from '../client/fleet.ts';
import { EXIT } from '../exit.ts';
import { POLL_MS } from '../follow.ts';
import type { Connection } from '../options.ts';
import type { Shell } from '../shell.ts';
import { changesOn, type Output, show } from '../terminal/data.ts';
import type { Line } from '../terminal/text.ts';
import { fleetLines } from './table.ts';

export interface FleetConnection extends Connection {
  clusterTimeout?: number;
}

export type FleetOptions = FleetConnection & Output;

export const canvassOf = (
  fleet: Fleet,
  { clusterTimeout }: FleetConnection,
  read: (client: Client, cluster: string) => Promise<RolloutView[]>,
): Canvass =>
  new Canvass(fleet.names, async (cluster) => read(await fleet.client(cluster), cluster), clusterTimeout);

/** A screen has each cluster's rows as they come. It fails only if no cluster could be read. */
async function showOnce(
  { terminal, clock }: Shell,
  canvass: Canvass,
  output: Output,
  linesOf: (view: FleetView) => Line[],
): Promise<number> {
  let live = terminal.interactive && !output.output;
  const draw = (): void =>
    live ? terminal.redraw(linesOf(fleetViewOf(canvass.reports, clock.now()))) : undefined;
  const reports = await canvass.ask(undefined, draw);
  // A redrawn picture is cut to the screen's height, so the whole is printed in its place.
  if (live) terminal.erase();
  live = false;
  const view = fleetViewOf(reports, clock.now());
  show(terminal, output, view, linesOf(view));
  return reports.some(({ state }) => state === 'read') ? EXIT.ok : EXIT.failed;
}

export function listFleet(
  shell: Shell,
  options: FleetOptions & { allNamespaces?: boolean },
): Promise<number> {
  return withFleet(options, shell, (fleet) => {
    const canvass = canvassOf(fleet, options, (client) =>
      client.list(options.allNamespaces ? undefined : client.namespace),
    );
    return showOnce(shell, canvass, options, (view) => {
      // Each context may have a namespace of its own.
      const namespaced =
        options.allNamespaces || new Set(view.rows.map(({ rollout }) => rollout.namespace)).size > 1;
      return fleetLines(view, { named: true, namespaced });
    });
  });
}

/** All that is in a view but what moves with the clock alone. */
const contentOf = (reports: readonly Report[]): string =>
  JSON.stringify(reports, (key, value) => (key === 'observedAt' ? undefined : value));

export function getFleet(
  shell: Shell,
  name: string,
  options: FleetOptions & { watch?: boolean },
): Promise<number> {
  const { terminal, clock } = shell;
  return withFleet(options, shell, async (fleet) => {
    const canvass = canvassOf(fleet, options, async (client) => [
      await client.view({ namespace: client.namespace, name }),
    ]);
    if (!options.watch) return showOnce(shell, canvass, options, fleetLines);
    const changed = changesOn(terminal, options);
    while (!terminal.closed) {
      const reports = await canvass.ask(POLL_MS);
      const view = fleetViewOf(reports, clock.now());
      changed(contentOf(reports), view, fleetLines(view));
      await clock.sleep(POLL_MS);
    }
    return EXIT.ok;
  });
}
