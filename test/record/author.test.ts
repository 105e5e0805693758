import { expect, test } from 'vitest';
import { SENT } from '../../lib/core/kube/keys.ts';
import { applyManifests } from '../../lib/operations/manifests/manifests.ts';
import { basicCanary, rollout, service, steps } from '../support/builders.ts';
import { USER } from '../support/shop.ts';
import { painted, Recorded } from './rig.ts';

const web = basicCanary({ steps: steps(25, 'pause') });
const yellow = painted(web, 'yellow');

const { template, selector } = rollout('canary').spec;
const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
const deployment = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'web' },
  spec: { replicas: 0, selector, template },
};
const borrowing = [
  service('web'),
  deployment,
  rollout('canary', { steps: steps(25, 'pause'), spec: { template: undefined, workloadRef } }),
];

test.each([
  ['its own template', web],
  ['a borrowed template', borrowing],
])('with %s, the author is whoever applied it, set its image or undid to it', async (_, manifests) => {
  const world = await Recorded.serving(manifests);
  expect(world.state.author).toBeUndefined();
  await world.applyAs('alice', painted(manifests, 'yellow'));
  expect(world.state).toMatchObject({ revision: 2, author: 'alice' });
  await world.sendAs('bob', 'image', { images: { web: 'shop/web:green' } });
  expect(world.state).toMatchObject({ revision: 3, author: 'bob' });
  await world.sendAs('carol', 'undo');
  expect(world.state).toMatchObject({ revision: 4, author: 'carol' });
});

test('whoever points workloadRef at a template is its author, but not of what kubectl then makes of it', async () => {
  const world = await Recorded.serving(web);
  await world.applyAs('alice', painted([deployment], 'yellow'));
  await world.applyAs('alice', [borrowing.at(-1)]);
  expect(world.state).toMatchObject({ revision: 2, author: 'alice' });
  const { spec } = painted([deployment], 'green')[0];
  await world.cluster.patch({ ...workloadRef, namespace: 'shop' }, { spec }, USER);
  await world.settle();
  expect([world.state.revision, world.state.author]).toEqual([3, undefined]);
});

test('nothing that another person does to a release takes it from its author', async () => {
  const world = await Recorded.serving(web);
  await world.applyAs('alice', yellow);
  await world.applyAs('bob', yellow, 'again');
  await world.applyAs('bob', painted(basicCanary({ steps: steps(50, 'pause') }), 'yellow'));
  await world.sendAs('bob', 'image', { images: { web: 'shop/web:yellow' } });
  await world.sendAs('bob', 'abort');
  await world.sendAs('bob', 'retry');
  expect(world.state).toMatchObject({ revision: 2, author: 'alice' });
  await world.forge({ author: 'bob' });
  expect(world.state.author).toBe('alice');
  await world.forge(null);
  expect(world.state.author).toBe('alice');
});

test('the author is known though the invocation that applied died before any step', async () => {
  const world = await Recorded.serving(web);
  const context = { cluster: world.cluster, log: { info() {} } };
  const send = (sender, items) =>
    applyManifests(context, 'shop', Buffer.from(JSON.stringify(items.at(-1))), {
      edit: { verb: 'apply', key: sender, sender },
    });
  await send('alice', yellow);
  await send('bob', painted(basicCanary({ steps: steps(50, 'pause') }), 'yellow'));
  await world.step();
  expect(world.state).toMatchObject({ revision: 2, author: 'alice' });
});

test('a template from kubectl has no author, even one that somebody sent before', async () => {
  const world = await Recorded.serving(web);
  await world.applyAs('alice', yellow);
  for (const colour of ['green', 'yellow']) {
    await world.cluster.patch(world.ref, { spec: painted(web, colour).at(-1).spec }, USER);
    await world.settle();
    expect(world.state.author).toBeUndefined();
  }
  expect(world.state.revision).toBe(4);
});

test('a manifest cannot name its own sender, and a Deployment that lends nothing is not marked', async () => {
  const world = await Recorded.serving(web);
  await world.applyAs('alice', yellow);
  const annotations = { [SENT]: world.rollout.metadata.annotations[SENT].replaceAll('alice', 'bob') };
  await world.applyAs('alice', painted(basicCanary({ steps: steps(25, 'pause'), annotations }), 'yellow'));
  expect(world.rollout.metadata.annotations[SENT]).not.toContain('bob');
  await world.applyAs('alice', [deployment]);
  expect(world.object('Deployment').metadata.annotations?.[SENT]).toBeUndefined();
});
