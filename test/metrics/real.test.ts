import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { systemClock } from '../../lib/cluster/clock.ts';
import { HASH_LABEL } from '../../lib/core/kube/keys.ts';
import { KINDS, refOf } from '../../lib/core/kube/kube.ts';
import { metricAccess } from '../../lib/metrics/access.ts';
import { rehearse } from '../../lib/metrics/providers.ts';
import { RBAC_GROUP } from '../../lib/operations/rbac.ts';
import { secretArg, tolerateIdleExperimentLegs } from '../support/analysis-rig.ts';
import { blueGreen, example, istioHosts, steps } from '../support/builders.ts';
import { waitFor } from '../support/processes.ts';
import { stageForFile } from '../support/real-stage.ts';
import type { RealWorld } from '../support/real-world.ts';
import { colourOf } from '../support/shop.ts';
import { findTools, TOOLS } from '../support/tools.ts';
import { startPrometheus } from './real-prometheus.ts';

const RBAC = 'rbac.authorization.k8s.io';
const IN_CLUSTER = 'http://prometheus.monitoring.svc:9090';

const tools = await findTools(TOOLS.prometheus);
const prometheus = tools && (await startPrometheus(tools.prometheus));
afterAll(() => prometheus?.stop());
const stage =
  prometheus &&
  (await stageForFile({
    crds: true,
    apiServerFlags: prometheus.apiServerFlags,
    controllers: ['job-controller', 'endpoints-controller', 'endpointslice-controller'],
    // The tunnel ignores the address.
    kubelet: { nodeName: 'stand-in', addressOf: () => '198.18.0.1' },
  }));
const plane = stage?.plane;

const grant = (role: string, namespace: string) => ({
  apiVersion: `${RBAC}/v1`,
  kind: 'RoleBinding',
  metadata: { name: role, namespace },
  roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role },
  subjects: [{ apiGroup: RBAC, kind: 'Group', name: RBAC_GROUP }],
});

describe.skipIf(!plane).concurrent('on a real control plane, with the shipped rights', () => {
  const ending = new AbortController();

  beforeAll(async () => {
    const metadata = { name: 'prometheus', namespace: 'monitoring', labels: { app: 'prometheus' } };
    for (const object of [
      { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'monitoring' } },
      grant('sluice-proxy', 'monitoring'),
      { ...KINDS.pod, metadata, spec: { containers: [{ name: 'prometheus', image: 'prometheus' }] } },
      {
        ...KINDS.service,
        metadata,
        spec: { selector: metadata.labels, ports: [{ name: 'web', port: 9090 }] },
      },
    ])
      await plane.cluster.apply(object);
    await prometheus.scraping();
    const path = '/api/v1/namespaces/monitoring/services/prometheus:web/proxy/-/ready';
    await waitFor(
      'the proxy',
      async () => (await plane.cluster.send({ method: 'GET', path })).status === 200,
    );
  });
  afterAll(() => ending.abort());

  describe('a release, measured by a real Prometheus', () => {
    /** Requests reach the application only as the pods that a Service selects. */
    async function sendLoad(world: RealWorld) {
      while (!ending.signal.aborted) {
        for (const [id, selector] of world.network.routing.selectors) {
          const [pod] = world.network.podsBehind(selector);
          if (!pod) continue;
          const labels = { service: id, revision: pod.metadata.labels[HASH_LABEL], colour: colourOf(pod) };
          await prometheus.request(labels).catch(() => undefined);
        }
        await systemClock.sleep(400);
      }
    }

    const series = 'service=~"service/{{args.namespace}}/{{args.service}}",revision="{{args.hash}}"';
    // Over time, so that a scrape which a loaded machine misses leaves no hole.
    const total = (labels: string) => `sum(last_over_time(http_requests_total{${labels}}[5m]))`;
    const query = `(${total(`${series},code="200"`)} or vector(0)) / ${total(series)}`;
    const namespace = { name: 'namespace', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } };
    const at = (service: string) => ({
      templates: [{ templateName: 'success-rate' }],
      args: [
        namespace,
        { name: 'service', value: service },
        { name: 'hash', valueFrom: { podTemplateHashValue: 'Latest' } },
      ],
    });

    async function released(colour: string, manifests: object[], address = prometheus.url) {
      const metric = { name: 'rate', initialDelay: '3s', interval: '1s', count: 2 };
      const spec = {
        args: ['namespace', 'service', 'hash'].map((name) => ({ name })),
        metrics: [
          { ...metric, successCondition: 'result[0] >= 0.95', provider: { prometheus: { address, query } } },
        ],
      };
      const template = { ...KINDS.analysisTemplate, metadata: { name: 'success-rate' }, spec };
      const world = await stage.given([template, ...manifests]);
      tolerateIdleExperimentLegs(world);
      world.tolerate.errors = true;
      void sendLoad(world);
      await world.release(colour);
      return world;
    }

    async function expectEnd(world: RealWorld, phase: string, serving: string, gone: string, runs: string[]) {
      await world.untilPhase(phase);
      await world.until(() => world.sizes[gone] === 0 && world.traffic()[serving] === 100);
      expect(world.status.stableRS).toBe(world.hash(serving));
      expect(world.all('AnalysisRun').map(({ status }) => status.phase)).toEqual(runs);
      // On a starved machine a step may run out of time, and is taken again.
      expect(world.errors.filter((line) => !line.includes('cut off after'))).toEqual([]);
      expect(world.laws.judged).toBeGreaterThan(10);
    }

    const quick = { replicas: 2, scaleDownDelaySeconds: 2, abortScaleDownDelaySeconds: 2 };
    const canary = () => istioHosts({ ...quick, steps: steps(50, { analysis: at('web-canary') }) });

    test('a good canary promotes itself, with Prometheus behind the service proxy', async () => {
      await expectEnd(await released('yellow', canary(), IN_CLUSTER), 'Healthy', 'yellow', 'red', [
        'Successful',
      ]);
    });

    test('a canary with errors aborts itself', async () => {
      await expectEnd(await released('broken', canary()), 'Degraded', 'red', 'broken', ['Failed']);
    });

    test('a good blue-green version promotes itself', async () => {
      const gates = { prePromotionAnalysis: at('web-preview'), postPromotionAnalysis: at('web-active') };
      const world = await released('yellow', blueGreen({ ...quick, ...gates }));
      await expectEnd(world, 'Healthy', 'yellow', 'red', ['Successful', 'Successful']);
    });

    test('a preview with errors aborts itself', async () => {
      const world = await released(
        'broken',
        blueGreen({ ...quick, prePromotionAnalysis: at('web-preview') }),
      );
      await expectEnd(world, 'Degraded', 'red', 'broken', ['Failed']);
    });

    test('a failed post-promotion analysis switches back to the same pods', async () => {
      const world = await released(
        'broken',
        blueGreen({ ...quick, postPromotionAnalysis: at('web-active') }),
      );
      await expectEnd(world, 'Degraded', 'red', 'broken', ['Failed']);
      expect(world.stopped).not.toContain('red');
    });

    test('a weighted experiment is measured by its own hash, and leaves nothing behind', async () => {
      const args = [
        namespace,
        { name: 'service', value: '.*-trial' },
        { name: 'hash', value: '{{templates.trial.podTemplateHash}}' },
      ];
      const experiment = {
        scaleDownDelaySeconds: 2,
        templates: [{ name: 'trial', specRef: 'canary', weight: 20 }],
        analyses: [{ name: 'rate', templateName: 'success-rate', requiredForCompletion: true, args }],
      };
      const manifests = istioHosts({ ...quick, steps: [{ experiment }] });
      manifests.at(-1).spec.template.spec.containers[0].ports = [{ containerPort: 80 }];
      const world = await released('broken', manifests);
      await world.until(() => world.traffic().broken === 20);
      await world.until(() => world.all('Service').length === 2 && world.pods('broken').length === 0);
      await expectEnd(world, 'Degraded', 'red', 'broken', ['Failed']);
    });
  });

  async function startRun(metric: object, args?: object[], ...before: object[]) {
    const world = await stage.world();
    const spec = { args, metrics: [{ name: 'm', ...metric }] };
    const run = { ...KINDS.analysisRun, metadata: { name: 'run' }, spec };
    await world.apply(...before.map((make) => make(world.namespace)), run);
    const first = () => world.object('AnalysisRun', 'run')?.status?.metricResults[0].measurements?.[0];
    const measured = () => world.until(() => first()?.finishedAt).then(first);
    return { world, measured };
  }

  describe('Prometheus', () => {
    const template = example('failed-analysis').find(({ kind }) => kind === 'AnalysisTemplate');
    const exampleQuery = template.spec.metrics[0].provider.prometheus.query.replaceAll('{{args.hash}}', 'a');
    const rangeQuery = { start: 'now() - duration("2m")', end: 'now()', step: '1m' };
    test.each([
      ['a scalar', { query: 'scalar(count(up))' }, { value: '1' }],
      ['a vector', { query: 'vector(0) / 0' }, { value: '[NaN]' }],
      ['a range', { query: 'vector(2)', rangeQuery }, { value: '[2,2,2]' }],
      [
        'a bad query',
        { query: 'sum(' },
        { message: expect.stringMatching(/refused the query.*parse error/) },
      ],
      ["the example's query", { query: exampleQuery }, { value: '[]' }],
      [
        'a short name',
        { query: 'count(up)', address: 'http://prometheus.monitoring:9090' },
        { value: '[1]' },
      ],
      [
        'a wrong port',
        { query: 'up', address: 'http://prometheus.monitoring.svc' },
        { message: expect.stringMatching(/cannot reach Service monitoring\/prometheus.*port/) },
      ],
      [
        'a namespace whose proxy is not granted',
        { query: 'up', address: 'http://prometheus.default.svc' },
        { message: expect.stringMatching(/bind the ClusterRole sluice-proxy in namespace default/) },
      ],
    ])('through the proxy: %s', async (_, settings, expected) => {
      const { measured } = await startRun({ provider: { prometheus: { address: IN_CLUSTER, ...settings } } });
      expect(await measured()).toMatchObject(expected);
    });

    test("gets a template's headers through the proxy, and not Sluice's credentials", async () => {
      const headers = [{ key: 'X-Scope-OrgID', value: 'tenant-7' }];
      const metric = { name: 'm', provider: { prometheus: { address: IN_CLUSTER, query: 'up', headers } } };
      // Straight to the API server: the stage's interceptor passes on only the headers that Kubernetes needs.
      const setting = {
        access: metricAccess({}, 'lambda'),
        cluster: plane.clusterOf('functions'),
        namespace: 'default',
      };
      await rehearse(metric, [], { ...setting, now: Date.now(), signal: ending.signal });
      expect(prometheus.tunnelled.join('')).toContain('tenant-7');
      expect(prometheus.tunnelled.join('')).not.toContain(plane.tokenOf('functions'));
    });

    test('a Secret is read only where that is granted', async () => {
      const metric = { provider: { prometheus: { address: IN_CLUSTER, query: '{{args.job}}' } } };
      const secret = () => ({
        ...KINDS.secret,
        metadata: { name: 'keys' },
        stringData: { job: 'count(up{job="web"})' },
      });
      const refused = await startRun(metric, [secretArg('job')], secret);
      expect((await refused.measured()).message).toMatch(/bind the ClusterRole sluice-secrets/);
      const granted = await startRun(metric, [secretArg('job')], secret, (name) =>
        grant('sluice-secrets', name),
      );
      await granted.world.until(
        () => granted.world.object('AnalysisRun', 'run')?.status?.phase === 'Successful',
      );
      expect(
        granted.world.object('AnalysisRun', 'run').status.metricResults[0].measurements.at(-1).value,
      ).toBe('[1]');
    });
  });

  describe('a Job', () => {
    async function startJob(image: string) {
      const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'test', image }] } };
      return startRun({ name: 'Smoke test', provider: { job: { spec: { backoffLimit: 0, template } } } });
    }

    test.each([
      ['Succeeded', 'Successful'],
      ['Failed', 'Failed'],
    ])('whose pod has %s is %s', async (phase, outcome) => {
      const { world, measured } = await startJob('smoke:1');
      await world.until(() => world.all('Pod')[0]?.status.phase === 'Running');
      const status = { phase, conditions: null };
      await plane.cluster.patch(refOf(world.all('Pod')[0]), { status }, { subresource: 'status' });
      const { name } = world.all('Job')[0].metadata;
      expect(await measured()).toMatchObject({ phase: outcome, metadata: { 'job-name': name } });
    });

    test('whose image cannot be pulled is Inconclusive', async () => {
      plane.kubelet.setStart('smoke:absent', 'never');
      const { measured } = await startJob('smoke:absent');
      expect(await measured()).toMatchObject({
        phase: 'Inconclusive',
        message: expect.stringMatching(/ImagePull/),
      });
    });

    test('is deleted, with its pod, when its run is terminated', async () => {
      const { world, measured } = await startJob('smoke:1');
      await world.until(() => world.all('Pod').length === 1);
      await world.edit(({ spec }) => Object.assign(spec, { terminate: true }), 'AnalysisRun', 'run');
      expect((await measured()).phase).toBe('Inconclusive');
      await world.until(() => world.all('Job').length + world.all('Pod').length === 0);
    });

    test('that the API server refuses is an Error with its words', async () => {
      const { measured } = await startJob('');
      expect((await measured()).message).toMatch(/image: Required value/);
    });
  });
});
