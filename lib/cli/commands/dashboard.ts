import { dashboardOn } from '../../dashboard/dashboard.ts';
import type { Source, Sources } from '../../dashboard/sources.ts';
import { createRunner } from '../../local/runner.ts';
import { serve } from '../../local/server.ts';
import { withFleet } from '../client/fleet.ts';
import { EXIT } from '../exit.ts';
import { interrupted } from '../interrupt.ts';
import { type Connection, isFleet } from '../options.ts';
import type { Shell } from '../shell.ts';

type DashboardOptions = Connection & { port: number };

async function show(shell: Shell, shown: Source | Sources, options: DashboardOptions): Promise<number> {
  // With no clusters, the API beside the page can do nothing with the user's credentials.
  const server = await serve(createRunner({ clusters: [] }), {
    port: options.port,
    extra: dashboardOn(shown, options.namespace),
  });
  const stopped = interrupted();
  shell.terminal.print([`dashboard on ${server.url}`, `showing ${shown.target}; Ctrl-C stops it`]);

  await stopped;
  await server.close();
  return EXIT.ok;
}

export async function dashboard(shell: Shell, options: DashboardOptions): Promise<number> {
  if (isFleet(options)) return withFleet(options, shell, (fleet) => show(shell, fleet, options));
  return show(shell, await shell.open(options), options);
}
