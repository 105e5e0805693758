/** What the API, the CLI and the dashboard show of a Rollout. */

import type { RolloutStatus } from '../api/rollout.ts';
import { templateDigestOf } from '../gates/approvers.ts';
import { mainShareOf, PRESENT } from '../governor/shares.ts';
import { type Instant, instantOf, type Pod, type PodTemplate } from '../kube/kube.ts';
import { shownRecordIn } from '../model/record.ts';
import { availableFrom, isRunning, problemOf, type Revision } from '../model/revision.ts';
import { isReadable, type Route, selectedBy, targetOf } from '../model/route.ts';
import { isSettled } from '../model/state.ts';
import { partsIn } from '../model/version.ts';
import type { RolloutView } from '../model/view.ts';
import type { Plan } from '../plans/plan.ts';
import { pinOf } from '../release/commands.ts';
import { isSettling, numberOf, rollbackTargetOf, undoTargetOf } from '../release/rollback.ts';
import { revisionVerdictOf } from '../release/verdicts.ts';
import { copyCautions } from '../workload/config-copies.ts';
import { stopDelayCautions } from '../workload/stop-delay.ts';
import { passageOf } from './fleet/passage.ts';
import { offersIn } from './offers.ts';
import { runViews } from './runs.ts';
import { stepViews } from './steps.ts';
import { stopIn } from './stop.ts';
import { timeOf } from './time.ts';

type RevisionView = RolloutView['revisions'][number];

const percentOf = (share: number): number => Math.round(share * 1e6) / 1e4;
const imagesIn = (template: PodTemplate | undefined): string[] =>
  (template?.spec?.containers ?? []).flatMap(({ image }) => image ?? []);

function podView(pod: Pod, { replicaSet }: Revision, now: Instant): RevisionView['pods'][number] {
  const from = availableFrom(pod, replicaSet.spec.minReadySeconds ?? 0);
  const started = from === undefined ? 'starting' : from <= now ? 'available' : 'ready';
  return {
    name: pod.metadata.name,
    state: isRunning(pod) ? started : 'terminating',
    problem: from === undefined ? problemOf(pod)?.text : undefined,
    createdAt: timeOf(instantOf(pod.metadata.creationTimestamp)),
  };
}

/** Requests that no hash directs are shared among the ready pods. */
function trafficOf({ facts: { revisions }, situation }: Plan): (revision: Revision) => number {
  const routes = situation?.routes ?? new Map<string, Route>();
  const mains = [...routes.values()].filter(({ role }) => role === 'main');
  const main = mains.find(({ named }) => named) ?? mains[0];
  const graph = {
    routes: new Map([...routes].filter(([, route]) => route.role !== 'main' || route === main)),
  };
  const loose = main ? mainShareOf(graph, 'all', PRESENT) : 1;
  const readyIn = (among: readonly Revision[]): number =>
    among.reduce((sum, { ready }) => sum + ready, 0) || 1;
  const pair = main ? selectedBy(main.value) : [];
  const sharing = revisions.filter(({ hash }) => pair.includes(hash));
  return (revision) => {
    const part = pair.length > 1 ? revision.ready / readyIn(sharing) : 1;
    return percentOf(
      part * mainShareOf(graph, revision.hash, PRESENT) + (loose * revision.ready) / readyIn(revisions),
    );
  };
}

function roleOf({ hash }: Revision, { state, situation }: Plan): RevisionView['role'] {
  if (hash === state?.stable) return 'stable';
  if (hash === state?.candidate) return 'candidate';
  return hash === state?.standby && situation?.intent.sizes[hash] ? 'standby' : 'old';
}

function revisionViews(plan: Plan): RevisionView[] {
  const { facts, state } = plan;
  const shareOf = trafficOf(plan);
  const verdictOn = ({ hash, verdict }: Revision): Revision['verdict'] =>
    state ? revisionVerdictOf(facts.revisions, state, hash) : verdict;
  const views = facts.revisions.map((revision) => ({
    revision: state ? numberOf(revision, state) : revision.number,
    hash: revision.hash,
    replicaSet: revision.replicaSet.metadata.name,
    role: roleOf(revision, plan),
    outcome: verdictOn(revision)?.outcome,
    good: verdictOn(revision)?.stableAt !== undefined,
    images: imagesIn(revision.replicaSet.spec.template),
    parts: partsIn(revision.replicaSet.spec.template),
    size: revision.size,
    available: revision.available,
    traffic: shareOf(revision),
    deadline: timeOf(revision.deadline?.at),
    createdAt: timeOf(instantOf(revision.replicaSet.metadata.creationTimestamp)),
    pods: revision.pods.map((pod) => podView(pod, revision, facts.now)),
  }));
  return views.sort((a, b) => b.revision - a.revision);
}

function routeView(route: Route): RolloutView['routes'][number] {
  const { id, role, value } = route;
  const weights =
    value.kind === 'split'
      ? Object.entries(value.weights).map(([leg, weight]) => [leg, percentOf(weight)])
      : undefined;
  return {
    id,
    kind: value.kind,
    role,
    to: isReadable(route) ? targetOf(value) : undefined,
    joining: selectedBy(value)[1],
    weights: weights && Object.fromEntries(weights),
  };
}

function wayBackOf(
  { facts, state }: Plan,
  status: RolloutStatus,
): Pick<RolloutView, 'pin' | 'rolledBack' | 'settling' | 'skipping' | 'rollbackTo' | 'undoTo'> {
  if (!state) return { pin: '', rolledBack: false, settling: false };
  const [rollbackTo, undoTo] = [rollbackTargetOf(facts, state), undoTargetOf(facts, state)].map((to) =>
    typeof to === 'string' ? undefined : numberOf(to, state),
  );
  return {
    pin: pinOf(facts, state),
    rolledBack:
      state.abort !== undefined &&
      revisionVerdictOf(facts.revisions, state, state.candidate)?.outcome === 'rolled-back',
    settling: isSettling(facts, state) && status.phase !== 'Healthy',
    skipping: isSettled(state) ? undefined : state.skip,
    rollbackTo,
    undoTo,
  };
}

function shownOf(plan: Plan, runs: RolloutView['runs']): RolloutView {
  const { facts, state, situation, waitingFor } = plan;
  const status = plan.status();
  const { rollout, resolved, now } = facts;
  const cautions = state ? [...stopDelayCautions(facts, state), ...copyCautions(facts, state)] : [];
  const wayBack = wayBackOf(plan, status);
  return {
    namespace: rollout.metadata.namespace ?? '',
    name: rollout.metadata.name,
    labels: rollout.metadata.labels,
    strategy: resolved.spec && (resolved.spec.strategy.blueGreen ? 'blueGreen' : 'canary'),
    phase: status.phase ?? 'Progressing',
    message: status.message,
    replicas: state?.replicas ?? resolved.spec?.replicas ?? 0,
    revision: state?.revision ?? 0,
    images: imagesIn(resolved.spec?.template),
    template: resolved.spec && templateDigestOf(resolved.spec.template),
    step: status.currentStepIndex,
    steps: state ? stepViews(situation?.strategy, state, wayBack.rolledBack) : [],
    paused: rollout.spec?.paused || undefined,
    aborted: state?.abort !== undefined,
    stop: stopIn(plan, runs),
    ...wayBack,
    revisions: revisionViews(plan),
    routes: [...(situation?.routes.values() ?? [])].map(routeView),
    runs,
    waitingFor: waitingFor.map(({ working: _, ...wait }) => ({
      ...wait,
      since: timeOf(wait.since),
      until: timeOf(wait.until),
    })),
    passage: passageOf(plan),
    cautions: cautions.length > 0 ? cautions : undefined,
    lastCommand: state?.command && { ...state.command, at: new Date(state.command.at).toISOString() },
    observedAt: new Date(now).toISOString(),
  };
}

/** For a list, which every Rollout's record would make too long to send, and its offers too slow. */
export const summaryIn = (plan: Plan): RolloutView => shownOf(plan, runViews(plan, true));

export function viewIn(plan: Plan): RolloutView {
  const view = shownOf(plan, runViews(plan, false));
  return { ...view, offers: offersIn(plan, view), record: shownRecordIn(plan.facts.rollout) };
}
