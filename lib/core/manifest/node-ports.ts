/** The API server checks a node port's range, and that no other new Service has it, only when it really writes. */
import { valueAt } from '../kube/fields.ts';
import { KINDS, type KubeObject } from '../kube/kube.ts';
import { listOf } from '../kube/metadata.ts';
import { type FieldPath, type Problem, when } from '../kube/problem.ts';
import type { Finding } from './finding.ts';
import type { Manifest } from './manifest.ts';

/** Kubernetes' default, which a cluster's operator can change. */
const [LOWEST, HIGHEST] = [30_000, 32_767];

/** Each number once, though TCP and UDP may share it. */
function nodePortsOf({ apiVersion, kind, spec }: KubeObject): [number, FieldPath][] {
  if (kind !== KINDS.service.kind || apiVersion !== KINDS.service.apiVersion) return [];
  const ports = listOf(valueAt(spec, ['ports']) as object[]).map((port) => valueAt(port, ['nodePort']));
  return [...new Set(ports)]
    .filter((port): port is number => typeof port === 'number' && port !== 0)
    .map((port) => [port, ['spec', 'ports', ports.indexOf(port), 'nodePort']]);
}

export function nodePortWarnings(object: KubeObject): Problem[] {
  return nodePortsOf(object).flatMap(([port, path]) =>
    when(
      port < LOWEST || port > HIGHEST,
      path,
      `is outside ${LOWEST} to ${HIGHEST}, so most clusters refuse it`,
      'choose one in that range, or leave it out',
    ),
  );
}

export function sharedNodePorts(manifests: readonly Manifest[]): Finding[] {
  const holders = new Map<number, string>();
  return manifests.flatMap(({ object, locate }) =>
    nodePortsOf(object).flatMap(([port, path]) => {
      const holder = holders.get(port);
      holders.set(port, holder ?? object.metadata.name);
      return when(holder, path, `is also that of Service "${holder}"`, 'choose another, or leave it out').map(
        locate,
      );
    }),
  );
}
