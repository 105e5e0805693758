import { ApiError } from '../../cluster/cluster.ts';
import { crds } from '../../core/api/crds.ts';
import { KINDS } from '../../core/kube/kube.ts';
import { groupOf } from '../../core/manifest/kinds.ts';
import { targetText } from '../../core/view/address.ts';
import { install as installInto } from '../../operations/install.ts';
import { portableRules, rulesFor } from '../../operations/rules.ts';
import { openCluster } from '../client/open.ts';
import { EXIT } from '../exit.ts';
import type { Kubeconfig } from '../options.ts';
import type { Shell } from '../shell.ts';
import { resultLine } from '../show/result.ts';
import { documentOf, type Output, show } from '../terminal/data.ts';
import { tableOf } from '../terminal/text.ts';

interface Options extends Kubeconfig, Output {
  print?: boolean;
  keepArgoCrds?: boolean;
}

/** Deleting a CRD deletes every Rollout with its pods, so Argo CD, Flux and Helm are each told never to. */
const NEVER_PRUNED = {
  'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
  'kustomize.toolkit.fluxcd.io/prune': 'disabled',
  'helm.sh/resource-policy': 'keep',
};

function printed({ output, keepArgoCrds }: Options): string {
  const definitions = crds()
    .filter(({ spec }) => !(keepArgoCrds && spec.group === groupOf(KINDS.rollout)))
    .map((crd) => ({
      ...crd,
      metadata: { ...crd.metadata, annotations: { ...crd.metadata.annotations, ...NEVER_PRUNED } },
    }));
  const items = [...definitions, ...portableRules()];
  if (output === 'json') return documentOf({ apiVersion: 'v1', kind: 'List', items }, output);
  return items.map((item) => documentOf(item, 'yaml')).join('---\n');
}

/** The cluster's own words point at Sluice's user, which an install does not act as. */
function askAdministrator(cause: unknown): never {
  if (!(cause instanceof ApiError && cause.status === 403)) throw cause;
  const remedy = "An install takes the rights of the cluster's administrator, and is safe to run again.";
  throw new Error(`${cause.message}\n${remedy}`, { cause });
}

export async function install(shell: Shell, options: Options): Promise<number> {
  if (options.print) {
    shell.terminal.emit(printed(options));
    return EXIT.ok;
  }
  const cluster = await openCluster(options, shell);
  const target = targetText({ context: cluster.name });
  const applied = await installInto(cluster, shell.clock, await rulesFor(cluster)).catch(askAdministrator);
  show(shell.terminal, options, { applied, target }, [
    ...tableOf(applied.map(({ kind, name, action }) => [action, kind, name])),
    resultLine({ target }, 'installed', 'the CRDs and roles'),
  ]);
  return EXIT.ok;
}
