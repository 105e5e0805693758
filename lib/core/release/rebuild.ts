/** A state made from status, routes and ReplicaSets, for one that is lost or another controller's Rollout. */
import { lastAttempt } from '../analysis/check/check.ts';
import { HASH_LABEL } from '../kube/keys.ts';
import { type Hash, instantOf } from '../kube/kube.ts';
import { controlsIn, ownProjectionIn, type Projection } from '../model/projection.ts';
import { withHash } from '../model/revision.ts';
import { targetOf } from '../model/route.ts';
import { isSettled, pauseReason, type State } from '../model/state.ts';
import { objectAt, routeRefsMarkedOn } from '../routes/marks.ts';
import { readRoutes, type Survey, unsureOf } from '../routes/read.ts';
import { stampOn } from '../routes/stamps.ts';
import type { Facts } from '../snapshot/facts.ts';
import { BLUE_GREEN_STAGE } from '../strategy/blue-green.ts';
import { finalStageOf } from '../strategy/compile.ts';
import { checkInputOf } from './checks.ts';
import { stepsDigestOf } from './follow.ts';

/** Above any count of writes since the Rollout began, so that no wake of a lost state matches by chance. */
const sequenceAfter = (facts: Facts, stored: State | undefined): number =>
  facts.revisions.length === 0 && !stored ? 0 : Math.max(stored?.seq ?? 0, Math.floor(facts.now / 1000));

function replicasOf({ revisions, workload, rollout }: Facts): number {
  const [largest] = revisions.toSorted((a, b) => b.size - a.size);
  const borrowed = (workload?.spec as { replicas?: number } | undefined)?.replicas;
  const drained = borrowed === 0 && rollout.spec?.workloadRef?.scaleDown !== undefined;
  return largest?.sizedFor ?? largest?.size ?? (drained ? 1 : (borrowed ?? 1));
}

/** Argo leaves the field out until a release has ended with `pingPong`, and takes pong for stable meanwhile. */
function isPongStable({ rollout: { status }, resolved }: Facts): boolean {
  const named = status?.canary?.stablePingPong;
  return named ? named === 'pong' : Boolean(status?.stableRS && resolved.spec?.strategy.canary?.pingPong);
}

/** An old state does not know of the routes that Sluice has taken hold of since. The ReplicaSets do. */
export function heldWithMarked({ replicaSets, rollout }: Facts, stored: State | undefined): State['routes'] {
  const held = stored?.routes ?? [];
  const marked = routeRefsMarkedOn(replicaSets, rollout).filter(
    ({ place }) => !held.some((one) => one.place.id === place.id),
  );
  return [...held, ...marked.map((one) => ({ ...one, value: { kind: 'match' as const } }))];
}

/** A state that was rebuilt while ReplicaSets could not be read lacks those routes. They still bear Sluice's stamp. */
export function withForgottenRoutes(facts: Facts, state: State): State {
  const { routerInput, rollout } = facts;
  const forgotten = heldWithMarked(facts, state)
    .slice(state.routes.length)
    .filter(({ place }) => {
      const object = objectAt(place, routerInput);
      const isHeld = state.routes.some((held) => objectAt(held.place, routerInput) === object);
      return object && !isHeld && stampOn(object, rollout) !== undefined;
    });
  return forgotten.length > 0 ? { ...state, routes: [...state.routes, ...forgotten] } : state;
}

function blankOf(facts: Facts, stored: State | undefined, projection: Projection | undefined): State {
  return {
    v: 1,
    seq: sequenceAfter(facts, stored),
    epoch: Math.max(stored?.epoch ?? 0, projection?.epoch ?? 0),
    turn: Math.max(stored?.turn ?? 0, projection?.turn ?? 0) + 1,
    replicas: replicasOf(facts),
    selectors: stored?.selectors ?? [],
    steps: facts.resolved.spec ? stepsDigestOf(facts.resolved.spec) : '',
    aim: '',
    stable: '',
    candidate: '',
    revision: 0,
    former: [],
    stage: 0,
    since: facts.now,
    attempts: [0, 0],
    keys: stored?.keys ?? [],
    rules: stored?.rules,
    pong: isPongStable(facts) || undefined,
    routes: heldWithMarked(facts, stored),
  };
}

/** With no status to say, stable is what the stable routes select, or else what serves most. */
function servingOf({ revisions }: Facts, { routes }: Survey): Hash {
  const stableRoutes = [...routes.values()].filter(({ role }) => role === 'stable' || role === 'main');
  const selected = stableRoutes.flatMap(({ value }) => withHash(revisions, targetOf(value)) ?? []);
  const pinnable = revisions.filter(
    ({ replicaSet, size }) => size > 0 && replicaSet.metadata.labels?.[HASH_LABEL],
  );
  return (
    (selected[0] ?? pinnable.sort((a, b) => b.available - a.available || a.number - b.number)[0])?.hash ?? ''
  );
}

/** Where the status of another controller says that a release stands. */
function foreignStageOf({ rollout: { status }, resolved: { spec } }: Facts, candidate: Hash): number {
  if (!spec) return 0;
  if (status?.promoteFull) return finalStageOf(spec);
  if (!spec.strategy.blueGreen)
    return Math.min(Math.max(0, status?.currentStepIndex ?? 0), finalStageOf(spec));
  if (status?.blueGreen?.activeSelector === candidate || status?.blueGreen?.scaleUpPreviewCheckPoint)
    return BLUE_GREEN_STAGE.switch;
  return status?.pauseConditions?.some(({ reason }) => reason === 'BlueGreenPause')
    ? BLUE_GREEN_STAGE.pause
    : 0;
}

/** As far as the status that Sluice or another controller last wrote. Edits to it are then read as commands. */
export function rebuilt(facts: Facts, stored: State | undefined, projection: Projection | undefined): State {
  const { rollout, revisions, now } = facts;
  const { status = {} } = rollout;
  const own = ownProjectionIn(status);
  const blank = blankOf(facts, stored, projection);
  const survey = readRoutes(facts, blank);
  // A stable revision that has gone is still the stable one: the loss of the state opens no gate.
  const stable = withHash(revisions, status.stableRS)?.hash ?? own?.stable ?? servingOf(facts, survey);
  // With no status at all, a rejected revision that is the newest was the candidate, and stays rejected.
  const [newest] = status.currentPodHash ? [] : revisions.toSorted((a, b) => b.number - a.number);
  const rejected =
    newest && ['aborted', 'rolled-back'].includes(newest.verdict?.outcome ?? '') ? newest.hash : undefined;
  const candidate = withHash(revisions, status.currentPodHash)?.hash ?? own?.candidate ?? rejected ?? stable;
  const revision = own?.revision ?? withHash(revisions, candidate)?.number ?? 0;
  const preview = [...survey.routes.values()].find(({ role }) => role === 'preview');
  const standby = withHash(revisions, targetOf(preview?.value))?.hash;
  const state: State = {
    ...blank,
    stable,
    candidate,
    revision,
    steps: own?.steps ?? blank.steps,
    routes: survey.held.map((held) => unsureOf(held, revisions)),
    ...(standby &&
      standby !== stable &&
      standby !== candidate &&
      own?.standby === standby && { standby, former: [standby] }),
    promoted: own?.settling,
    seen: own || !status.currentPodHash ? undefined : controlsIn(status, 0),
  };
  if (isSettled(state)) return own?.bake === undefined ? state : { ...state, attempts: own.attempts };

  const pauses = status.pauseConditions ?? [];
  const reason = own ? own.pause : pauseReason.safeParse(pauses[0]?.reason).data;
  const attempt = lastAttempt(checkInputOf(facts, state));
  return {
    ...state,
    stage: own?.stage ?? foreignStageOf(facts, candidate),
    attempts: own?.attempts ?? [attempt, attempt],
    pause: reason && {
      reason,
      at: instantOf(pauses.find((pause) => pause.reason === reason)?.startTime) ?? now,
    },
    proof: own?.proof,
    skip: own ? own.skip : status.promoteFull ? 'full' : undefined,
    abort: (own?.abort ?? status.abort ?? rejected) ? { at: instantOf(status.abortedAt) ?? now } : undefined,
  };
}
