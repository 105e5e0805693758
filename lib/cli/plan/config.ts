/** The part that tracked ConfigMaps and Secrets play in a plan. */
import { KINDS, type KubeObject, keyOf, refOf } from '../../core/kube/kube.ts';
import { isStandIn, standInFor, trackedAmong } from '../../core/manifest/config.ts';
import { placedIn } from '../../core/manifest/together.ts';
import { configRefOf, isConfig } from '../../core/model/config.ts';
import type { EmbeddedCluster } from '../../local/embedded/cluster.ts';

const idOf = ({ kind, metadata }: KubeObject): string => `${kind}/${metadata.name}`;

/** One with no values in the file is filled in by somebody else. */
const hasValues = (object: object): boolean =>
  ['data', 'binaryData', 'stringData'].some((key) => key in object);

/** Applies the file's, except over one whose live values are not known. */
export function putConfig(
  embedded: EmbeddedCluster,
  namespace: string,
  objects: readonly KubeObject[],
): void {
  const tracked = trackedAmong([
    ...embedded.list(KINDS.rollout, namespace),
    ...embedded.list(KINDS.deployment, namespace),
    ...objects,
  ]);
  for (const object of objects.filter(isConfig).map((each) => placedIn(namespace, each))) {
    const live = embedded.get(refOf(object));
    const wanted = live ? hasValues(object) && !isStandIn(live) : tracked.has(idOf(object));
    if (wanted) embedded.put(object);
  }
}

/** With no cluster to ask, whatever the earlier files do not hold is taken to be there already, and to stay as it is. */
export function assumedConfig(
  namespace: string,
  before: readonly KubeObject[],
  change: readonly KubeObject[],
): KubeObject[] {
  const files = [...before, ...change].filter(isConfig).map((object) => placedIn(namespace, object));
  return [...trackedAmong([...before, ...change])].map((id) => {
    const ref = configRefOf(id, namespace);
    return files.find((object) => keyOf(refOf(object)) === keyOf(ref)) ?? standInFor(ref);
  });
}

/** Those of the file whose change, if they have one, the plan cannot show. */
export function uncomparedIn(live: readonly KubeObject[], change: readonly KubeObject[]): string[] {
  const withheld = new Set(live.filter(isStandIn).map(idOf));
  return change
    .filter(isConfig)
    .map(idOf)
    .filter((id) => withheld.has(id));
}
