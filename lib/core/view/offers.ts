/**
 * The commands that are worth sending where a release stands. Each is put to the engine, and is described by what it
 * would do to the state. One that would be refused, change nothing or only repeat another is left out.
 */
import type { Grant, Release } from '../gates/approvers.ts';
import type { Command } from '../model/command.ts';
import { isSettled, type State } from '../model/state.ts';
import type { OfferView, RolloutView } from '../model/view.ts';
import type { Plan } from '../plans/plan.ts';
import { type Caller, wouldHelp } from '../release/approving.ts';
import { stateAfter } from '../release/commands.ts';
import { revisionText, stableOf } from './explanation.ts';

type Order = Omit<OfferView, 'effect'>;

/** The state before a command and after it, and the view of the first. */
interface Change extends Release {
  next: State;
  view: RolloutView;
}

/** An effect's sentences, or nothing if the command is not worth offering. */
type Describe = (change: Change) => (string | false | undefined)[] | undefined;

const returnText = (view: RolloutView, revision: number | undefined): string =>
  `All traffic returns to ${revisionText(view, revision)} as soon as it has the pods for it`;

const rollback: Describe = ({ state, next, view }) =>
  // With the same stable revision it is an abort.
  next.stable === state.stable
    ? undefined
    : [
        `${returnText(view, view.rollbackTo)}, with no gate.`,
        !isSettled(next) && 'The spec is not edited: revert it, or apply a fix.',
      ];

const abort: Describe = ({ state, next, view }) => {
  if (state.abort || next.stable !== state.stable) return undefined;
  const stable = stableOf(view);
  return [
    stable
      ? `${returnText(view, stable.revision)}.`
      : 'The release stops. It has no stable revision to return to.',
    'You can retry later.',
  ];
};

const promoteInFull: Describe = ({ facts, state }) =>
  // The engine would take it after an abort too, but a rejected version is for a retry.
  isSettled(state) || state.skip || state.abort
    ? undefined
    : [
        'Every remaining step, pause and analysis is skipped.',
        facts.rollout.spec.paused && 'The pause that was set by hand ends too.',
        state.barred
          ? `It is still held by ${state.barred.join(' and ')}, and takes all traffic once that lets it.`
          : 'Traffic still waits for pods.',
      ];

const resume: Describe = () => ['The pause that was set by hand ends. No gate is passed.'];

const promote: Describe = ({ state, next }) => {
  // Under a pause set by hand, it only resumes.
  if (next === state) return undefined;
  if (state.doubtAt !== undefined)
    return ['The background analysis was inconclusive, and is measured again. No step is skipped.'];
  if (next.proof === 'waived' && state.proof === 'awaited')
    return ['The release goes on, though its background analysis has no result yet.'];
  return state.pause?.reason.startsWith('Inconclusive')
    ? ['The release goes on, though this step was inconclusive. It is not measured again.']
    : ['The pause ends, and the release goes on.'];
};

const retry: Describe = ({ facts, state, view }) => {
  if (state.abort)
    return [
      `The release starts again from its first step${facts.problems.length > 0 ? ', once its spec is valid' : ''}.`,
    ];
  return view.waitingFor.some(({ kind }) => kind === 'contested')
    ? ['Sluice restores its routes again.']
    : undefined;
};

export function offersIn({ facts, state, commanded }: Plan, view: RolloutView): OfferView[] {
  // A plan that is halted reads no command.
  if (!state || commanded === undefined) return [];
  const candidates: [Order, Describe][] = [
    [{ verb: 'rollback', toRevision: view.rollbackTo }, rollback],
    [{ verb: 'abort' }, abort],
    [{ verb: 'promote', full: true }, promoteInFull],
    [{ verb: 'resume' }, resume],
    [{ verb: 'promote' }, promote],
    [{ verb: 'retry' }, retry],
  ];
  return candidates.flatMap(([order, describe]) => {
    const next = stateAfter(facts, state, { ...order, key: '', sender: '' } as Command);
    const sentences = typeof next === 'string' ? undefined : describe({ facts, state, next, view });
    return sentences ? { ...order, effect: sentences.filter(Boolean).join(' ') } : [];
  });
}

const APPROVALS: [Grant, Omit<Order, 'verb'>, string][] = [
  ['override', { override: true }, 'Approvals, alarms and the release’s own gates still apply.'],
  ['skip', { skipWaves: true }, 'No rejection upstream will stop it. Every other gate still applies.'],
  ['approval', {}, 'It counts for this pod template alone.'],
];

/** Those that this person's word would count towards. An invalid spec takes none. */
export function approvalOffersIn(release: Release, caller: Caller): OfferView[] {
  if (!release.facts.spec || release.facts.problems.length > 0) return [];
  return APPROVALS.filter(([grant]) => wouldHelp(release, caller, grant)).map(([, flags, effect]) => ({
    verb: 'approve',
    ...flags,
    effect: `It is recorded in the name of ${caller.name}. ${effect}`,
  }));
}
