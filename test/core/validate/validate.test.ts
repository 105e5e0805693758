import { describe, expect, test } from 'vitest';
import { fieldOf } from '../../../lib/core/kube/problem.ts';
import { describeProblem, problemsOf, warningsOf } from '../../../lib/core/validate/validate.ts';
import { example, rollout, steps } from '../../support/builders.ts';
import { ROUTER_NAMES, routerFixture } from '../../support/router-fixtures.ts';

const canary = (options) => rollout('canary', options);
const blueGreen = (options) => rollout('blueGreen', { activeService: 'web', ...options });
const routed = (trafficRouting, options) =>
  canary({ stableService: 'a', canaryService: 'b', trafficRouting, ...options });
const withSpec = (spec) => canary({ spec });
const withPods = (spec, labels = { app: 'web' }) => withSpec({ template: { metadata: { labels }, spec } });
const ours = (kind, spec) => ({ apiVersion: 'argoproj.io/v1alpha1', kind, metadata: { name: 'web' }, spec });
const measuring = (provider) => ours('AnalysisTemplate', { metrics: [{ name: 'up', provider }] });
const said = (object) => problemsOf(object).map(describeProblem);

const WEB = { name: 'web', image: 'web' };
const ISTIO = { istio: { virtualService: { name: 'web' } } };
const ALB = { alb: { ingress: 'web', servicePort: 80 } };
const DEPLOYMENT = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
const header = (headerValue) => [
  { setHeaderRoute: { name: 'beta', match: [{ headerName: 'x', headerValue }] } },
];
const MANAGED = { managedRoutes: [{ name: 'beta' }] };

describe('a valid object has no problem:', () => {
  test.each(ROUTER_NAMES)('%s', (router) => expect(said(canary(routerFixture(router).canary))).toEqual([]));

  test.each([
    ['no replicas', withSpec({ replicas: undefined })],
    ['null fields', canary({ steps: null, spec: { paused: null } })],
    [
      'every way to write a pause',
      canary({ steps: [0, 30, '30', '1h30m'].map((duration) => ({ pause: { duration } })) }),
    ],
    ['pod fields newer than Sluice', withPods({ containers: [{ ...WEB, future: 1 }], future: {} })],
    ['a workloadRef alone', withSpec({ workloadRef: DEPLOYMENT, template: undefined, selector: undefined })],
    [
      'a workloadRef as Go writes it',
      withSpec({
        workloadRef: DEPLOYMENT,
        template: { metadata: { creationTimestamp: null }, spec: { containers: null } },
      }),
    ],
    ['a status of any shape', { ...canary(), status: { future: 1, phase: 7 } }],
    [
      "Sluice's own annotations",
      canary({ annotations: { 'sluice/state': '', 'sluice/source': '', other: '' } }),
    ],
    [
      'weights above 100',
      routed({ nginx: { stableIngress: 'web' }, maxTrafficWeight: 1000 }, { steps: steps(999) }),
    ],
  ])('%s', (_, object) => expect(said(object)).toEqual([]));
});

/** Every field of Sluice's own schema in an object, as its holder and its path. */
function fieldsIn(value, path) {
  const theirs = ['template', 'matchLabels', 'plugins'];
  return Object.entries(value instanceof Object ? value : {}).flatMap(([key, field]) => {
    const here = [...path, Array.isArray(value) ? Number(key) : key];
    return [
      ...(Array.isArray(value) ? [] : [[value, here]]),
      ...(theirs.includes(key) ? [] : fieldsIn(field, here)),
    ];
  });
}

test('every misspelt field is an error that offers the right spelling', () => {
  const objects = [
    ...example('kept-canary').slice(-2),
    example('standby').at(-1),
    ...ROUTER_NAMES.map((router) => canary(routerFixture(router).canary)),
  ];
  const fields = objects.flatMap((object) =>
    fieldsIn(object.spec, ['spec']).map((field) => [object, ...field]),
  );
  expect(fields.length).toBeGreaterThan(150);
  for (const [object, holder, path] of fields) {
    const key = path.at(-1);
    const slip = key[0] + key;
    holder[slip] = holder[key];
    delete holder[key];
    expect(said(object)[0]).toBe(
      `${fieldOf([...path.slice(0, -1), slip])}: is not a known field; did you mean "${key}"?`,
    );
    holder[key] = holder[slip];
    delete holder[slip];
  }
});

test.each([
  ...['ambassador', 'apisix', 'appMesh'].map((name) => [`trafficRouting.${name}`, routed({ [name]: {} })]),
  ['plugins["argoproj-labs/contour"]', routed({ plugins: { 'argoproj-labs/contour': {} } })],
  ['steps[0].plugin', canary({ steps: [{ plugin: { name: 'x' } }] })],
  ...['kayenta', 'plugin', 'skywalking', 'wavefront'].map((name) => [
    `provider.${name}`,
    measuring({ [name]: {} }),
  ]),
])('%s is refused by name, with what to use instead', (field, object) => {
  expect(said(object)).toEqual([expect.stringContaining(`${field}: is not supported by Sluice; `)]);
});

test.each([
  ['spec: is required', ours('Rollout')],
  ['spec.replicas: is -1; use 0 or more', canary({ replicas: -1 })],
  ['spec.replicas: must be a whole number', canary({ replicas: 1.5 })],
  ['spec.restartAt: must be a time', withSpec({ restartAt: 'now' })],
  ['spec.selector: is required', withSpec({ selector: undefined })],
  ['spec.selector: is empty', withSpec({ selector: {} })],
  [
    'values: is required with NotIn',
    withSpec({ selector: { matchExpressions: [{ key: 'a', operator: 'NotIn' }] } }),
  ],
  ['labels: does not match the selector on "app"', withPods({ containers: [WEB] }, { app: 'other' })],
  ['labels.tier: is not a label value', withPods({ containers: [WEB] }, { app: 'web', tier: 'a b' })],
  ['containers: is empty', withPods({ containers: [] })],
  ['containers[1].name: repeats "web"', withPods({ containers: [WEB, WEB] })],
  [
    'env[0].value: must be a string, not 80',
    withPods({ containers: [{ ...WEB, env: [{ name: 'PORT', value: 80 }] }] }),
  ],
  ['restartPolicy: cannot be the string "Never"', withPods({ containers: [WEB], restartPolicy: 'Never' })],
  ['spec.template: cannot be set beside workloadRef', withSpec({ workloadRef: DEPLOYMENT })],
  ['spec.progressDeadlineSeconds: is 600', withSpec({ minReadySeconds: 600 })],
  ['spec.strategy: has neither', withSpec({ strategy: {} })],
  ['spec.strategy: has both', withSpec({ strategy: { canary: {}, blueGreen: { activeService: 'web' } } })],
  ['activeService: is required', rollout('blueGreen')],
  ['previewService: names the same Service', blueGreen({ previewService: 'web' })],
  ['scaleDownDelayRevisionLimit: is above', blueGreen({ scaleDownDelayRevisionLimit: 11 })],
  ['activeMetadata.labels.app: would stop', blueGreen({ activeMetadata: { labels: { app: 'live' } } })],
  ['antiAffinity: must have exactly one', blueGreen({ antiAffinity: {} })],
  ['maxSurge: and maxUnavailable are both 0', canary({ maxSurge: '0%', maxUnavailable: 0 })],
  ['maxSurge: must be a number of pods or a percentage', canary({ maxSurge: '2' })],
  ['steps[0]: is an empty step', canary({ steps: [{ pause: null }] })],
  ['steps[0]: has setWeight and pause in one step', canary({ steps: [{ setWeight: 1, pause: {} }] })],
  ['steps[0].pause.duration: is not a duration', canary({ steps: [{ pause: { duration: -1 } }] })],
  ['setCanaryScale: needs trafficRouting', canary({ steps: [{ setCanaryScale: { replicas: 1 } }] })],
  ['dynamicStableScale: needs trafficRouting', canary({ dynamicStableScale: true })],
  ['scaleDownDelaySeconds: needs trafficRouting', canary({ scaleDownDelaySeconds: 0 })],
  ['canaryService: is required with istio', routed(ISTIO, { canaryService: undefined })],
  ['canaryService: names the same Service', routed(ISTIO, { canaryService: 'a' })],
  ['istio.virtualService: is required', routed({ istio: {} })],
  ['ingresses: cannot be set beside ingress', routed({ alb: { ...ALB.alb, ingresses: ['web'] } })],
  [
    'rootService: is required with pingPong',
    routed(ALB, { pingPong: { pingService: 'a', pongService: 'b' } }),
  ],
  ['maxTrafficWeight: needs trafficRouting with nginx', routed({ ...ISTIO, maxTrafficWeight: 1000 })],
  ['name: is not in trafficRouting.managedRoutes', routed(ISTIO, { steps: header({ exact: '1' }) })],
  ['headerValue: must be exact with alb', routed({ ...ALB, ...MANAGED }, { steps: header({ prefix: '1' }) })],
  [
    'setMirrorRoute: needs trafficRouting with istio',
    routed({ ...ALB, ...MANAGED }, { steps: [{ setMirrorRoute: { name: 'beta' } }] }),
  ],
  ['did you mean "sluice/standby-replicas"?', blueGreen({ annotations: { 'sluice/standby-replica': '1' } })],
  ['standby-replicas"]: cannot be "101%"', blueGreen({ annotations: { 'sluice/standby-replicas': '101%' } })],
  ['applies only to the blueGreen strategy', canary({ annotations: { 'sluice/standby-replicas': '1' } })],
  ['settle-seconds"]: cannot be "10s"', canary({ annotations: { 'sluice/settle-seconds': '10s' } })],
  ['spec.metrics: is empty', ours('ClusterAnalysisTemplate', {})],
  ['spec.templates: is empty', ours('Experiment', { templates: [] })],
])('%s', (problem, object) => {
  expect(said(object)).toEqual([expect.stringContaining(problem)]);
});

test.each([
  ['autoPromotionSeconds', blueGreen({ autoPromotionEnabled: false, autoPromotionSeconds: 5 })],
  ['abortScaleDownDelaySeconds', canary({ abortScaleDownDelaySeconds: 5 })],
  ['startingStep', canary({ steps: steps(10), analysis: { startingStep: 1 } })],
])('%s that has no effect is a warning, not an error', (field, object) => {
  expect(said(object)).toEqual([]);
  expect(warningsOf(object).map(({ path }) => path.at(-1))).toEqual([field]);
});
