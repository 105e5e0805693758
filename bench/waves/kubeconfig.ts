import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/**
 * The environment of a process that has each of these one-context kubeconfigs as a context of that name. Nothing else
 * is inherited, so it cannot find this machine's credentials or settings.
 */
export function envFor(kubeconfigs: ReadonlyMap<string, string>): Record<string, string> {
  const parts = [...kubeconfigs].map(([name, path]) => ({ name, ...JSON.parse(readFileSync(path, 'utf8')) }));
  const home = dirname([...kubeconfigs.values()][0] ?? '');
  const merged = {
    clusters: parts.map(({ name, clusters }) => ({ ...clusters[0], name })),
    users: parts.map(({ name, users }) => ({ ...users[0], name })),
    contexts: parts.map(({ name }) => ({ name, context: { cluster: name, user: name, namespace: 'shop' } })),
  };
  writeFileSync(join(home, 'fleet'), JSON.stringify(merged), { mode: 0o600 });
  return { HOME: home, KUBECONFIG: join(home, 'fleet'), SLUICE_SETTLE_SECONDS: '0' };
}
