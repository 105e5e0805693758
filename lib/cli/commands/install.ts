import { clusterFromKubeconfig } from '../../cluster/kubeconfig/kubeconfig.ts';
import { install as installInto } from '../../operations/install.ts';
import { rbacObjects } from '../../operations/rbac.ts';
import { EXIT } from '../exit.ts';
import type { Kubeconfig } from '../options.ts';
import type { Shell } from '../shell.ts';
import { type Output, show } from '../terminal/data.ts';
import { tableOf } from '../terminal/text.ts';

export async function install({ clock, terminal }: Shell, options: Kubeconfig & Output): Promise<number> {
  const cluster = await clusterFromKubeconfig({ path: options.kubeconfig, context: options.context }, clock);
  const applied = await installInto(cluster, clock, rbacObjects());
  show(
    terminal,
    options,
    { applied },
    tableOf(applied.map(({ kind, name, action }) => [action, kind, name])),
  );
  return EXIT.ok;
}
