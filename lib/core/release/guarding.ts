/** What the gates that stand outside the stages say: the guards before a release, and those of a bake after it. */
import type { Judged } from '../analysis/check/check.ts';
import type { Answer, Approach } from '../gates/answer.ts';
import { judgedHookOf } from '../gates/before-release.ts';
import { type AnyGate, answerOf } from '../gates/gate.ts';
import type { Observed } from '../governor/observed.ts';
import { LIVE, shareOf } from '../governor/shares.ts';
import { withHash } from '../model/revision.ts';
import { isSettled, type State } from '../model/state.ts';
import type { Wait } from '../model/wait.ts';
import type { Facts } from '../snapshot/facts.ts';
import { checkInputOf } from './checks.ts';

export interface Guarding {
  answers: readonly { gate: AnyGate; answer: Answer }[];
  /** Of those that are closed. */
  waits: readonly Wait[];
  /** Why the release, or the bake, has failed. */
  failure?: string;
  /** The hook, until the candidate has a ReplicaSet. */
  hook?: Judged;
  /** An alarm or an upstream could end the release at any time, so it is never at rest. */
  watchful: boolean;
  exposed: boolean;
}

/** With no main route, pods are the traffic. A preview Service gets none. */
function isExposed({ routes, revisions }: Observed, { candidate }: State): boolean {
  const all = [...routes.values()];
  const revision = withHash(revisions, candidate);
  if (!all.some(({ role, named }) => named && role === 'main') && revision?.ready) return true;
  return all.some(
    (route) =>
      (route.role === 'main' || route.value.kind === 'match') &&
      shareOf({ routes }, candidate, route, LIVE) > 0,
  );
}

function gatesAt({ guards }: Facts, state: State): readonly AnyGate[] {
  if (state.abort) return [];
  if (!isSettled(state)) return guards;
  if (state.bake === undefined) return [];
  // A policy that cannot be read may name an alarm.
  return [
    { kind: 'bake' },
    ...guards.filter(({ kind }) => kind === 'alarm' || kind === 'wave' || kind === 'policy'),
  ];
}

export function guardingOf(facts: Facts, state: State, observed: Observed): Guarding {
  const gates = gatesAt(facts, state);
  if (gates.length === 0) return { answers: [], waits: [], watchful: false, exposed: false };
  const unborn = !isSettled(state) && !withHash(facts.revisions, state.candidate);
  const hook = unborn && facts.spec ? judgedHookOf(checkInputOf(facts, state), state) : undefined;
  const exposed = isSettled(state) || isExposed(observed, state);
  const approach: Approach = { facts, state, exposed, judged: hook };
  const answered = gates.map((gate) => ({ gate, answer: answerOf(gate, approach) }));
  const answers = answered.map(({ answer }) => answer);
  return {
    answers: answered,
    waits: answers.flatMap((answer) => (answer.kind === 'wait' && answer.wait) || []),
    failure: answers.find((answer) => answer.kind === 'fail')?.cause,
    hook,
    watchful: gates.some(({ kind }) => kind === 'alarm' || kind === 'wave'),
    exposed,
  };
}
