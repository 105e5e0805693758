/** Each change in what a gate answers, whatever its kind. */
import type { Judged } from '../analysis/check/check.ts';
import type { Answer } from '../gates/answer.ts';
import { type AnyGate, answerOf } from '../gates/gate.ts';
import { digestOf } from '../kube/digest.ts';
import type { Standing } from '../model/record.ts';
import { isSettled } from '../model/state.ts';
import type { Situation } from '../release/situation.ts';
import type { Facts } from '../snapshot/facts.ts';
import type { Draft } from './entry.ts';

/** With 100 alarms, the guards of one release would fill the record. */
const MOST_GUARDS = 30;
const NAME_LENGTH = 100;
const RESULTS = { open: 'passed', wait: 'waiting', fail: 'failed' } as const;
const BACKGROUND = 'background analysis';

interface Answered {
  name: string;
  answer: Answer;
  judged?: Judged;
}

/** As its wait names it: its kind, and then what it comes from. */
function nameOf(gate: AnyGate): string {
  const { kind, policy, alarm, upstream } = gate as {
    kind: string;
    policy?: string;
    alarm?: string;
    upstream?: string;
  };
  return [kind, policy ?? alarm ?? upstream].filter(Boolean).join(' ');
}

function guardsAt({ guarding: { answers } }: Situation): Answered[] {
  return answers
    .filter(
      ({ answer }, index) => index < MOST_GUARDS || index === answers.length - 1 || answer.kind === 'fail',
    )
    .map(({ gate, answer }) => ({ name: nameOf(gate), answer }));
}

function stageGateAt(facts: Facts, { state, strategy, stage, checks, guarding }: Situation): Answered[] {
  // With a proof awaited, the stage's own gate is already behind.
  if (!stage || state.skip || state.proof === 'awaited') return [];
  const { gate, text } = stage;
  if (gate.kind === 'open' || gate.kind === 'ready') return [];
  const name = strategy?.kind === 'canary' ? `step ${state.stage + 1} ${gate.kind}` : text;
  const judged = checks.gate;
  return [{ name, answer: answerOf(gate, { facts, state, exposed: guarding.exposed, judged }), judged }];
}

function backgroundAt(facts: Facts, { state, stage, checks, guarding }: Situation): Answered[] {
  const { background: judged } = checks;
  if (!judged || (!stage && !isSettled(state))) return [];
  // What holds a release for this gate is a doubt, and not the pause of a step.
  const { doubtAt: at } = state;
  const pause = at === undefined ? undefined : ({ reason: 'InconclusiveAnalysisRun', at } as const);
  const approach = { facts, state: { ...state, pause }, exposed: guarding.exposed, judged };
  const answer = answerOf({ kind: 'background' }, approach);
  return state.proof === 'waived' && answer.kind === 'wait' ? [] : [{ name: BACKGROUND, answer, judged }];
}

const pausedAt = ({ spec }: Facts): Answered[] =>
  spec?.paused
    ? [{ name: 'spec.paused', answer: { kind: 'wait', wait: { kind: 'unpause', message: '' } } }]
    : [];

function messageOf({ answer, judged }: Answered): string | undefined {
  if (answer.kind === 'open') return judged?.verdict.name;
  return answer.kind === 'fail' ? answer.cause : answer.wait?.message;
}

/** A gate that is missing from such a step may be there still. */
const isUnsure = ({ problems, blind, unread, policies }: Facts): boolean =>
  problems.length > 0 || blind || unread.size > 0 || policies?.failure !== undefined;

/**
 * What has changed since `known`, and what stands now. A gate that is gone with no answer of its own was lifted, by
 * a promote or an edit. Only the background analysis passes by lasting until the release moves on `byItself`.
 */
export function gateDrafts(
  facts: Facts,
  situation: Situation,
  known: readonly Standing[],
  byItself: boolean,
): { drafts: Draft[]; standing: readonly Standing[] } {
  const { revision, abort } = situation.state;
  if (abort) return { drafts: [], standing: [] };
  if (facts.stale) return { drafts: [], standing: known };
  const present = [
    ...pausedAt(facts),
    ...guardsAt(situation),
    ...backgroundAt(facts, situation),
    ...stageGateAt(facts, situation),
  ].map((one) => {
    const { name, answer } = one;
    const [id, gate, message] = [digestOf(name), name.slice(0, NAME_LENGTH), messageOf(one)];
    const waits = answer.kind === 'wait';
    const said = digestOf([answer.kind, waits ? message : undefined]);
    // A gate that has yet to begin has nothing to tell.
    const silent = waits && !answer.wait;
    const news = !silent && !known.some((last) => last.id === id && last.answer === said);
    const draft: Draft = { revision, kind: 'gate', gate, result: RESULTS[answer.kind], message };
    const last = silent ? known.find((other) => other.id === id && other.gate) : undefined;
    return {
      standing: last ?? { id, answer: said, gate: waits ? gate : undefined },
      drafts: news ? [draft] : [],
    };
  });
  const gone = known.filter(({ id }) => !present.some(({ standing }) => standing.id === id));
  const [ended, kept] = isUnsure(facts) ? [[], gone.slice(0, MOST_GUARDS)] : [gone, []];
  const ends = ended.flatMap(({ gate }): Draft[] =>
    gate
      ? [{ revision, kind: 'gate', gate, result: byItself && gate === BACKGROUND ? 'passed' : 'lifted' }]
      : [],
  );
  return {
    drafts: [...ends, ...present.flatMap(({ drafts }) => drafts)],
    standing: [...kept, ...present.map(({ standing }) => standing)],
  };
}
