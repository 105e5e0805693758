/** A Service selects by equality alone. So to select two revisions and no third, it asks for a label that only they have. */
import { PAIR_LABEL } from '../kube/keys.ts';
import type { Hash } from '../kube/kube.ts';
import type { RouteValue } from './route.ts';

/** The same in both directions, so that the way back needs no write to a pod that was there. */
export const pairLabelOf = (value: RouteValue): string | undefined =>
  value.kind === 'selector' && value.joining
    ? PAIR_LABEL + [value.to, value.joining].sort().join('-')
    : undefined;

/** The two revisions that a label names, or none if it is not such a label. */
export const pairIn = (label: string): Hash[] =>
  label.startsWith(PAIR_LABEL) ? label.slice(PAIR_LABEL.length).split('-') : [];
