import type { RolloutView } from '../model/view.ts';
import { percentText } from './explanation.ts';

export function phaseOf({ phase, aborted, rolledBack }: RolloutView): string {
  if (rolledBack) return 'Rolled back';
  return aborted ? 'Aborted' : phase;
}

/** How a revision's last release ended. */
export function outcomeOf({ outcome }: RolloutView['revisions'][number]): string | undefined {
  return outcome?.replace('-', ' ');
}

export function isRejected({ outcome }: RolloutView['revisions'][number]): boolean {
  return outcome === 'aborted' || outcome === 'rolled-back';
}

export function strategyOf({ strategy }: Pick<RolloutView, 'strategy'>): string {
  return strategy === 'blueGreen' ? 'blue-green' : (strategy ?? '-');
}

/** Where a route leads, in words. Undefined for a header or mirror route that is not in place. */
export function targetOf(
  { kind, to, weights = {} }: RolloutView['routes'][number],
  revisions: RolloutView['revisions'],
): string | undefined {
  if (kind === 'match') return to;
  if (kind === 'split') {
    const legs = Object.entries(weights).map(
      ([leg, percent]) => `${percentText(percent)} ${leg.split('/').at(-1)}`,
    );
    return legs.join(', ');
  }
  if (to === 'all') return 'every revision';
  const revision = revisions.find(({ hash }) => hash === to);
  return revision ? `revision ${revision.revision}` : to;
}
