/** `restartAt`: older pods are evicted, one revision at a time, within the budget that the release has too. */
import { spareOf } from '../governor/surge.ts';
import { EVICTION_FENCE } from '../kube/keys.ts';
import { type Instant, instantOf, type Pod } from '../kube/kube.ts';
import { patchOf, setting } from '../kube/patch.ts';
import { removal, type Write } from '../kube/write.ts';
import { gateSecondsOf } from '../model/balancer.ts';
import type { Intent } from '../model/intent.ts';
import { availableFrom, isGated, isRunning, type Revision, readinessOf } from '../model/revision.ts';
import { podsFor, selectedBy } from '../model/route.ts';
import type { State } from '../model/state.ts';
import type { Wait } from '../model/wait.ts';
import type { Facts } from '../snapshot/facts.ts';
import type { Spec } from '../snapshot/spec.ts';
import { finalStageOf } from '../strategy/compile.ts';
import { podsOf } from '../strategy/strategy.ts';

export interface Restart {
  /** With room for one more pod, where none may be taken away before its replacement is ready. */
  intent: Intent;
  /** Safe only in a step that resizes nothing. */
  evictions: Write[];
  waits: Wait[];
  pending: boolean;
  /** For status. */
  restartedAt?: string;
}

/** A restart that is asked for now begins with the next second. */
const IMMINENT_MS = 2000;

/** One restart follows another. If the extra pod went in between, an eviction on its way would take a second one. */
function stillLent(revisions: readonly Revision[], intent: Intent): Intent {
  const lent = revisions.filter(({ hash, size }) => size > 1 && intent.sizes[hash] === size - 1);
  const sizes = Object.fromEntries(lent.map(({ hash, size }) => [hash, size]));
  return { ...intent, sizes: { ...intent.sizes, ...sizes } };
}

const bornAt = ({ metadata }: Pod): Instant => instantOf(metadata.creationTimestamp) ?? Infinity;

const isReady = (pod: Pod): boolean => availableFrom(pod, 0) !== undefined;

/** The oldest first, so that a second restart chooses the very pod whose eviction may be on its way. */
const olderThan = (at: Instant, { pods }: Revision): Pod[] =>
  pods
    .filter((pod) => isRunning(pod) && bornAt(pod) < at)
    .sort((a, b) => bornAt(a) - bornAt(b) || (a.metadata.name < b.metadata.name ? -1 : 1));

/**
 * With 5 pods available and 3 required, a restart evicts 2, and one eviction stalls. If an abort then spent the same
 * spare pod on a shrink, 2 would be left. An eviction is conditional on its pod's version, so these writes fail it.
 */
export function evictionFences(
  { rollout, revisions, now }: Facts,
  state: State,
  { pace, replicas }: Intent,
): Write[] {
  const at = instantOf(rollout.spec?.restartAt);
  if (at === undefined || at > now || pace.kind !== 'surge') return [];
  const spare = Math.max(0, spareOf(revisions, replicas, pace.maxUnavailable));
  const stamp = [state.epoch, state.stage, revisions.reduce((sum, { size }) => sum + size, 0)].join('.');
  return revisions
    .flatMap((revision) => olderThan(at, revision).filter(isReady).slice(0, spare))
    .filter(({ metadata }) => metadata.annotations?.[EVICTION_FENCE] !== stamp)
    .map((pod) => {
      const change = setting('/metadata/annotations', {
        ...pod.metadata.annotations,
        [EVICTION_FENCE]: stamp,
      });
      return { ...patchOf(pod, [change], 'its eviction may be on its way'), together: true };
    });
}

/** Whether a revision needs a pod more than usual, and how many of its available pods may go now. */
function budgetOf(
  { revisions }: Facts,
  spec: Spec,
  { routes }: State,
  intent: Intent,
  revision: Revision,
  stableShare: number,
): { extra: boolean; spare: number } {
  const { replicas, pace, sizes } = intent;
  const size = sizes[revision.hash] ?? 0;
  // A kept or standby revision has no main traffic, so one pod behind its Service is enough.
  if (revision.hash !== intent.stable && revision.hash !== intent.candidate)
    return { extra: size === 1, spare: revision.available - Math.max(1, size - 1) };
  if (pace.kind === 'surge') {
    const total = revisions.reduce((sum, one) => sum + (sizes[one.hash] || one.size), 0);
    const extra = total < replicas + pace.maxSurge && (size === 1 || total <= replicas - pace.maxUnavailable);
    // A Service keeps its only pod until there is room for another, unless the spec never leaves any.
    const selected = [...Object.values(intent.routes), ...routes.map(({ value }) => value)].some((value) =>
      selectedBy(value).includes(revision.hash),
    );
    const last = extra || size > 1 || (selected && replicas + pace.maxSurge > 1) ? 1 : 0;
    return {
      extra,
      spare: Math.min(spareOf(revisions, replicas, pace.maxUnavailable), revision.available - last),
    };
  }
  const allowed = podsOf(
    (spec.strategy.blueGreen ?? spec.strategy.canary)?.maxUnavailable ?? '25%',
    replicas,
    Math.floor,
  );
  const floorOf = (pods: number): number =>
    Math.max(1, pods - Math.ceil((allowed * pods) / Math.max(1, replicas)));
  // A dynamic stable of 2 pods is meant to have 1 from the start of a 50% step, but has all the traffic until that moves.
  const carried = revision.hash === intent.stable ? podsFor(stableShare, replicas) : 0;
  return { extra: floorOf(size) >= size, spare: revision.available - floorOf(Math.max(size, carried)) };
}

/** `stableShare` is the part of the traffic that may still reach stable. */
export function restartOf(facts: Facts, state: State, intent: Intent, stableShare: number): Restart {
  const { spec, revisions, now, rollout } = facts;
  const idle: Restart = {
    intent,
    evictions: [],
    waits: [],
    pending: false,
    restartedAt: rollout.status?.restartedAt,
  };
  const at = instantOf(spec?.restartAt);
  if (!spec || at === undefined || facts.blind || intent.pace.kind === 'frozen') return idle;
  if (at > now) {
    const waits: Wait[] = [{ kind: 'pause', message: `a restart at ${spec.restartAt}`, until: at }];
    return { ...idle, intent: at - now > IMMINENT_MS ? intent : stillLent(revisions, intent), waits };
  }

  const leaving =
    intent.candidate !== undefined && state.stage >= finalStageOf(spec) ? intent.stable : undefined;
  // An aborted revision's size is whatever it has, so it cannot be lent a pod, and keeps its only one (law 4).
  const kept = state.abort && intent.sizes[state.candidate] === 1 && state.candidate;
  const [revision] = revisions
    .filter((one) => one.hash !== kept && (intent.sizes[one.hash] ?? 0) > 0 && olderThan(at, one).length > 0)
    .sort((a, b) => Number(a.hash === leaving) - Number(b.hash === leaving) || a.number - b.number);
  const done = [state.restarted, idle.restartedAt].some((time) => instantOf(time) === at);
  if (done || !revision) return { ...idle, restartedAt: spec.restartAt };

  const old = olderThan(at, revision);
  const waits: Wait[] = [
    {
      kind: 'restart',
      message: `revision ${revision.number} has ${old.length} pods to restart`,
      since: at,
      until: revisions.find(({ availableAt }) => availableAt)?.availableAt,
    },
  ];
  if (revision.hash === leaving) return { ...idle, waits, pending: true };
  const { extra, spare } = budgetOf(facts, spec, state, intent, revision, stableShare);
  // A progress deadline of 45 s may be over before a balancer has had its 60 s to pass their gates.
  const gateSeconds = state.routes.map(({ balancer }) => gateSecondsOf(balancer));
  const patienceMs = Math.max(facts.progressSeconds, ...gateSeconds) * 1000;
  const mayServe = (pod: Pod): boolean =>
    isReady(pod) || (isGated(pod) && now - readinessOf(pod).since < patienceMs);
  const going = [...old.filter((pod) => !mayServe(pod)), ...old.filter(isReady).slice(0, Math.max(0, spare))];
  const sizes = { ...intent.sizes, [revision.hash]: (intent.sizes[revision.hash] ?? 0) + Number(extra) };
  const evictions = revision.surplus ? [] : going.map((pod) => removal(pod, 'restart', 'evict'));
  return { ...idle, intent: { ...intent, sizes }, evictions, waits, pending: true };
}
