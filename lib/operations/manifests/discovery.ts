/** Which kinds a cluster serves. Any identity may ask. */
import type { Cluster } from '../../cluster/cluster.ts';
import { pathOf } from '../../cluster/paths.ts';
import { parsed } from '../../core/kube/fields.ts';
import { KINDS, type Kind } from '../../core/kube/kube.ts';
import type { Problem } from '../../core/kube/problem.ts';
import type { Finding } from '../../core/manifest/finding.ts';
import type { Manifest } from '../../core/manifest/manifest.ts';

export interface Resource {
  name: string;
  kind: string;
  namespaced: boolean;
}

/** Neither field is set if the server would not say. */
interface Discovered {
  resource?: Resource;
  unserved?: boolean;
}

/** Asks once for each API version. */
export function discoveryOn(cluster: Cluster): (object: Kind) => Promise<Discovered> {
  const replies = new Map<string, ReturnType<Cluster['send']>>();
  return async ({ apiVersion, kind }) => {
    const path = pathOf({ apiVersion, kind }).replace(/\/[^/]+$/, '');
    const reply = replies.get(path) ?? cluster.send({ method: 'GET', path });
    replies.set(path, reply);
    const { status, body } = await reply;
    const { resources } = (parsed(body) ?? {}) as { resources?: Resource[] };
    const resource = resources?.find((each) => each.kind === kind && !each.name.includes('/'));
    return { resource, unserved: resources ? !resource : status === 404 };
  };
}

export function unservedProblem({ apiVersion, kind }: Kind): Problem {
  return {
    path: ['apiVersion'],
    message: `the cluster serves no ${kind} at ${apiVersion}`,
    remedy: 'use the version that `kubectl api-resources` lists, or install its CRD first',
  };
}

export async function unservedIn(cluster: Cluster, manifests: readonly Manifest[]): Promise<Finding[]> {
  const discover = discoveryOn(cluster);
  // The embedded cluster serves every kind, and lists none.
  if ((await discover(KINDS.service)).unserved) return [];
  const answers = await Promise.all(manifests.map(({ object }) => discover(object)));
  return manifests
    .filter((_, index) => answers[index]?.unserved)
    .map(({ object, locate }) => locate(unservedProblem(object)));
}
