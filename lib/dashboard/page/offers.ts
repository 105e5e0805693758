/** The commands that make sense where a release stands, and what each would do. */
import type { RolloutView } from '../../core/model/view.ts';
import { revisionText, stableOf } from '../../core/view/explanation.ts';
import type { Order } from '../protocol.ts';

export interface Offer {
  label: string;
  look: 'primary' | 'danger' | 'plain';
  /** For the confirmation. */
  effect: string;
  order: Order;
}

/** The ways back. In mid-release a rollback is an abort, so only one of the two is offered. */
function retreatOf(view: RolloutView, releasing: boolean): Offer | undefined {
  const { aborted, rollbackTo } = view;
  const stable = stableOf(view);
  if (releasing && stable) {
    const effect = `All traffic returns to revision ${stable.revision} as soon as it has the pods for it. You can retry later.`;
    return { label: 'Abort', look: 'danger', effect, order: { verb: 'abort' } };
  }
  if (releasing || aborted || rollbackTo === undefined) return undefined;
  return {
    label: 'Roll back',
    look: 'danger',
    effect: `All traffic returns to ${revisionText(view, rollbackTo)} as soon as it has the pods for it, with no gate. The spec is not edited: revert it, or apply a fix.`,
    order: { verb: 'rollback', toRevision: rollbackTo },
  };
}

export function offersOf(view: RolloutView): Offer[] {
  const { revision, aborted, waitingFor } = view;
  const stable = stableOf(view);
  const releasing = !aborted && revision > 0 && stable?.revision !== revision;
  const waitsFor = (...kinds: string[]): boolean => waitingFor.some(({ kind }) => kinds.includes(kind));
  // A restart that is set for later is a timer too, but has not begun, and no promote ends it.
  const gated = waitingFor.some(({ kind, since }) => kind === 'promote' || (kind === 'pause' && since));
  const offers: (Offer | false | undefined)[] = [
    retreatOf(view, releasing),
    releasing &&
      stable && {
        label: 'Promote in full',
        look: 'plain',
        effect: 'Every remaining step, pause and analysis is skipped. Traffic still waits for pods.',
        order: { verb: 'promote', full: true },
      },
    revision > 0 &&
      waitsFor('unpause') && {
        label: 'Resume',
        look: 'primary',
        effect: 'The pause that was set by hand ends. No gate is passed.',
        order: { verb: 'resume' },
      },
    // One promote lifts one hold, and under a pause set by hand that would not be the gate.
    gated &&
      !waitsFor('unpause') && {
        label: 'Promote',
        look: 'primary',
        effect: 'The pause ends, and the release goes on.',
        order: { verb: 'promote' },
      },
    (aborted || waitsFor('contested')) && {
      label: 'Retry',
      look: 'primary',
      effect: aborted ? 'The release starts again from its first step.' : 'Sluice restores its routes again.',
      order: { verb: 'retry' },
    },
  ];
  return offers.flatMap((offer) => offer || []);
}
