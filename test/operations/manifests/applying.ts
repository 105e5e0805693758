import { expect } from 'vitest';
import { stringify } from 'yaml';
import { KINDS } from '../../../lib/core/kube/kube.ts';
import { applyManifests } from '../../../lib/operations/manifests/manifests.ts';
import { blueGreen, rollout, service } from '../../support/builders.ts';

export const yamlOf = (objects) => Buffer.from(objects.map((object) => stringify(object)).join('---\n'));

/** One namespace of a cluster, as someone who sends manifests sees it. */
export function senderOf(cluster, namespace, instanceId?: string) {
  const context = { cluster, instanceId, log: { info() {} } };
  const ref = (kind, name = 'web') => ({ ...KINDS[kind], namespace, name });
  return {
    cluster,
    namespace,
    ref,
    get: (kind, name) => cluster.get(ref(kind, name)),
    send: (objects, options) => applyManifests(context, namespace, yamlOf(objects), options),
    stored: async () => [
      ...(await cluster.list({ ...KINDS.service, namespace })),
      ...(await cluster.list({ ...KINDS.rollout, namespace })),
    ],
  };
}

const actionsOf = ({ applied }) => applied.map(({ kind, name, action }) => `${action} ${kind}/${name}`);
const imageOf = ({ spec }) => spec.template.spec.containers[0].image;
const from = (sequence, name = 's3://manifests/web.yaml') => ({ source: { name, sequence } });
const inside = (namespace, object) => ({ ...object, metadata: { ...object.metadata, namespace } });

/** What holds on the embedded cluster and on kube-apiserver alike. */
export function applyPromises(promise) {
  promise(
    'objects are applied after those that they name, and again change nothing',
    async ({ send, stored, namespace }) => {
      const first = await send(blueGreen().toReversed());
      expect(actionsOf(first)).toEqual([
        'created Service/web-preview',
        'created Service/web-active',
        'created Rollout/web',
      ]);
      expect(first).toMatchObject({ subjects: [{ kind: 'Rollout', namespace, name: 'web' }], warnings: [] });
      const before = await stored();
      expect((await send(blueGreen())).applied.map(({ action }) => action)).toEqual(
        Array(3).fill('unchanged'),
      );
      expect(await stored()).toEqual(before);
      expect(actionsOf(await send(blueGreen({ colour: 'yellow' }))).at(-1)).toBe('configured Rollout/web');
    },
  );

  promise('a dry run says what would happen, and stores nothing', async ({ send, stored }) => {
    const { applied, subjects } = await send(blueGreen(), { dryRun: true });
    expect([applied.length, subjects, await stored()]).toEqual([3, [], []]);
  });

  const external = { ...service('open'), spec: { ...service('open').spec, externalIPs: ['192.0.2.1'] } };
  const badPods = rollout('canary');
  badPods.spec.template.metadata.annotations = { 'not a key': 'x' };
  for (const [what, bad, field] of [
    ['an invalid Rollout', rollout('canary', { stepz: [] }), 'spec.strategy.canary.stepz'],
    [
      'a kind that grants rights',
      { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', metadata: { name: 'x' } },
      'kind',
    ],
    ['a kind with no namespace', { apiVersion: 'v1', kind: 'Namespace' }, 'kind'],
    ['another namespace', inside('elsewhere', service('far')), 'metadata.namespace'],
    ['external addresses', external, 'spec.externalIPs'],
    ['another object of the same name', { ...service('web'), spec: {} }, 'metadata.name'],
    ['a generated name', { ...service(''), metadata: { generateName: 'web-' } }, 'metadata.name'],
    ['a name that only the server refuses', service('1st'), 'metadata.name'],
    ['a pod template that only the server refuses', badPods, expect.stringMatching(/^spec\.template/)],
  ]) {
    promise(`${what} in the last document keeps the first from being applied`, async ({ send, stored }) => {
      const problems = [{ document: 2, field, remedy: expect.any(String) }];
      await expect(send([service('web'), bad])).rejects.toMatchObject({ status: 422, problems });
      expect(await stored()).toEqual([]);
    });
  }

  promise('a manifest without replicas keeps the present size', async ({ send, get, cluster, ref }) => {
    const unsized = [rollout('canary', { spec: { replicas: undefined } })];
    await send([rollout('canary')]);
    await send(unsized);
    expect((await get('rollout')).spec.replicas).toBe(4);
    await cluster.patch(
      ref('rollout'),
      { spec: { replicas: 9 } },
      { subresource: 'scale', fieldManager: 'hpa' },
    );
    await send(unsized);
    expect((await get('rollout')).spec.replicas).toBe(9);
  });

  promise(
    'a new strategy replaces the one that kubectl wrote, and a pause outlives it',
    async ({ send, get, cluster, namespace }) => {
      const paused = blueGreen({ spec: { paused: true }, annotations: { 'sluice/state': 'kept' } }).at(-1);
      await cluster.create(inside(namespace, paused), { fieldManager: 'kubectl' });
      await send([rollout('canary')]);
      const { spec, metadata } = await get('rollout');
      expect(spec).toEqual({ ...rollout('canary').spec, paused: true });
      expect(metadata.annotations).toEqual({ 'sluice/state': 'kept' });
    },
  );

  promise(
    'an old export turns back neither the state nor a selector',
    async ({ send, get, stored, cluster, ref }) => {
      const pin = (hash) =>
        Promise.all([
          cluster.patch(ref('rollout'), { metadata: { annotations: { 'sluice/state': hash } } }),
          cluster.patch(ref('service', 'web-active'), {
            metadata: {
              annotations: { 'argo-rollouts.argoproj.io/managed-by-rollouts': 'web', 'sluice/epoch': hash },
            },
            spec: { selector: { 'rollouts-pod-template-hash': hash } },
          }),
        ]);
      await send(blueGreen());
      await pin('1');
      const exported = await stored();
      await pin('2');
      expect((await send(exported)).applied.map(({ action }) => action)).toEqual(Array(3).fill('unchanged'));
      expect((await get('service', 'web-active')).spec.selector['rollouts-pod-template-hash']).toBe('2');
      expect((await get('rollout')).metadata.annotations['sluice/state']).toBe('2');
    },
  );

  promise('a late version of a stored file is refused whole', async ({ send, get, stored }) => {
    await send([rollout('canary', { colour: 'yellow' })], from('0100'));
    await expect(send([service('web'), rollout('canary')], from('ff'))).rejects.toMatchObject({
      status: 409,
      problems: [
        {
          document: 2,
          message: expect.stringContaining('later than this version of "s3://manifests/web.yaml"'),
        },
      ],
    });
    expect((await stored()).map(imageOf)).toEqual(['shop/web:yellow']);

    // A change by hand does not make Sluice forget which version it has seen.
    await send([rollout('canary', { colour: 'blue' })]);
    await expect(send([rollout('canary')], from('ff'))).rejects.toMatchObject({ status: 409 });
    // Nor does the same event, delivered again, undo that change.
    await send([rollout('canary', { colour: 'yellow' })], from('0100'));
    expect(imageOf(await get('rollout'))).toBe('shop/web:blue');
    for (const [colour, source] of [
      ['later', from('0101')],
      ['other', from('01', 's3://manifests/other.yaml')],
    ]) {
      await send([rollout('canary', { colour })], source);
      expect(imageOf(await get('rollout'))).toBe(`shop/web:${colour}`);
    }
  });

  for (const exists of [false, true]) {
    promise(
      `a version overtaken after its dry run does not ${exists ? 'update' : 'create'}`,
      async ({ send, get, cluster, namespace }) => {
        if (exists) await send([rollout('canary')], from('1'));
        const overtaken = before(cluster, () => send([rollout('canary', { colour: 'new' })], from('3')));
        await expect(
          senderOf(overtaken, namespace).send([rollout('canary', { colour: 'old' })], from('2')),
        ).rejects.toMatchObject({ status: 409 });
        expect(imageOf(await get('rollout'))).toBe('shop/web:new');
      },
    );
  }

  promise(
    'a switch that lands after the dry run is not undone',
    async ({ send, get, cluster, ref, namespace }) => {
      await send(blueGreen());
      const switched = before(cluster, () =>
        cluster.patch(ref('service', 'web-active'), {
          metadata: { annotations: { 'argo-rollouts.argoproj.io/managed-by-rollouts': 'web' } },
          spec: { selector: { 'rollouts-pod-template-hash': 'new' } },
        }),
      );
      const changed = blueGreen();
      changed[0].spec.ports[0].port = 8080;
      await senderOf(switched, namespace).send(changed);
      expect((await get('service', 'web-active')).spec.selector).toEqual({
        app: 'web',
        'rollouts-pod-template-hash': 'new',
      });
    },
  );

  promise(
    "a Rollout that is another controller's is applied with a warning",
    async ({ cluster, namespace }) => {
      const { warnings } = await senderOf(cluster, namespace, 'sluice').send([rollout('canary')]);
      expect(warnings).toMatchObject([{ object: 'Rollout/web', remedy: 'set it to "sluice"' }]);
    },
  );
}

/** The cluster, on which something happens just before the first apply that is not a dry run. */
function before(cluster, event) {
  let pending = event;
  const apply = async (body, options) => {
    if (!options.dryRun && pending) {
      pending = undefined;
      await event();
    }
    return cluster.apply(body, options);
  };
  return new Proxy(cluster, {
    get: (target, name) => (name === 'apply' ? apply : (target[name]?.bind?.(target) ?? target[name])),
  });
}
