/** Which Rollouts a search finds. */
import type { RolloutView } from '../../core/model/view.ts';
import { imagesOf } from '../../core/view/explanation.ts';
import type { FleetRow } from '../../core/view/fleet/fleet.ts';
import { strategyOf } from '../../core/view/labels.ts';

/** In the order that they are listed: whatever may need a person comes first. */
export const GROUPS = ['All', 'Degraded', 'Paused', 'Progressing', 'Healthy'] as const;

export interface Sieve {
  query: string;
  group: (typeof GROUPS)[number];
}

export const isIn = (group: Sieve['group'], { rollout }: FleetRow): boolean =>
  group === 'All' || group === rollout.phase;

/** Those that take traffic, and are not among those that the spec asks for. */
export function otherImagesOf(view: RolloutView): string[] {
  const asked = imagesOf(view, view.revision);
  const serving = view.revisions.flatMap(({ traffic, images }) => (traffic > 0 ? images : []));
  return [...new Set(serving)].filter((image) => !asked.includes(image));
}

/** By all that its row shows, and by its group. The cluster counts only where there are `several`. */
export function matches(query: string, row: FleetRow, several: boolean): boolean {
  const { cluster, phase, version, rollout: view } = row;
  const text = [
    `${several ? `${cluster}/` : ''}${view.namespace}/${view.name}`,
    phase,
    view.phase,
    strategyOf(view),
    version,
    ...imagesOf(view, view.revision),
    ...otherImagesOf(view),
  ]
    .join(' ')
    .toLowerCase();
  return query
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}
