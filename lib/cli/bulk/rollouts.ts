/** The Rollouts that a bulk command is about: by name or label, in one cluster or several. */
import type { LabelSelector } from '../../core/kube/kube.ts';
import { Refusal } from '../../core/kube/refusal.ts';
import { unmetKeys } from '../../core/kube/selector.ts';
import type { RolloutView } from '../../core/model/view.ts';
import type { Client } from '../client/client.ts';
import { type Fleet, withFleet } from '../client/fleet.ts';
import { isFleet } from '../options.ts';
import type { Shell } from '../shell.ts';
import type { BulkOptions, Job } from './bulk.ts';
import type { Item, Outcome } from './items.ts';

export interface Selection extends BulkOptions {
  namespace?: string;
  allNamespaces?: boolean;
  selector?: LabelSelector;
  reason?: string;
}

export interface Found {
  cluster: string;
  client: Client;
  view: RolloutView;
}

export const itemOf = ({ cluster, view }: Found, outcome: Outcome): Item => ({
  cluster,
  namespace: view.namespace,
  name: view.name,
  revision: view.revision,
  ...outcome,
});

/** With no flag for several clusters, the fleet is the one that any other command would reach. */
export async function withChosen<T>(
  shell: Shell,
  options: Selection,
  work: (fleet: Fleet) => Promise<T>,
): Promise<T> {
  if (isFleet(options)) return withFleet(options, shell, work);
  const client = await shell.open(options);
  const { target, address } = client;
  return work({
    target,
    names: [address.cluster ?? address.context ?? 'default'],
    chosen: true,
    client: async (): Promise<Client> => client,
    close: (): void => {},
  });
}

/** The looking part of a job. `plan` is given all that were found. */
export function selected(
  fleet: Fleet,
  name: string | undefined,
  { allNamespaces, selector }: Selection,
  plan: (found: readonly Found[], silent: readonly string[]) => Item[],
): Pick<Job<Found[]>, 'survey' | 'plan'> {
  async function viewsOn(client: Client): Promise<RolloutView[]> {
    const { namespace } = client;
    if (allNamespaces || name === undefined) return client.list(allNamespaces ? undefined : namespace);
    try {
      return [await client.view({ namespace, name })];
    } catch (error) {
      // Not every cluster runs everything. In one that was named, it is more likely a slip.
      if (!fleet.chosen && error instanceof Refusal && error.status === 404) return [];
      throw error;
    }
  }
  const matches = (view: RolloutView): boolean =>
    view.name === (name ?? view.name) && unmetKeys(selector ?? {}, view.labels ?? {}).length === 0;
  return {
    async survey(cluster: string): Promise<Found[]> {
      const client = await fleet.client(cluster);
      return (await viewsOn(client)).filter(matches).map((view) => ({ cluster, client, view }));
    },
    plan: (found: ReadonlyMap<string, Found[]>, silent: readonly string[]): Item[] => [
      ...plan([...found.values()].flat(), silent),
      ...[...found]
        .filter(([, rollouts]) => rollouts.length === 0)
        .map(([cluster]): Item => ({ cluster, result: 'skipped', message: 'no Rollout matches here' })),
    ],
  };
}
