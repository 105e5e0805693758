/** What the histories must reach, between them, for a run with no breach to mean anything. */
import { hashOf, noteOf, pairOf, sizeOf } from '../support/laws/objects.ts';
import { FAULTS } from './history.ts';

const ends = (phase: string, slot: RegExp) => (_, after) =>
  after?.status?.phase === phase && slot.test(after.metadata.labels?.['rollout-type'] ?? '');

const turnsAborted = (before, after) => after?.status?.abort && !before?.status?.abort;
const overlaps = (service) => service && pairOf({ labels: service.spec.selector ?? {} });
const leavesOverlap = (before, after) => overlaps(before) && !overlaps(after);
const says = (words: RegExp) => (_, after) => words.test(after?.status?.message);
const gone = (_, after) => !after;

type Test = (before, after, sim) => unknown;

/** By who writes, and to what kind. */
const SEEN: Record<string, Record<string, Test>> = {
  'sluice AnalysisRun': {
    'an analysis succeeds': ends('Successful', /./),
    'a step analysis fails': ends('Failed', /Step/),
    'a hook passes': ends('Successful', /BeforeRelease/),
    'a hook fails': ends('Failed', /BeforeRelease/),
    'a background analysis fails': ends('Failed', /Background/),
    'a blue-green analysis fails': ends('Failed', /Promotion/),
  },
  'sluice Experiment': { 'an experiment runs': (_, after) => after?.status?.phase === 'Running' },
  'sluice Rollout': {
    'a pause waits': (_, after) => after?.status?.pauseConditions?.length,
    'a release is aborted': turnsAborted,
    'a release is aborted under a lasting fault': (before, after, sim) =>
      turnsAborted(before, after) && sim.admission.isHostile,
    'a stable revision is rolled back': (before, after) =>
      turnsAborted(before, after) && before.status.stableRS === after.status.currentPodHash,
    'a rejected revision is released again': (before, after, sim) =>
      after?.status?.currentPodHash !== before.status?.currentPodHash &&
      sim.rejected.has(after?.status?.currentPodHash),
    'a progress deadline passes': says(/ProgressDeadlineExceeded/),
    'a freeze holds a release': says(/has frozen/),
    'a window holds a release': says(/release window/),
    'an approval is awaited': says(/asks for .* approval/),
    'a policy cannot be read': says(/policies cannot be read/),
    'an alarm holds a release': says(/alarm .* (is firing|does not exist|cannot be read)/),
    'a deleted Rollout is let go': gone,
  },
  'sluice ReplicaSet': {
    'a drain ends': (before, after) =>
      noteOf(before, 'scale-down-deadline') && sizeOf(after) < sizeOf(before),
    'an old revision is pruned': gone,
    'a stalled resize lands': (before, after, { wire, clock }) =>
      sizeOf(after) !== sizeOf(before) && wire.plannedAt < clock.now() - 1000,
  },
  'sluice Service': {
    'an overlap ends once ELB has been asked': (before, after, { balancer }) =>
      leavesOverlap(before, after) && balancer?.elb.calls > 0,
    'an overlap ends by the clock': (before, after, { balancer }) =>
      leavesOverlap(before, after) && balancer?.elb.calls === 0,
    'an overlap is turned back': (before, after, { rollout }) =>
      leavesOverlap(before, after) && rollout?.status.abort,
    'a stalled move lands': (_, __, { wire, clock }) => wire.plannedAt < clock.now() - 1000,
  },
  'sluice Pod': { 'a restart evicts a pod': (_, after) => after?.metadata.deletionTimestamp },
  'aws-load-balancer-controller Pod': {
    'a pod passes its readiness gate': (_, after) => after.status.conditions.at(-1).status === 'True',
  },
  'sluice Deployment': {
    "a workloadRef's Deployment is drained": (before, after) => sizeOf(after) < sizeOf(before),
  },
  'kube-controller-manager ReplicaSet': {
    'a quota refuses pods': (_, after) =>
      after?.status?.conditions?.some(({ type }) => type === 'ReplicaFailure'),
  },
  'kubectl ReplicaSet': {
    'someone resizes a ReplicaSet': (_, after) => after,
    'someone deletes the stable ReplicaSet': (before, after, sim) =>
      !after && hashOf(before) === sim.rollout?.status?.stableRS,
  },
  'kubectl Service': {
    'someone deletes a Service': gone,
    'someone changes what a Service selects': (_, after) => after?.spec.selector.tier,
  },
  'kubectl AnalysisTemplate': { 'someone deletes an AnalysisTemplate': gone },
  'kubectl Rollout': {
    'the state is lost': (before, after) => noteOf(before, 'sluice/state') !== noteOf(after, 'sluice/state'),
    'a command is an edit to status': (before, after) =>
      before?.status && JSON.stringify(before.status) !== JSON.stringify(after?.status),
  },
  'argocd-controller Service': { 'someone reverts a route': () => true },
};

export const SITUATIONS = [
  ...Object.values(SEEN).flatMap(Object.keys),
  ...['promote', 'abort', 'retry', 'rollback', 'undo', 'resume', 'restart'].map((verb) => `${verb} is taken`),
  ...['a read', 'a write', 'a kind', 'one object', 'with 403', 'with 500'].map(
    (part) => `refused for good: ${part}`,
  ),
  'a webhook undoes a field',
  'an alarm fires on a release with traffic',
  'an alarm fires on a bake',
  'the way back is taken under a lasting fault',
  'status must name a refusal',
  ...Object.keys(FAULTS),
];

export function* situationsIn({ actor, before, after }, sim) {
  const tests = SEEN[`${actor} ${(after ?? before).kind}`];
  for (const situation in tests) if (tests[situation](before, after, sim)) yield situation;
}
