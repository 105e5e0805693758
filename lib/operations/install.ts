import type { Clock } from '../cluster/clock.ts';
import { ApiError, type Cluster } from '../cluster/cluster.ts';
import { CRD_REVISION, type Crd, crds } from '../core/api/crds.ts';
import { type KubeObject, refOf } from '../core/kube/kube.ts';

export interface Installed {
  kind: string;
  name: string;
  /** `kept`: the CRD is Argo's, or that of a newer Sluice. */
  action: 'created' | 'upgraded' | 'unchanged' | 'kept' | 'applied';
}

const SERVED_WITHIN_MS = 60_000;
const POLL_MS = 100;
const ATTEMPTS = 5;

async function putCrd(cluster: Cluster, crd: Crd): Promise<Installed['action']> {
  const live = await cluster.get<Crd>(refOf(crd));
  if (!live) {
    await cluster.create(crd);
    return 'created';
  }
  const revision = Number(live.metadata.annotations?.[CRD_REVISION.key]);
  // Argo's CRD applied over Sluice's keeps the annotation, but it prunes unknown fields and Sluice's never does.
  const prunes = !live.spec.versions[0]?.schema.openAPIV3Schema['x-kubernetes-preserve-unknown-fields'];
  if (prunes || !(revision <= CRD_REVISION.value)) return 'kept';
  if (revision === CRD_REVISION.value) return 'unchanged';
  const annotations = { ...live.metadata.annotations, ...crd.metadata.annotations };
  await cluster.update({ ...live, metadata: { ...live.metadata, annotations }, spec: crd.spec });
  return 'upgraded';
}

/** Two installs may race; the loser looks again. */
async function installCrd(cluster: Cluster, crd: Crd): Promise<Installed> {
  for (let attempt = 1; ; attempt++) {
    try {
      return { kind: crd.kind, name: crd.metadata.name, action: await putCrd(cluster, crd) };
    } catch (error) {
      if (!(error instanceof ApiError && error.conflict) || attempt === ATTEMPTS) throw error;
    }
  }
}

/** Discovery is asked too, because kubectl cannot name a kind until it is listed there. */
async function isServed(cluster: Cluster, { spec }: Crd): Promise<boolean> {
  const api = `/apis/${spec.group}/${spec.versions[0]?.name}`;
  const [discovery, list] = await Promise.all([
    cluster.send({ method: 'GET', path: api }),
    cluster.send({ method: 'GET', path: `${api}/${spec.names.plural}?limit=1` }),
  ]);
  return discovery.body.includes(`"${spec.names.plural}"`) && list.status !== 404 && list.status < 429;
}

async function untilServed(cluster: Cluster, clock: Clock, crd: Crd): Promise<void> {
  const deadline = clock.now() + SERVED_WITHIN_MS;
  while (!(await isServed(cluster, crd))) {
    if (clock.now() >= deadline) {
      const live = await cluster.get<Crd>(refOf(crd));
      const cause = live?.status?.conditions?.find(({ status }) => status === 'False')?.message;
      const remedy = `see kubectl describe crd ${crd.metadata.name}`;
      throw new ApiError(
        `${cluster.name}: ${crd.metadata.name} is not served: ${cause ?? 'timed out'}; ${remedy}`,
        504,
      );
    }
    await clock.sleep(POLL_MS);
  }
}

/** Creates the CRDs that are missing, upgrades Sluice's own, waits until all are served, then applies `extra`. */
export async function install(
  cluster: Cluster,
  clock: Clock,
  extra: readonly KubeObject[] = [],
): Promise<Installed[]> {
  const wanted = crds();
  const installed = await Promise.all(wanted.map((crd) => installCrd(cluster, crd)));
  await Promise.all(wanted.map((crd) => untilServed(cluster, clock, crd)));
  for (const object of extra) {
    await cluster.apply(object);
    installed.push({ kind: object.kind, name: object.metadata.name, action: 'applied' });
  }
  return installed;
}
