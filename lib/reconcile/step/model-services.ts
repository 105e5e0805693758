import type { Cluster } from '../../cluster/cluster.ts';
import { type ModelService, routedOf } from '../../core/analysis/experiment/ports.ts';
import { hasEnded } from '../../core/analysis/phase.ts';
import type { Experiment } from '../../core/api/experiment.ts';
import type { KubeObject } from '../../core/kube/kube.ts';
import { ROUTE_KINDS } from '../../core/routers/kinds.ts';

/** The Services on which routers reach the canary of an Experiment's Rollout. Winding up needs none (law 8). */
export async function observeModels(cluster: Cluster, experiment: Experiment): Promise<ModelService[]> {
  if (hasEnded(experiment.status?.phase) || experiment.spec?.terminate) return [];
  const { namespace } = experiment.metadata;
  const { service, destinationRule: name } = routedOf(experiment) ?? {};
  const rule = name
    ? await cluster.get<KubeObject & { spec?: { host?: string } }>({
        ...ROUTE_KINDS.destinationRule,
        namespace,
        name,
      })
    : undefined;
  const names = new Set([service, rule?.spec?.host?.split('.')[0]].flatMap((one) => one || []));
  const services = await Promise.all(
    [...names].map((one) => cluster.get<ModelService>({ ...ROUTE_KINDS.service, namespace, name: one })),
  );
  return services.flatMap((one) => one ?? []);
}
