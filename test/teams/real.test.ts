/** What a platform team and its tenants meet, on a real control plane with RBAC, and with a real Prometheus. */
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { isGranted } from '../../lib/cluster/rights.ts';
import { INSTANCE_LABEL, STATE } from '../../lib/core/kube/keys.ts';
import { KINDS, refOf } from '../../lib/core/kube/kube.ts';
import { routeRefsOf } from '../../lib/core/routers/routers.ts';
import { RBAC_GROUP } from '../../lib/operations/rbac.ts';
import { run } from '../cli/rig.ts';
import { basicCanary, routedCanary, service, steps } from '../support/builders.ts';
import { secret, settings, tracking } from '../support/config-world.ts';
import { controlPlaneForFile } from '../support/control-plane-suite.ts';
import { freePorts, launch, waitFor } from '../support/processes.ts';
import { sluiceRun } from '../support/real-sluice.ts';
import { USER } from '../support/shop.ts';
import { findTools, TOOLS } from '../support/tools.ts';
import { analysis, DATADOG, DATADOG_REPLY, datadogSecret, template } from './analyses.ts';
import { SHAPES, weightsOf } from './routes.ts';

const RBAC = 'rbac.authorization.k8s.io';
const ID = 'sluice';
const NINETY = { replicas: 1, steps: steps(90, 'pause') };

const tools = await findTools(TOOLS.prometheus);

const plane = await controlPlaneForFile({
  controllers: ['clusterrole-aggregation-controller'],
  users: [{ name: 'functions', groups: [RBAC_GROUP] }, { name: 'edit-user' }],
});
const { cluster } = plane ?? {};

/** With no instance id set. */
const cli = (line: string, user = 'admin', env = {}) =>
  run(`${line} --kubeconfig ${plane.kubeconfigOf(user)}`, { env });

const bind = (namespace: string, role: string, kind: string, name: string) =>
  cluster.create({
    apiVersion: `${RBAC}/v1`,
    kind: 'RoleBinding',
    metadata: { name: role, namespace },
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role },
    subjects: [{ apiGroup: RBAC, kind, name }],
  });

async function started() {
  await cli('install');
  // Argo runs, with no id.
  await cluster.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'argo-rollouts' } });
  await cluster.create({
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata: { name: 'argo-rollouts-controller-lock', namespace: 'argo-rollouts' },
    spec: {
      holderIdentity: 'argo',
      leaseDurationSeconds: 3600,
      renewTime: new Date().toISOString().replace('Z', '000Z'),
    },
  });
  await waitFor('the roles to be aggregated', async () => {
    const { rules } = await cluster.get({ apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', name: 'admin' });
    return ['deployments', 'rollouts'].every((kind) =>
      rules?.some(({ resources }) => resources.includes(kind)),
    );
  });
  const env = { SLUICE_SETTLE_SECONDS: '1', SLUICE_SHARED_SECRETS: 'argo-rollouts/datadog' };
  return sluiceRun(plane.kubeconfigOf('functions'), plane.dir, { instanceId: ID, env });
}

const sluice = plane && (await started());
afterAll(() => sluice?.kill());

/** A namespace, in which `edit-user` has Kubernetes' own `edit`. */
async function team() {
  const namespace = await plane.namespace('shop');
  await bind(namespace, 'edit', 'User', 'edit-user');
  const own = plane.clusterOf('edit-user');
  await waitFor('the binding', () => isGranted(own, { verb: 'get', resource: 'pods', namespace }));
  const ref = { ...KINDS.rollout, namespace, name: 'web' };
  const placed = ({ metadata, ...rest }) => ({
    ...rest,
    metadata: {
      ...metadata,
      namespace,
      ...(rest.kind === 'Rollout' && { labels: { [INSTANCE_LABEL]: ID } }),
    },
  });
  const post = (path: string, body?: object) =>
    sluice.request({
      method: 'POST',
      path: `/clusters/default/namespaces/${namespace}/${path}`,
      body: JSON.stringify(body),
    });
  const until = (phase: string, words = '') =>
    waitFor(`${phase} ${words}`, async () => {
      const rollout = await cluster.get(ref);
      const { status = {}, metadata } = rollout;
      const current = status.observedGeneration === `${metadata.generation}`;
      return current && status.phase === phase && (status.message ?? '').includes(words) && rollout;
    });
  return {
    namespace,
    until,
    patch: (patch: object) => own.patch(ref, patch, USER),
    step: () => post('rollouts/web/notice'),
    async kubectl(manifests) {
      for (const manifest of manifests) await own.create(placed(manifest), USER);
    },
    api: (manifests) => post('manifests', { apiVersion: 'v1', kind: 'List', items: manifests.map(placed) }),
    release: () =>
      own.patch(
        ref,
        [{ op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'shop/web:yellow' }],
        USER,
      ),
  };
}

describe.runIf(plane).concurrent('on a real control plane', () => {
  test.each([
    ['istio', 'kubectl'],
    ['gateway', 'api'],
  ])("a team cannot move another's %s route by %s, nor through its state", async (router, way) => {
    const [shape, shop, bank] = [SHAPES[router], await team(), await plane.namespace('bank')];
    const theirs = await cluster.create(shape.route(bank, [shape.rule()]), USER);
    const manifests = routedCanary(shape.routing(bank), [], NINETY);
    await shop[way](manifests);
    await shop.until('Degraded', 'may weight only backends in its own namespace');

    await shop.patch({ spec: { strategy: { canary: { trafficRouting: null } } } });
    const state = JSON.parse((await shop.until('Healthy')).metadata.annotations[STATE]);
    const value = { kind: 'split', weights: { 'service/web-canary': 1 } };
    state.routes.push({ place: routeRefsOf(manifests.at(-1)).at(-1), role: 'main', value });
    await shop.patch({ metadata: { annotations: { [STATE]: JSON.stringify(state) } } });
    await shop.release();
    await shop.until('Paused');
    expect(await cluster.get(refOf(theirs))).toEqual(theirs);
  });

  test.each(Object.keys(SHAPES))(
    'a shared %s route is weighted, and is aborted with no instance id',
    async (router) => {
      const [shape, shop, edge] = [SHAPES[router], await team(), await plane.namespace('edge')];
      const route = await cluster.create(
        shape.route(edge, [shape.rule('bank'), shape.rule(shop.namespace)]),
        USER,
      );
      await shop.kubectl(routedCanary(shape.routing(edge), [], NINETY));
      await shop.until('Healthy');
      await shop.release();
      await shop.until('Paused');
      expect(weightsOf(await cluster.get(refOf(route)))).toEqual(['100/0', '10/90']);

      expect(await cli(`abort web -n ${shop.namespace}`)).toMatchObject({ code: 0 });
      await waitFor(
        'the way back',
        async () => `${weightsOf(await cluster.get(refOf(route)))}` === '100/0,100/0',
      );
    },
  );

  test('a developer with `edit` and no instance id lists, releases and aborts beside Argo', async () => {
    const shop = await team();
    await shop.kubectl(basicCanary(NINETY));
    await shop.until('Healthy');
    const as = (line: string) => cli(`${line} -n ${shop.namespace}`, 'edit-user');

    expect((await as('list')).out).toMatch(/^web +canary +.*Healthy/m);
    expect(await as('set image web web=shop/web:yellow')).toMatchObject({ code: 0 });
    await shop.until('Paused');
    expect(await as('abort web')).toMatchObject({ code: 0 });
    await shop.until('Degraded', 'RolloutAborted');
    expect((await cli(`adopt web -n ${shop.namespace}`)).out).toContain('already with Sluice');
  });

  test('tracked config needs a grant for Secrets, an abort takes its values back, and its copies go with their revision', async () => {
    const shop = await team();
    const { namespace } = shop;
    const doctor = async () => (await cli(`doctor -n ${namespace} --instance-id ${ID}`)).out;
    const grant = `kubectl -n ${namespace} create rolebinding sluice-config --clusterrole sluice-config`;
    const manifests = basicCanary({ ...NINETY, spec: { revisionHistoryLimit: 0 } });
    await shop.kubectl([secret('hunter2'), ...tracking(manifests, { secretRef: { name: 'db' } })]);
    await shop.until('Degraded', grant);
    expect(await doctor()).toContain(grant);
    await bind(namespace, 'sluice-config', 'Group', RBAC_GROUP);
    await waitFor('the grant', () =>
      isGranted(cluster, { verb: 'get', resource: 'secrets', namespace }, RBAC_GROUP),
    );
    await shop.step();
    await shop.until('Healthy');
    expect(await doctor()).toContain('Sluice may copy the Secrets of web');

    const configMaps = { apiVersion: 'v1', kind: 'ConfigMap', namespace };
    const coloursOfPods = async () => {
      const pods = await cluster.list({ ...KINDS.pod, namespace });
      const names = pods.flatMap(({ metadata, spec }) =>
        metadata.deletionTimestamp ? [] : spec.containers[0].envFrom[0].configMapRef.name,
      );
      const read = await Promise.all(names.map((name) => cluster.get({ ...configMaps, name })));
      return `${read.map(({ data }) => data.colour).sort()}`;
    };
    const configure = async (colour: string) => {
      await cluster.patch({ ...configMaps, name: 'settings' }, { data: settings(colour).data }, USER);
      await shop.step();
    };
    await configure('yellow');
    await shop.until('Paused');
    expect(await coloursOfPods()).toBe('red,yellow');
    expect(await cli(`abort web -n ${namespace}`, 'edit-user')).toMatchObject({ code: 0 });
    await waitFor('the values to be taken back', async () => (await coloursOfPods()) === 'red');

    await configure('red');
    const { status } = await shop.until('Healthy');
    const copies = () => cluster.list({ ...KINDS.secret, namespace, labelSelector: 'sluice/config-copy' });
    await waitFor("yellow's copy to be collected", async () => (await copies()).length === 1);
    const [copy] = await copies();
    expect([copy.metadata.name, copy.data]).toEqual([`web-${status.stableRS}-db`, secret('hunter2').data]);
    await expect(cluster.patch(refOf(copy), { data: secret('other').data })).rejects.toThrow('immutable');
    expect(sluice.log()).not.toMatch(new RegExp(`hunter2|${btoa('hunter2')}`));
  });

  test('view, edit and admin include the Rollout API, and none may write a ClusterAnalysisTemplate', async () => {
    const namespace = await plane.namespace('roles');
    const rights = [
      'list rollouts',
      'get analysisruns',
      'create rollouts',
      'patch rollouts/status',
      'update rollouts/scale',
      'delete experiments',
      'create analysistemplates',
      'update clusteranalysistemplates',
    ];
    const grantedTo = async (role: string) => {
      await bind(namespace, role, 'Group', role);
      await waitFor('the binding', () =>
        isGranted(cluster, { verb: 'get', resource: 'pods', namespace }, role),
      );
      const answers = rights.map((right) => {
        const [verb, resource, subresource] = right.split(/[ /]/);
        return isGranted(cluster, { verb, group: 'argoproj.io', resource, subresource, namespace }, role);
      });
      return (await Promise.all(answers)).flatMap((granted, index) => (granted ? rights[index] : []));
    };

    expect(await Promise.all(['view', 'edit', 'admin'].map(grantedTo))).toEqual([
      rights.slice(0, 2),
      rights.slice(0, -1),
      rights.slice(0, -1),
    ]);
  });

  test('adopt names every grant and Secret, and a release waits for them', async ({ onTestFinished }) => {
    const datadog = createServer((_, response) => response.end(DATADOG_REPLY));
    await once(datadog.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void datadog.close());
    const address = `http://127.0.0.1:${datadog.address().port}`;
    await cluster.create(datadogSecret('argo-rollouts', { address }));
    const [shop, monitoring] = [await team(), await plane.namespace('monitoring')];
    await cluster.create({
      ...service('prometheus'),
      metadata: { name: 'prometheus', namespace: monitoring },
    });
    const gate = template(DATADOG);
    const inCluster = { prometheus: { address: `http://prometheus.${monitoring}.svc:9090`, query: 'up' } };
    gate.spec.metrics.push({ name: 'up', provider: inCluster });
    await shop.kubectl([gate, ...basicCanary({ replicas: 1, steps: steps(50, { analysis }, 'pause') })]);
    await shop.until('Healthy');
    const grant = (role: string, namespace: string) => `kubectl -n ${namespace} create rolebinding ${role} `;

    const { out } = await cli(`adopt --dry-run -n ${shop.namespace}`);
    for (const need of [
      grant('sluice-secrets', shop.namespace),
      grant('sluice-proxy', monitoring),
      `Secret ${shop.namespace}/datadog not found`,
      'SLUICE_SHARED_SECRETS=argo-rollouts/datadog',
    ])
      expect(out).toContain(need);

    await shop.release();
    const { status } = await shop.until('Progressing', grant('sluice-proxy', monitoring));
    expect([status.message, status.updatedReplicas ?? 0]).toEqual([
      expect.stringContaining(grant('sluice-secrets', 'argo-rollouts')),
      0,
    ]);

    await bind(monitoring, 'sluice-proxy', 'Group', RBAC_GROUP);
    await bind('argo-rollouts', 'sluice-secrets', 'Group', RBAC_GROUP);
    await waitFor('the grants', async () => {
      const { out } = await cli(`adopt web --dry-run -n ${shop.namespace}`, 'admin', {
        SLUICE_SHARED_SECRETS: 'argo-rollouts/datadog',
      });
      return out.includes('already with Sluice') && !out.includes('kubectl');
    });
    await shop.step();
    await waitFor('a measurement with the shared Secret', async () => {
      const [made] = await cluster.list({ ...KINDS.analysisRun, namespace: shop.namespace });
      return made?.status?.metricResults?.some(
        ({ name, phase }) => name === 'gate' && phase === 'Successful',
      );
    });
  });

  test.runIf(tools)(
    "Prometheus scrapes /metrics, and answers queries written for Argo's",
    async ({ onTestFinished }) => {
      const shop = await team();
      const odd = template({ job: { spec: {} } });
      odd.spec.metrics[0].name = 'a "quoted\\\nname';
      await shop.kubectl([odd, ...basicCanary(NINETY)]);
      await shop.until('Healthy');
      await shop.release();
      await shop.until('Paused');
      await run(`abort web -n ${shop.namespace} --api ${sluice.url}`);

      const [port] = await freePorts(1);
      const config = join(plane.dir, 'prometheus.json');
      const targets = [new URL(sluice.url).host];
      writeFileSync(
        config,
        JSON.stringify({
          scrape_configs: [{ job_name: 'sluice', scrape_interval: '2s', static_configs: [{ targets }] }],
        }),
      );
      const flags = [
        `--config.file=${config}`,
        `--storage.tsdb.path=${join(plane.dir, 'tsdb')}`,
        `--web.listen-address=127.0.0.1:${port}`,
      ];
      const prometheus = launch(tools.prometheus, flags, { logFile: join(plane.dir, 'prometheus.log') });
      onTestFinished(() => prometheus.stop());

      const web = `namespace="${shop.namespace}",name="web"`;
      for (const query of [
        `rollout_info{${web},strategy="canary",traffic_router="",phase="Abort"} == 1`,
        `rollout_phase{${web},phase="Paused"} == 0`,
        `rollout_info_replicas_desired{${web}} == 1`,
        `rollout_events_total{${web},type="Warning",reason="RolloutAborted"} == 1`,
        `histogram_quantile(0.9, rollout_reconcile_bucket{${web}}) > 0`,
        'time() - process_start_time_seconds < 3600',
        `rollout_reconcile_error{${web}}`,
        'rollout_duration_seconds_count{status="Aborted"} >= 1',
        `analysis_template_metric_info{type="Job",metric=${JSON.stringify(odd.spec.metrics[0].name)}}`,
      ]) {
        await waitFor(query, async () => {
          const url = `http://127.0.0.1:${port}/api/v1/query?${new URLSearchParams({ query })}`;
          const reply = await fetch(url).catch(() => undefined);
          return reply?.ok && (await reply.json()).data.result.length > 0;
        });
      }
    },
  );
});
