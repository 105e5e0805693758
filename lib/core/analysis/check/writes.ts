import type { AnalysisRun } from '../../api/analysis.ts';
import type { Experiment } from '../../api/experiment.ts';
import { HASH_LABEL, REVISION } from '../../kube/keys.ts';
import { instantOf, type KubeObject } from '../../kube/kube.ts';
import { creation, removal, update, type Write } from '../../kube/write.ts';
import { type RouteId, serviceRoute } from '../../model/route.ts';
import { Fault, orFault } from '../fault.ts';
import { cancelled, HOLD, isMarked } from '../marks.ts';
import { serviceNameOf } from '../names.ts';
import { hasEnded } from '../phase.ts';
import { type Check, type CheckInput, isHook, isVoid, namesInStatus, objectOf } from './check.ts';
import { runEvent } from './events.ts';
import { newObjectOf } from './objects.ts';

type Attempt = AnalysisRun | Experiment;

const DEFAULT_HISTORY = 5;

function isExperiment(object: Attempt): object is Experiment {
  return object.kind === 'Experiment';
}

/** Deleting it takes no pod from under traffic. */
function isSpent(object: Attempt): boolean {
  if (!hasEnded(object.status?.phase) || object.metadata.deletionTimestamp) return false;
  if (!isExperiment(object)) return true;
  const templates = object.status?.templateStatuses ?? [];
  return !isMarked(object, HOLD) && templates.every(({ replicas }) => !replicas);
}

function startOf(check: Check, input: CheckInput): Write[] {
  const existing = objectOf(check, input);
  if (existing)
    return isVoid(existing) && isSpent(existing) ? [removal(existing, 'interrupted: to run again')] : [];
  const body = orFault(() => newObjectOf(check, input));
  // The cause is reported by `checkProblems` or `verdictOf`.
  if (body instanceof Fault) return [];
  if (!isExperiment(body)) {
    const events = [runEvent(check.slot, { name: body.metadata.name, phase: 'Running' })];
    return [{ ...creation(body, `${check.slot} analysis`), events }];
  }
  const events = [{ reason: 'ExperimentCreated', message: `Created Experiment '${body.metadata.name}'` }];
  return [{ ...creation(body, 'experiment step'), events }];
}

function isRouted({ metadata, spec }: Experiment, routed: ReadonlySet<RouteId>): boolean {
  return spec.templates.some((template) => routed.has(serviceRoute(serviceNameOf(metadata.name, template))));
}

/** One write for both, since a second would be conditional on a version that the first replaced. */
function endOf(object: Attempt, routed: ReadonlySet<RouteId>): Write[] {
  const cancel = !hasEnded(object.status?.phase) && !object.spec.terminate;
  const release = isExperiment(object) && isMarked(object, HOLD) && !isRouted(object, routed);
  const body = cancel ? cancelled(object) : object;
  if (!release) return cancel ? [update(body, 'no longer needed')] : [];
  const { [HOLD]: _, ...annotations } = body.metadata.annotations ?? {};
  return [update({ ...body, metadata: { ...body.metadata, annotations } }, 'its traffic has left')];
}

function newestFirst({ metadata: a }: KubeObject, { metadata: b }: KubeObject): number {
  return (
    (instantOf(b.creationTimestamp) ?? 0) - (instantOf(a.creationTimestamp) ?? 0) ||
    Number(b.annotations?.[REVISION]) - Number(a.annotations?.[REVISION]) ||
    b.name.localeCompare(a.name, 'en', { numeric: true })
  );
}

function pruningOf(past: readonly Attempt[], { rollout, replicaSets }: CheckInput): Write[] {
  const shown = namesInStatus(rollout);
  const hashes = new Set(replicaSets.map(({ metadata }) => metadata.labels?.[HASH_LABEL]));
  const limits = rollout.spec.analysis;
  const room = {
    successful: limits?.successfulRunHistoryLimit ?? DEFAULT_HISTORY,
    unsuccessful: limits?.unsuccessfulRunHistoryLimit ?? DEFAULT_HISTORY,
  };
  return past
    .filter((object) => isSpent(object) && !shown.includes(object.metadata.name))
    .sort(newestFirst)
    .flatMap((object) => {
      if (!hashes.has(object.metadata.labels?.[HASH_LABEL])) return removal(object, 'its ReplicaSet is gone');
      const outcome = object.status?.phase === 'Successful' ? 'successful' : 'unsuccessful';
      return room[outcome]-- > 0 ? [] : removal(object, `beyond the history of ${outcome} runs`);
    });
}

/** `routed` holds the experiment Services that may still be getting traffic. */
export function checkWrites(
  active: readonly Check[],
  routed: ReadonlySet<RouteId>,
  input: CheckInput,
): Write[] {
  const { runs, experiments } = input.checkObjects;
  const current = new Set(active.map((check) => objectOf(check, input)));
  const unborn = !input.replicaSets.some(({ metadata }) => metadata.labels?.[HASH_LABEL] === input.candidate);
  // A migration is never cut short, and until there is a ReplicaSet its run is the only proof of it.
  const isNeededHook = (object: Attempt): boolean =>
    isHook(object) &&
    (!hasEnded(object.status?.phase) || (unborn && object.metadata.labels?.[HASH_LABEL] === input.candidate));
  const isPast = (object: Attempt): boolean => !current.has(object) && !isNeededHook(object);
  return [
    ...[...runs, ...experiments]
      .filter((object) => isPast(object) || isVoid(object))
      .flatMap((object) => endOf(object, routed)),
    ...active.flatMap((check) => startOf(check, input)),
    ...pruningOf(runs.filter(isPast), input),
    ...pruningOf(experiments.filter(isPast), input),
  ];
}
