/** `lint`, `plan` and `apply` give one verdict on a file, in the same words. */
import { describe, expect, test } from 'vitest';
import { routed } from '../core/routers/routed.ts';
import {
  alb,
  basicCanary,
  blueGreen,
  example,
  istioHosts,
  rollout,
  service,
  steps,
} from '../support/builders.ts';
import { bySuccessRate, successRate } from '../support/measurements.ts';
import { World } from '../support/world.ts';
import { kubeconfigOf, run, sluice, throughApi, yamlOf } from './rig.ts';

const CANARY = yamlOf(basicCanary());
const ACCOUNT = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'web' } };

const withContainer = (fields: object) => {
  const object = rollout('canary');
  Object.assign(object.spec.template.spec.containers[0], fields);
  return [object];
};

const measuring = (metric: object, spec = {}) => [
  {
    ...successRate,
    spec: { ...successRate.spec, metrics: [{ ...successRate.spec.metrics[0], ...metric }], ...spec },
  },
  ...basicCanary({ steps: steps(50, { analysis: bySuccessRate }) }),
];

const onNodePort = (name: string, nodePort: number) => ({
  ...service(name),
  spec: {
    type: 'NodePort',
    ports: ['TCP', 'UDP'].map((protocol) => ({ name: protocol.toLowerCase(), protocol, port: 80, nodePort })),
  },
});

async function verdictsOn(stdin: string | object[]) {
  const world = new World();
  const lint = await run('lint -', { stdin });
  const plan = await sluice(world, 'plan -f -', { stdin });
  const apply = await sluice(world, 'apply -f -', { stdin });
  const findings = [lint.out, plan.err, apply.err].map((text) => text.match(/stdin:\d+: .*/g) ?? []);
  expect(findings).toEqual(Array(3).fill(findings[0]));
  return {
    codes: [lint.code, plan.code, apply.code],
    findings: findings[0],
    stored: [...world.all('Service'), ...world.all('Rollout')],
  };
}

test.each([
  [
    'a key twice with the same value',
    CANARY.replace('  replicas: 4\n', '  replicas: 4\n  replicas: 4\n'),
    /^stdin:18: spec.replicas: appears twice, with the same value; remove one$/,
  ],
  [
    'a label twice, as when a chart includes two sets',
    CANARY.replace('  name: web\n', '  name: web\n  labels:\n    tier: a\n    tier: b\n'),
    /^stdin:7: metadata.labels.tier: appears twice, and the later value is used/,
  ],
  [
    'an object twice',
    [service('web'), ...basicCanary()],
    /Service\/web metadata.name: names the same Service/,
  ],
  [
    'a node port outside the usual range',
    [onNodePort('web', 8080), rollout('canary')],
    /spec.ports\[0\].nodePort: is outside 30000 to 32767/,
  ],
  [
    "a condition on a Job's metric",
    measuring({
      provider: { job: { spec: { template: rollout('canary').spec.template } } },
      successCondition: 'exit 0',
    }),
    /successCondition: has no effect, as a Job is judged by how it ends/,
  ],
  [
    "a dry run's metric that cannot be measured",
    measuring({ provider: { web: { url: 'to be decided' } } }, { dryRun: [{ metricName: 'success' }] }),
    /provider.web.url: is not an http or https URL/,
  ],
])('%s is a warning', async (_, stdin, warning) => {
  const { codes, findings, stored } = await verdictsOn(stdin);
  expect([codes, findings]).toEqual([[0, 0, 0], [expect.stringMatching(warning)]]);
  expect(stored).toHaveLength(2);
});

test.each([
  [
    'a key twice with different values',
    CANARY.replace('  replicas: 4\n', '  replicas: 4\n  replicas: 40\n'),
    /^stdin:18: spec.replicas: appears twice, with different values; keep the one that is meant$/,
  ],
  [
    "a Deployment's strategy type",
    yamlOf(blueGreen()).replace('  strategy:\n', '  strategy:\n    type: BlueGreen\n'),
    /spec.strategy.type: is not a known field; remove it: the key canary or blueGreen names the strategy$/,
  ],
  [
    'an ALB rule that does not use its annotation',
    yamlOf(alb())
      .replace('use-annotation', 'http')
      .replace('- http:', '- host: shop.example.com\n      http:'),
    /Rollout\/web spec.strategy.canary.trafficRouting.alb.ingress: .*give its backend `port: {name: use-annotation}`/,
  ],
  [
    'a route that the VirtualService beside it lacks',
    yamlOf(istioHosts()).replace('name: primary', 'name: main'),
    /Rollout\/web spec.strategy.canary.trafficRouting.istio.virtualService.name: .*"primary"/,
  ],
  [
    'a Service that selects other pods',
    yamlOf(blueGreen()).replace('app: web', 'app: api'),
    /Rollout\/web spec.strategy.blueGreen.activeService: /,
  ],
  [
    'one Service for two Rollouts',
    [...blueGreen(), { ...rollout('blueGreen', { activeService: 'web-active' }), metadata: { name: 'api' } }],
    /Rollout\/api spec.strategy.blueGreen.activeService: names Service "web-active", as Rollout "web" does/,
  ],
  [
    'an argument that no one gives',
    measuring({}, { args: [{ name: 'host' }] }),
    /Rollout\/web spec.strategy.canary.steps\[1\].analysis: .*host/,
  ],
  [
    'a mount with no volume',
    withContainer({ volumeMounts: [{ name: 'data', mountPath: '/data' }] }),
    /volumeMounts\[0\].name: names no volume of the pod/,
  ],
  [
    'an API version that is gone',
    [
      ...basicCanary(),
      { apiVersion: 'autoscaling/v2beta1', kind: 'HorizontalPodAutoscaler', metadata: { name: 'web' } },
    ],
    /apiVersion: .*no longer serves; rewrite the HorizontalPodAutoscaler for autoscaling\/v2$/,
  ],
  [
    "a blue-green's promotion in a canary",
    basicCanary({ autoPromotionEnabled: false }),
    /canary.autoPromotionEnabled: .*only blueGreen has it/,
  ],
  ['a kind in capitals', [...basicCanary(), { ...ACCOUNT, kind: 'CONFIGMAP' }], /did you mean "ConfigMap"/],
  ['memory in GB', withContainer({ resources: { limits: { memory: '1GB' } } }), /memory: cannot be "1GB"/],
  [
    'a probe with no handler',
    withContainer({ readinessProbe: { path: '/' } }),
    /readinessProbe: must have exactly one/,
  ],
  [
    'a long port name',
    withContainer({ ports: [{ name: 'prometheus-metrics', containerPort: 1 }] }),
    /not a valid port name/,
  ],
  [
    'a container name in capitals',
    withContainer({ name: 'Web' }),
    /containers\[0\].name: is not a valid name/,
  ],
  [
    'a query in place of an address',
    measuring({ provider: { web: { url: 'SELECT count(*) FROM Transaction' } } }),
    /provider.web.url: is not an http or https URL/,
  ],
  [
    'one node port for two Services',
    [...basicCanary(), onNodePort('a', 30080), onNodePort('b', 30080)],
    /Service\/b spec.ports\[0\].nodePort: is also that of Service "a"/,
  ],
  [
    'an argument without its braces',
    measuring({ successCondition: 'result[0] < args.limit' }),
    /unknown name args .*write an argument as {{args.NAME}}$/,
  ],
  [
    'a JSONPath for a condition',
    measuring({ successCondition: '$.status == 200' }),
    /unknown name \$ .*start from result/,
  ],
  [
    'a Kustomize patch',
    [{ ...rollout('canary'), spec: { replicas: 2 } }],
    /spec.strategy: is required; .*; or if this is a Kustomize patch, build it first$/,
  ],
  [
    'a variable for a namespace',
    CANARY.replace('  name: web\n', '  name: web\n  namespace: $NAMESPACE\n'),
    /^stdin:5: Service\/web metadata.namespace: .*fill it in first$/,
  ],
])('%s is refused, and nothing is applied', async (_, stdin, error) => {
  expect(await verdictsOn(stdin)).toEqual({
    codes: [1, 1, 1],
    findings: [expect.stringMatching(error)],
    stored: [],
  });
});

test('a file of templates alone passes all three', async () => {
  expect(await verdictsOn([successRate])).toMatchObject({ codes: [0, 0, 0], findings: [] });
});

test("a key that the Gateway API's plugin passes over is a warning, and a misspelt one is refused", async () => {
  const adding = (key: string) => {
    const manifests = routed('gateway-http');
    manifests.at(-1).spec.strategy.canary.trafficRouting.plugins['argoproj-labs/gatewayAPI'][key] = true;
    return verdictsOn(manifests);
  };
  expect(await adding('useHeaderRoutes')).toMatchObject({
    codes: [0, 0, 0],
    findings: [expect.stringMatching(/useHeaderRoutes: is not a known field, and has no effect/)],
  });
  expect(await adding('httpRoutse')).toMatchObject({
    codes: [1, 1, 1],
    findings: [expect.stringMatching(/httpRoutse: .*did you mean "httpRoutes?"/)],
  });
});

test("a route of Traefik 2's group is found by all three", async () => {
  expect(
    await verdictsOn(example('routers/traefik-2').filter(({ kind }) => kind !== 'IngressRoute')),
  ).toMatchObject({ codes: [0, 0, 0], findings: [] });
});

test.each([
  ['one file', '', []],
  ['a request that leaves a part out', '--skip-other-kinds', [ACCOUNT]],
])(
  'in %s, objects of one name in two namespaces are each placed at their own line',
  async (_, flags, more) => {
    const [, , waiting] = blueGreen({ previewService: undefined });
    const stdin = yamlOf([
      ...['shop', 'bank'].map((namespace) => ({ ...waiting, metadata: { name: 'web', namespace } })),
      ...more,
    ]);
    const { err } = await sluice(new World(), `apply -f - --dry-run ${flags}`, { stdin });
    const lines = stdin
      .split('\n')
      .flatMap((line, index) => (line.includes('activeService') ? index + 1 : []));
    expect(
      [...err.matchAll(/stdin:(\d+): .* "(\w+)\/web-active"/g)].map(([, line, home]) => [Number(line), home]),
    ).toEqual([
      [lines[0], 'shop'],
      [lines[1], 'bank'],
    ]);
  },
);

test('what neither the file nor the cluster has is named by plan and by apply', async () => {
  const [world, stdin] = [new World(), blueGreen().slice(1)];
  expect((await sluice(world, 'plan -f -', { stdin })).out).toContain('web-active" not found');
  expect(await sluice(world, 'apply -f -', { stdin })).toMatchObject({
    code: 0,
    err: expect.stringMatching(/activeService: .*web-active" not found, so the release will wait/),
  });
});

describe('a file whose routes name a namespace', () => {
  const stdin = yamlOf(istioHosts()).replace(/host: web-\w+/g, '$&.bank.svc.cluster.local');

  test('is valid there alone, and lint says so', async () => {
    expect(await run('lint -', { stdin })).toMatchObject({
      code: 0,
      out: expect.stringContaining('if applied to namespace bank'),
    });
    const codeIn = async (namespace) =>
      (await sluice(new World(), `apply -f - --dry-run -n ${namespace}`, { stdin })).code;
    expect([await codeIn('bank'), await codeIn('shop')]).toEqual([0, 1]);
  });

  test('is still checked against them', async () => {
    const { code, out } = await run('lint -', { stdin: stdin.replace('name: primary', 'name: main') });
    expect([code, out]).toEqual([1, expect.stringContaining('has no HTTP route "primary"')]);
  });
});

test("lint warns of a tool's settings among the manifests, which apply takes only to skip", async () => {
  const stdin = [...basicCanary(), { apiVersion: 'kustomize.config.k8s.io/v1beta1', kind: 'Kustomization' }];
  expect(await run('lint -', { stdin })).toMatchObject({
    code: 0,
    out: expect.stringMatching(/^warning: .*Kustomization metadata.name: .*--skip-other-kinds/),
  });
  const codeOf = async (flags) => (await sluice(new World(), `apply -f - ${flags}`, { stdin })).code;
  expect([await codeOf(''), await codeOf('--skip-other-kinds')]).toEqual([1, 0]);
});

describe('a kind that no release uses', () => {
  const stdin = [...basicCanary(), ACCOUNT];

  test('is applied on a kubeconfig', async () => {
    const world = new World();
    const flags = ['-f', '-', '-n', 'shop', '--kubeconfig', await kubeconfigOf({ prod: world })];
    expect(await run(['plan', ...flags], { stdin })).toMatchObject({ code: 0, err: '' });
    expect(await run(['apply', ...flags], { stdin })).toMatchObject({
      code: 0,
      out: expect.stringMatching(/^ServiceAccount\/web created\n/),
    });
    expect(world.embedded.list(ACCOUNT)).toHaveLength(1);
  });

  test('is refused through the API, as its plan warns, unless it is to be skipped', async () => {
    const world = new World();
    const finding = /stdin:\d+: ServiceAccount\/web kind: .*--skip-other-kinds/;
    expect((await throughApi(world, 'plan -f -', { stdin })).err).toMatch(finding);
    const refused = await throughApi(world, 'apply -f -', { stdin });
    expect([refused.code, refused.err, world.all('Service')]).toEqual([
      1,
      expect.stringMatching(finding),
      [],
    ]);
    const skipped = await throughApi(world, 'apply -f - --skip-other-kinds', { stdin });
    expect([skipped.code, skipped.err]).toEqual([
      0,
      expect.stringContaining('ServiceAccount/web: is skipped'),
    ]);
    expect([world.all('Rollout').length, world.embedded.list(ACCOUNT)]).toEqual([1, []]);
  });
});
