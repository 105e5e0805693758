/** What the gates that stand outside the stages say: the guards before a release, and those of a bake after it. */
import type { Judged } from '../analysis/check/check.ts';
import { hasEnded } from '../analysis/phase.ts';
import type { Answer, Approach } from '../gates/answer.ts';
import { judgedHookOf } from '../gates/before-release.ts';
import { type AnyGate, answerOf } from '../gates/gate.ts';
import type { Observed } from '../governor/observed.ts';
import { LIVE, shareOf } from '../governor/shares.ts';
import { HASH_LABEL } from '../kube/keys.ts';
import { withHash } from '../model/revision.ts';
import { serviceRoute } from '../model/route.ts';
import { isSettled, type State } from '../model/state.ts';
import type { Wait } from '../model/wait.ts';
import type { Facts } from '../snapshot/facts.ts';
import { checkInputOf, routedLegsOf } from './checks.ts';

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

/** The pods of the candidate's experiment run its template too. */
const trialsOf = ({ checkObjects }: Facts, { candidate }: State): { serviceName?: string }[] =>
  checkObjects.experiments
    .filter(({ metadata }) => metadata.labels?.[HASH_LABEL] === candidate)
    .filter(({ spec, status }) => !spec.terminate && !hasEnded(status?.phase))
    .flatMap(({ status }) => status?.templateStatuses ?? [])
    .filter(({ availableReplicas }) => availableReplicas);

/** With no main route, pods are the traffic. A preview Service gets none. */
function isExposed(facts: Facts, { routes, revisions }: Observed, state: State): boolean {
  const { candidate } = state;
  const all = [...routes.values()];
  const revision = withHash(revisions, candidate);
  const trials = trialsOf(facts, state);
  const routed = all.some(({ role, named }) => named && role === 'main');
  if (!routed && (revision?.ready || trials.length > 0)) return true;
  if (trials.some(({ serviceName = '' }) => routedLegsOf(routes).has(serviceRoute(serviceName)))) return true;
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

/** Someone may have approved, overridden or skipped a gate that is closed only because that cannot be seen. */
function withUnreadApprovals({ approvals }: Facts, gate: AnyGate, answer: Answer): Answer {
  if (!approvals?.failure || !('approvers' in gate) || answer.kind !== 'wait' || !answer.wait) return answer;
  const message = `${answer.wait.message}; approvals cannot be read: ${approvals.failure}`;
  return { ...answer, wait: { ...answer.wait, message } };
}

export function guardingOf(facts: Facts, state: State, observed: Observed): Guarding {
  const gates = gatesAt(facts, state);
  if (gates.length === 0) return { answers: [], waits: [], watchful: false, exposed: false };
  const unborn = !isSettled(state) && !withHash(facts.revisions, state.candidate);
  const hook = unborn && facts.spec ? judgedHookOf(checkInputOf(facts, state), state) : undefined;
  const exposed = isSettled(state) || isExposed(facts, observed, state);
  const approach: Approach = { facts, state, exposed, judged: hook };
  const answered = gates.map((gate) => ({
    gate,
    answer: withUnreadApprovals(facts, gate, answerOf(gate, approach)),
  }));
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
