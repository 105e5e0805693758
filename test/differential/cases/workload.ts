import { borrowing, deployment } from '../../dropin/deployment.ts';
import { service } from '../../support/builders.ts';
import {
  alsoAtOnce,
  at,
  create,
  degraded,
  edit,
  given,
  gone,
  healthy,
  paused,
  promote,
  release,
  remove,
  rest,
  restart,
  resume,
  scale,
  slowly,
} from '../script.ts';
import { blueGreen, canary, podTemplate, routed } from './parts.ts';

const [yellow, broken] = [release('yellow'), release('broken')];
const ONE = [25, 'pause'];

/** Argo looks at a restart every 30 s. */
const restarted = slowly(
  { text: 'restarted', holds: ({ rollout: { spec, status } }) => status.restartedAt === spec.restartAt },
  45,
);

const lent = (scaleDown?: string) => [deployment(), ...borrowing(canary(ONE), scaleDown)];
const EXPRESSIONS = {
  matchLabels: { app: 'web' },
  matchExpressions: [{ key: 'app', operator: 'In', values: ['web'] }],
};
const PAUSED = { spec: { paused: true } };
const DEADLINE = { progressDeadlineSeconds: 12 };

function borrowingFrom(lender) {
  const manifests = borrowing(canary(ONE), undefined, (spec) => {
    spec.selector = { matchLabels: { app: 'web' } };
    Object.assign(spec.workloadRef, { apiVersion: lender.apiVersion, kind: lender.kind });
  });
  return [lender, ...manifests];
}

export const WORKLOAD = [
  given(
    'workload: a selector, annotations and minReadySeconds',
    canary(ONE, { annotations: { team: 'shop' }, spec: { selector: EXPRESSIONS, minReadySeconds: 2 } }),
    yellow,
    paused,
    edit('edit minReadySeconds', { minReadySeconds: 1 }),
    paused,
  ),
  given(
    'workload: no replicas',
    canary([], { spec: { replicas: undefined } }),
    scale(3),
    healthy,
    edit('drop replicas', { replicas: null }),
    healthy,
  ),
  given(
    'workload: revisionHistoryLimit',
    canary([], { replicas: 1, spec: { revisionHistoryLimit: 1 } }),
    yellow,
    healthy,
    release('blue'),
    healthy,
    release('green'),
    healthy,
  ),
  given(
    'workload: a default spelled out',
    canary(ONE),
    edit('spell out dnsPolicy', { template: { spec: { dnsPolicy: 'ClusterFirst' } } }),
    rest,
  ),
  ...Object.entries({ canary: canary(ONE, PAUSED), 'blue-green': blueGreen(PAUSED) }).map(
    ([name, manifests]) => ({
      name: `workload: a paused first deploy of a ${name}`,
      manifests,
      script: [paused, resume, healthy],
    }),
  ),
  {
    name: 'workload: a broken first deploy',
    manifests: blueGreen({ colour: 'broken' }),
    script: [at('Progressing'), yellow, healthy],
  },
  given('workload: a broken canary', canary(ONE), broken, at('Progressing'), yellow, paused),
  given('workload: a broken routed canary', routed('istio', ONE), broken, at('Progressing')),
  given(
    'workload: the progress deadline',
    canary(ONE, { spec: DEADLINE }),
    broken,
    degraded,
    release('red'),
    healthy,
  ),
  given(
    'workload: progressDeadlineAbort',
    blueGreen({ spec: { ...DEADLINE, progressDeadlineAbort: true } }),
    broken,
    degraded,
  ),
  {
    name: 'workload: a missing Service',
    manifests: blueGreen().slice(1),
    script: [
      degraded,
      create(service('web-active')),
      edit('touch', { revisionHistoryLimit: 5 }),
      slowly(healthy, 45),
    ],
  },
  given(
    'workload: an invalid edit',
    canary(ONE),
    edit('an invalid weight', { strategy: { canary: { steps: [{ setWeight: 101 }] } } }),
    degraded,
  ),
  given(
    'workload: deletion',
    routed('istio', ONE),
    yellow,
    paused,
    remove('Rollout'),
    slowly(gone('ReplicaSet'), 45),
  ),

  given('restart: blue-green', blueGreen({ maxUnavailable: '100%' }), restart, restarted),
  given('restart: one at a time', canary([], { replicas: 2 }), restart, restarted),
  given('restart: in mid-release', canary(ONE, { maxUnavailable: 4 }), yellow, paused, restart, restarted),
  given('restart: ahead', canary(ONE), edit('restart later', { restartAt: '2099-01-01T00:00:00Z' }), rest),

  ...alsoAtOnce(
    given('workloadRef: never', lent('never'), release('yellow', 'Deployment'), paused, promote, healthy),
  ),
  given('workloadRef: onsuccess', lent('onsuccess'), release('yellow', 'Deployment'), paused),
  given('workloadRef: progressively', lent('progressively'), remove('Rollout'), slowly(gone('Rollout'), 45)),
  given(
    'workloadRef: scaleDown set later',
    lent(),
    release('yellow', 'Deployment'),
    paused,
    promote,
    healthy,
    edit('set scaleDown', { workloadRef: { scaleDown: 'onsuccess' } }),
    healthy,
  ),
  given(
    'workloadRef: a PodTemplate',
    borrowingFrom({
      apiVersion: 'v1',
      kind: 'PodTemplate',
      metadata: { name: 'web' },
      template: podTemplate(),
    }),
  ),
];
