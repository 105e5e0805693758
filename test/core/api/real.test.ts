import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { systemClock } from '../../../lib/cluster/clock.ts';
import { pathOf } from '../../../lib/cluster/paths.ts';
import { CRD_REVISION, crds } from '../../../lib/core/api/crds.ts';
import { digestOf } from '../../../lib/core/kube/digest.ts';
import { refOf } from '../../../lib/core/kube/kube.ts';
import { millisOf } from '../../../lib/core/kube/quantity.ts';
import { hashOf, sameTemplate, templateOf } from '../../../lib/core/model/template.ts';
import { problemsOf } from '../../../lib/core/validate/validate.ts';
import { install } from '../../../lib/operations/install.ts';
import { example, rollout } from '../../support/builders.ts';
import { controlPlaneForFile } from '../../support/control-plane-suite.ts';
import { POD_SPECS, replicaSetOf, templateWith } from '../model/templates.ts';

const plane = await controlPlaneForFile({
  crds: false,
  routerCrds: false,
  kubelet: false,
  controllerManager: false,
});
const cluster = plane?.cluster;

const named = (name, object) => ({ ...object, metadata: { name, namespace: 'default' } });
const stored = (template) =>
  cluster.create(replicaSetOf(template, { namespace: 'default' }), { dryRun: true });
const read = async (path, headers) => JSON.parse((await cluster.send({ method: 'GET', path, headers })).body);

describe.skipIf(!plane)('a template that kube-apiserver has filled in', () => {
  test.each(Object.entries(POD_SPECS))('is still the same template: %s', async (_, spec) => {
    const template = templateWith(spec);
    const replicaSet = await stored(template);
    expect(replicaSet.spec.template.spec).not.toEqual(spec);
    expect(sameTemplate(template, replicaSet)).toBe(true);
    // An undo writes this one back, and must find the same revision.
    expect(hashOf(templateOf(replicaSet))).toBe(hashOf(template));
  });

  test('has the same quantities, however they were written', async () => {
    const units = ['', 'n', 'u', 'm', 'k', 'M', 'G', 'Ki', 'Mi', 'Gi', 'e3', 'E-2'];
    const written = ['1', '1000', '1024', '0.1', '.25', '1.0001', '+3.'].flatMap((size) =>
      units.map((unit) => size + unit),
    );
    const containers = written.map((cpu, index) => ({
      name: `c${index}`,
      image: 'web',
      resources: { limits: { cpu } },
    }));
    const { spec } = (await stored(templateWith({ containers }))).spec.template;
    expect(spec.containers.map(({ resources }) => millisOf(resources.limits.cpu))).toEqual(
      written.map(millisOf),
    );
    expect(written.map(millisOf)).not.toContain(undefined);
  });
});

describe.skipIf(!plane)('the CRDs', () => {
  const actions = async () => (await install(cluster, systemClock)).map(({ action }) => action);
  let raced = [];
  beforeAll(async () => {
    raced = await Promise.all([actions(), actions()]);
  });

  test('are each created once by two installs that race, and a third changes nothing', async () => {
    expect(raced.flat().sort()).toEqual([...Array(7).fill('created'), ...Array(7).fill('unchanged')]);
    expect(await actions()).toEqual(Array(7).fill('unchanged'));
  });

  test('change only with their revision, or an install would leave the old ones in place', () => {
    expect([CRD_REVISION.value, digestOf(crds().map(({ spec }) => spec))]).toMatchInlineSnapshot(`
      [
        2,
        "jz95f8",
      ]
    `);
  });

  test("are served with Argo's short names, scopes and subresources", async () => {
    const { resources } = await read('/apis/argoproj.io/v1alpha1');
    expect(
      resources
        .map(({ name, shortNames = [], namespaced }) => [name, ...shortNames, namespaced].join(' '))
        .sort(),
    ).toEqual([
      'analysisruns ar true',
      'analysistemplates at true',
      'clusteranalysistemplates cat false',
      'experiments exp true',
      'rollouts ro true',
      'rollouts/scale true',
      'rollouts/status true',
    ]);
  });

  test('store valid objects whole', async () => {
    for (const object of example('kept-canary').slice(-2))
      expect((await cluster.create(named('whole', object))).spec).toEqual(object.spec);
  });

  test('keep a misspelt or unsupported field, so that it is refused and not silently dropped', async () => {
    const object = await cluster.create(
      named('slip', rollout('canary', { stepz: [], trafficRouting: { apisix: { route: {} } } })),
    );
    expect(problemsOf(object).map(({ path }) => path.at(-1))).toEqual(['stepz', 'apisix']);
  });

  test('refuse a value of the wrong type', async () => {
    await expect(
      cluster.create(named('typed', rollout('canary', { replicas: 'four' }))),
    ).rejects.toMatchObject({
      status: 422,
      message: expect.stringContaining('spec.replicas'),
    });
  });

  test('show a Rollout to kubectl and to an autoscaler', async () => {
    const ref = refOf(await cluster.create(named('shown', rollout('canary'))));
    const counts = { replicas: 6, updatedReplicas: 2, availableReplicas: 5, HPAReplicas: 4 };
    const status = { ...counts, selector: 'app=web', phase: 'Paused', message: 'CanaryPauseStep' };
    await cluster.patch(ref, { status }, { subresource: 'status' });
    const { columnDefinitions, rows } = await read(pathOf(ref), {
      accept: 'application/json;as=Table;g=meta.k8s.io;v=v1',
    });
    expect(columnDefinitions.map(({ name }, index) => [name, rows[0].cells[index]])).toEqual([
      ['Name', 'shown'],
      ['Desired', 4],
      ['Current', 6],
      ['Up-to-date', 2],
      ['Available', 5],
      ['Age', expect.any(String)],
      ['Status', 'Paused'],
      ['Message', 'CanaryPauseStep'],
    ]);
    expect(await read(`${pathOf(ref)}/scale`)).toMatchObject({
      spec: { replicas: 4 },
      status: { replicas: 4, selector: 'app=web' },
    });
  });

  test("the last release's are upgraded, and its Rollouts stay whole", async () => {
    const lines = readFileSync(new URL('../../stored/crds-1.jsonl', import.meta.url), 'utf8').trim();
    for (const old of lines.split('\n').map((line) => JSON.parse(line))) await cluster.patch(refOf(old), old);
    const before = await cluster.create(named('earlier', rollout('canary')));
    expect(await actions()).toEqual(['unchanged', 'unchanged', ...Array(5).fill('upgraded')]);
    for (const crd of crds()) expect(await cluster.get(refOf(crd))).toMatchObject(crd);
    expect(await cluster.get(refOf(before))).toEqual(before);
  });

  test('can each be upgraded by the next revision', async () => {
    const metadata = { annotations: { [CRD_REVISION.key]: String(CRD_REVISION.value - 1) } };
    for (const crd of crds()) await cluster.patch(refOf(crd), { metadata });
    expect(await actions()).toEqual(Array(7).fill('upgraded'));
  });

  test.each([
    ["a newer Sluice's is kept", '999', true, 'kept'],
    ["Argo's is kept", null, undefined, 'kept'],
    ["Argo's, applied over an older Sluice's, is kept", '0', undefined, 'kept'],
    ["Argo's, applied over this Sluice's, is kept", String(CRD_REVISION.value), undefined, 'kept'],
  ])('%s', async (_, revision, keepsUnknown, action) => {
    const crd = crds().at(-1);
    const openAPIV3Schema = { type: 'object', 'x-kubernetes-preserve-unknown-fields': keepsUnknown };
    const before = await cluster.patch(refOf(crd), {
      metadata: { annotations: { [CRD_REVISION.key]: revision } },
      spec: { versions: [{ ...crd.spec.versions[0], schema: { openAPIV3Schema } }] },
    });
    expect((await actions()).at(-1)).toBe(action);
    expect((await cluster.get(refOf(crd))).spec.versions).toEqual(
      (action === 'kept' ? before : crd).spec.versions,
    );
  });
});
