/** The commands that make sense where a release stands, and what each would do. */
import type { RolloutView } from '../../core/model/view.ts';
import { awaitsProof, revisionText, stableOf } from '../../core/view/explanation.ts';
import type { Order } from '../protocol.ts';

export interface Offer {
  label: string;
  /** Of the confirmation, if it is not about the current revision. */
  title?: string;
  look: 'primary' | 'danger' | 'plain';
  /** For the confirmation. */
  effect: string;
  order: Order;
  needsReason?: boolean;
}

/** In mid-release a rollback is an abort, unless the release is itself a way back. Then both are offered. */
function rollbackOf(view: RolloutView): Offer | undefined {
  const { rollbackTo, revision } = view;
  if (rollbackTo === undefined || rollbackTo === stableOf(view)?.revision) return undefined;
  const spec = rollbackTo === revision ? '' : ' The spec is not edited: revert it, or apply a fix.';
  return {
    label: 'Roll back',
    title: `Roll back to revision ${rollbackTo}?`,
    look: 'danger',
    effect: `All traffic returns to ${revisionText(view, rollbackTo)} as soon as it has the pods for it, with no gate.${spec}`,
    order: { verb: 'rollback', toRevision: rollbackTo },
  };
}

/** Only the server knows who the reader is, and whether their word would count. */
function approvalsOf({ caller, template, revision }: RolloutView): (Offer | false)[] {
  if (!caller || !template) return [];
  return [
    caller.mayOverride && {
      label: 'Override',
      title: `Let revision ${revision} past freezes and windows?`,
      look: 'danger',
      effect: `It is recorded in the name of ${caller.name}. Approvals, alarms and the release’s own gates still apply.`,
      order: { verb: 'approve', template, override: true },
      needsReason: true,
    },
    caller.maySkipWaves && {
      label: 'Skip waves',
      title: `Let revision ${revision} go without its upstreams?`,
      look: 'danger',
      effect: `It is recorded in the name of ${caller.name}. No rejection upstream will stop it. Every other gate still applies.`,
      order: { verb: 'approve', template, skipWaves: true },
      needsReason: true,
    },
    caller.mayApprove && {
      label: 'Approve',
      look: 'primary',
      effect: `It is recorded in the name of ${caller.name}, and counts for this pod template alone.`,
      order: { verb: 'approve', template },
    },
  ];
}

export function offersOf(view: RolloutView): Offer[] {
  const { revision, aborted, waitingFor } = view;
  const stable = stableOf(view);
  const releasing = !aborted && revision > 0 && stable?.revision !== revision;
  const waitsFor = (...kinds: string[]): boolean => waitingFor.some(({ kind }) => kinds.includes(kind));
  // A restart that is set for later is a timer too, but has not begun, and no promote ends it.
  const gated = waitingFor.some(({ kind, since }) => kind === 'promote' || (kind === 'pause' && since));
  const offers: (Offer | false | undefined)[] = [
    rollbackOf(view),
    releasing &&
      stable && {
        label: 'Abort',
        look: 'danger',
        effect: `All traffic returns to revision ${stable.revision} as soon as it has the pods for it. You can retry later.`,
        order: { verb: 'abort' },
      },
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
    (gated || waitingFor.some(awaitsProof)) &&
      !waitsFor('unpause') && {
        label: 'Promote',
        look: 'primary',
        effect: gated
          ? 'The pause ends, and the release goes on.'
          : 'The release goes on, though its background analysis has no result yet.',
        order: { verb: 'promote' },
      },
    (aborted || waitsFor('contested')) && {
      label: 'Retry',
      look: 'primary',
      effect: aborted ? 'The release starts again from its first step.' : 'Sluice restores its routes again.',
      order: { verb: 'retry' },
    },
    ...approvalsOf(view),
  ];
  return offers.flatMap((offer) => offer || []);
}
