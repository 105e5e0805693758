/** Tracked ConfigMaps and Secrets among loose objects: a file's, or a snapshot's. */
import type { KubeObject, ObjectRef, PodTemplate } from '../kube/kube.ts';
import { type ConfigId, type ConfigObject, trackedIn, tracksConfig } from '../model/config.ts';
import { unversioned } from '../model/template-config.ts';
import { lentBy, workloadOf } from '../snapshot/spec.ts';
import { isRollout } from './kinds.ts';

/** All that their Rollouts track. The objects are of one namespace. */
export function trackedAmong(objects: readonly KubeObject[]): Set<ConfigId> {
  const uses = objects
    .filter(isRollout)
    .filter(tracksConfig)
    .flatMap((rollout) => {
      const ref = workloadOf(rollout);
      const lenders = objects.filter(
        ({ kind, metadata }) => kind === ref?.kind && metadata.name === ref.name,
      );
      const templates = ref
        ? lenders.map((each) => lentBy(each).template)
        : [rollout.spec?.template as PodTemplate];
      return templates.flatMap((template) => trackedIn(unversioned(template ?? {}), rollout));
    });
  return new Set(uses.map(({ id }) => id));
}

const WITHHELD = 'values-withheld';

/** In place of one whose values are not to be had. */
export const standInFor = ({ apiVersion, kind, namespace, name }: ObjectRef): ConfigObject => ({
  apiVersion,
  kind,
  metadata: { name, namespace, annotations: { [WITHHELD]: 'true' } },
  immutable: true,
});

export const isStandIn = ({ metadata }: KubeObject): boolean =>
  metadata.annotations?.[WITHHELD] !== undefined;
