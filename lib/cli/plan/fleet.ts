import { partsOf } from '../../core/model/upstream.ts';
import type { Report } from '../../core/view/fleet/fleet.ts';
import { withFleet } from '../client/fleet.ts';
import { warningOf } from '../failure.ts';
import { canvassOf, type FleetConnection } from '../fleet/see.ts';
import type { Shell } from '../shell.ts';
import type { Arrival } from './waves.ts';

/** Of several clusters, the files are for the first. */
export const homeOf = <T extends FleetConnection>(options: T): T => ({
  ...options,
  context: options.contexts?.[0],
  cluster: options.clusters?.[0],
});

/** What each cluster has in the namespaces that the change, or its `sluice/after`, names. */
export function fleetAround(
  shell: Shell,
  options: FleetConnection,
  arrivals: readonly Arrival[],
): Promise<Report[]> {
  const namespaces = new Set(
    arrivals.flatMap(({ view, after }) => [
      view.namespace,
      ...after.map(({ upstream }) => partsOf(upstream).namespace),
    ]),
  );
  // Here one cluster's name says which the files are for, and `--all-clusters` asks for the rest.
  const named = options.contexts ?? options.clusters ?? [];
  const scope = named.length > 1 ? options : { ...options, contexts: undefined, clusters: undefined };
  return withFleet(scope, shell, async (fleet) => {
    const asking = [...namespaces].map((namespace) =>
      canvassOf(fleet, options, (client) => client.list(namespace)).ask(),
    );
    const reports = (await Promise.all(asking)).flat();
    shell.terminal.note(
      reports.flatMap(({ cluster, problem }) =>
        problem ? [warningOf(`the waves leave out ${cluster}: ${problem}`)] : [],
      ),
    );
    return reports;
  });
}
