import { describe, expect, test } from 'vitest';
import { pathOf } from '../../lib/cluster/paths.ts';
import {
  CONFIG_COPIES,
  HASH_LABEL,
  STATE,
  TRACK_CONFIG,
  UNTRACKED_CONFIG,
} from '../../lib/core/kube/keys.ts';
import { refOf } from '../../lib/core/kube/kube.ts';
import { basicCanary, blueGreen, istioHosts, steps } from '../support/builders.ts';
import { ConfigWorld, secret, settings, tracking } from '../support/config-world.ts';
import { USER } from '../support/shop.ts';

const PAUSING = { replicas: 2, steps: steps(50, 'pause') };
const DB = { secretRef: { name: 'db' } };
const SWEEP = { drive: 'sweep' } as const;

const stored = (world) => world.embedded.get(world.ref);

async function finished(world, colour: string) {
  await world.until(() => world.status.phase === 'Healthy' && world.status.stableRS === world.hash(colour));
  await world.advance(120);
  expect(world.traffic()).toEqual({ [colour]: 100 });
}

describe('a change of values', () => {
  test.each([
    ['a routed canary', istioHosts(PAUSING)],
    ['a canary with no router', basicCanary(PAUSING)],
    ['blue-green', blueGreen({ replicas: 2, autoPromotionEnabled: false })],
  ])('is found by the sweep alone, waits at the gates, and is rolled back: %s', async (_, manifests) => {
    const world = await ConfigWorld.given(tracking(manifests), SWEEP);
    await world.configure('yellow');
    await world.untilPhase('Paused');
    await world.promote();
    await finished(world, 'yellow');
    expect(world.sizes).toEqual({ red: 0, yellow: 2 });

    await world.command('rollback');
    await world.advance(300);
    expect([world.traffic(), world.status.abort]).toEqual([{ red: 100 }, true]);
    expect(world.object('ConfigMap', 'settings').data).toEqual({ colour: 'yellow' });
  });

  test("reaches none of stable's new pods", async () => {
    const world = await ConfigWorld.given(tracking(istioHosts(PAUSING)));
    await world.configure('yellow');
    await world.untilPhase('Paused');
    await world.scale(6);
    await world.advance(60);
    expect([world.pods('red').length, world.pods('yellow').length]).toEqual([6, 3]);
  });

  test('back to earlier ones leads to the revision that had them', async () => {
    const world = await ConfigWorld.given(tracking(blueGreen()));
    const red = world.hash('red');
    for (const colour of ['yellow', 'blue', 'red']) {
      await world.configure(colour);
      await finished(world, colour);
    }
    expect([world.status.stableRS, world.replicaSets.length]).toEqual([red, 3]);
  });

  test("in a workloadRef's template is a release too", async () => {
    const [config, active, preview, rollout] = tracking(blueGreen());
    const { template, selector, ...spec } = rollout.spec;
    template.spec.containers[0].image = 'shop/web:red';
    const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    const { name, ...kind } = workloadRef;
    const deployment = { ...kind, metadata: { name }, spec: { replicas: 0, selector, template } };
    const manifests = [config, active, preview, deployment, { ...rollout, spec: { ...spec, workloadRef } }];
    const world = await ConfigWorld.given(manifests, SWEEP);
    await world.configure('yellow');
    await world.advance(400);
    const [{ name: copy }] = world.pods('red').map(({ spec }) => spec.containers[0].envFrom[0].configMapRef);
    expect(world.object('ConfigMap', copy).data).toEqual({ colour: 'yellow' });
    expect(world.object('Deployment').spec.template.spec.containers[0].envFrom).toEqual(
      template.spec.containers[0].envFrom,
    );
  });
});

test.each([
  [
    'a new label',
    (world) => world.apply({ ...secret('one'), metadata: { name: 'db', labels: { chart: '2' } } }),
  ],
  [
    'a Secret that is made again',
    (world) => world.remove('Secret', 'db').then(() => world.apply(secret('one'))),
  ],
  ['a change to one that the pods do not use', (world) => world.apply(secret('two', 'other'))],
  ['a change to one that is left untracked', (world) => world.apply(secret('two', 'tls'))],
])('%s is no release, and costs no step', async (_, change) => {
  const manifests = blueGreen({ annotations: { [UNTRACKED_CONFIG]: 'Secret/tls' } });
  const envFrom = [DB, { secretRef: { name: 'tls' } }];
  const steps = [];
  const world = await ConfigWorld.given(
    [secret('one'), secret('one', 'tls'), ...tracking(manifests, ...envFrom)],
    SWEEP,
  );
  await world.advance(120);
  const { writes } = world;
  world.embedded.intercept = ({ path }) => void (/\/pods\?/.test(path) && steps.push(path));
  await change(world);
  await world.advance(180);
  expect(steps).toEqual([]);
  await world.step();
  expect([world.writes, world.copies]).toEqual([writes, ['web-red-db', 'web-red-settings']]);
});

test('a Rollout that does not ask for it reads no ConfigMap or Secret', async () => {
  const world = new ConfigWorld(SWEEP);
  const paths = [];
  await world.apply(secret('one'), tracking(blueGreen({ annotations: { [TRACK_CONFIG]: 'false' } }), DB));
  await world.configure('yellow');
  world.embedded.intercept = ({ path }) => void paths.push(path);
  await world.advance(300);
  expect([world.status.phase, world.sizes]).toEqual(['Healthy', { plain: 4 }]);
  expect(paths.filter((path) => /configmaps|secrets/.test(path))).toEqual([]);
  expect(JSON.parse(world.rollout.metadata.annotations[STATE])).toMatchObject({ v: 1 });
});

test('every kind of reference names an immutable copy that the ReplicaSet owns', async () => {
  const names = [];
  const named = (kind: string) => {
    names.push([kind, `source-${names.length}`]);
    return names.at(-1)[1];
  };
  const container = (name: string) => ({
    name,
    image: 'shop/web:red',
    env: [
      { name: 'A', valueFrom: { configMapKeyRef: { name: named('ConfigMap'), key: 'colour' } } },
      { name: 'B', valueFrom: { secretKeyRef: { name: named('Secret'), key: 'password' } } },
    ],
    envFrom: [{ configMapRef: { name: named('ConfigMap') } }, { secretRef: { name: named('Secret') } }],
  });
  const sources = [{ configMap: { name: named('ConfigMap') } }, { secret: { name: named('Secret') } }];
  const manifests = blueGreen({ annotations: { [TRACK_CONFIG]: 'true' } });
  manifests.at(-1).spec.template.spec = {
    initContainers: [container('init')],
    containers: [container('web')],
    volumes: [
      { name: 'a', configMap: { name: named('ConfigMap') } },
      { name: 'b', secret: { secretName: named('Secret') } },
      { name: 'c', projected: { sources } },
    ],
  };
  const objects = names.map(([kind, name]) => ({
    ...(kind === 'Secret'
      ? { ...secret(name), type: 'example.com/key' }
      : { ...settings(name), binaryData: { a: 'AA==' } }),
    metadata: { name, labels: { 'app.kubernetes.io/instance': 'web' } },
  }));
  const world = await ConfigWorld.given([...objects, ...manifests]);

  const { metadata: owner } = world.replicaSet('red');
  const used = JSON.stringify(world.pods('red')[0].spec).match(/[\w-]*source-\d+/g);
  expect(used.sort()).toEqual(names.map(([, name]) => `${owner.name}-${name}`).sort());
  for (const { kind, metadata, data, binaryData } of objects) {
    const copy = world.object(kind, `${owner.name}-${metadata.name}`);
    expect([copy.data, copy.binaryData, copy.immutable]).toEqual([data, binaryData, true]);
    expect([copy.metadata.ownerReferences[0].uid, copy.metadata.labels]).toEqual([
      owner.uid,
      { 'sluice/config-copy': 'true' },
    ]);
    expect(copy.type).not.toBe('example.com/key');
  }
});

test('an optional source that appears or goes is a release, and reaches no earlier revision', async () => {
  const world = await ConfigWorld.given(
    tracking(blueGreen(), { secretRef: { name: 'db', optional: true } }),
    SWEEP,
  );
  const without = world.status.stableRS;
  const seenBy = (hash: string) => {
    const { spec } = world.replicaSets.find(({ metadata }) => metadata.labels[HASH_LABEL] === hash);
    return world.object('Secret', spec.template.spec.containers[0].envFrom[1].secretRef.name)?.data;
  };
  await world.apply(secret('one'));
  await world.advance(400);
  expect([seenBy(without), seenBy(world.status.stableRS)]).toEqual([undefined, secret('one').data]);
  await world.remove('Secret', 'db');
  await world.advance(400);
  expect(world.status.stableRS).toBe(without);
});

test('two sources with the longest names have a copy each', async () => {
  const [a, b] = ['a', 'b'].map((last) => `${'x.'.repeat(126)}${last}`);
  const envFrom = [a, b].map((name) => ({ secretRef: { name } }));
  const world = await ConfigWorld.given([
    secret('one', a),
    secret('two', b),
    ...tracking(blueGreen(), ...envFrom),
  ]);
  const used = world
    .pods('red')[0]
    .spec.containers[0].envFrom.slice(1)
    .map(({ secretRef }) => secretRef.name);
  expect(used.map((name) => atob(world.object('Secret', name).data.password))).toEqual(['one', 'two']);
  for (const name of used) expect(name).toMatch(/^(?!.*(\.-|-\.))[a-z0-9.-]{1,253}$/);
});

test('copies go with their revision, and with the Rollout', async () => {
  const world = await ConfigWorld.given(tracking(blueGreen({ spec: { revisionHistoryLimit: 1 } })));
  for (const colour of ['yellow', 'blue']) {
    await world.configure(colour);
    await finished(world, colour);
  }
  expect(world.copies).toEqual(['web-blue-settings', 'web-yellow-settings']);
  world.tolerate.gaps = true;
  await world.remove('Rollout', 'web');
  await world.advance(120);
  expect([world.copies, world.all('ConfigMap').length]).toEqual([[], 1]);
});

describe('on a live Rollout', () => {
  const turn = (world, value: string) =>
    world.edit(({ metadata }) => Object.assign(metadata.annotations, { [TRACK_CONFIG]: value }));

  test('turning it on or off is a release through the gates', async () => {
    const off = { ...PAUSING, annotations: { [TRACK_CONFIG]: 'false' } };
    const world = await ConfigWorld.given(tracking(istioHosts(off)));
    for (const [value, from, to] of [
      ['true', 'plain', 'red'],
      ['false', 'red', 'plain'],
    ]) {
      await turn(world, value);
      await world.untilPhase('Paused');
      expect(world.traffic()).toEqual({ [from]: 50, [to]: 50 });
      await world.promote();
      await finished(world, to);
    }
    await world.configure('yellow');
    await world.command('rollback');
    await world.advance(120);
    expect(world.traffic()).toEqual({ red: 100 });
  });

  test('a lost state starts no release, and lifts no abort', async () => {
    const world = await ConfigWorld.given(tracking(istioHosts(PAUSING)), SWEEP);
    await world.configure('yellow');
    await world.untilPhase('Paused');
    await world.abort();
    await world.apply({ ...settings('yellow'), metadata: { name: 'settings', labels: { chart: '2' } } });
    await world.cluster.patch(world.ref, { metadata: { annotations: { [STATE]: null } } }, USER);
    await world.advance(300);
    expect([world.traffic(), world.status.abort, world.replicaSets.length]).toEqual([{ red: 100 }, true, 2]);
  });
});

test('a source that many Rollouts track costs a sweep one read', async () => {
  const [config, , , rollout] = tracking(blueGreen({ replicas: 0 }));
  const world = await ConfigWorld.given(tracking(blueGreen({ replicas: 1 })), SWEEP);
  const { template } = rollout.spec;
  const labels = { app: 'worker' };
  const spec = { replicas: 0, selector: { matchLabels: labels }, strategy: { canary: {} } };
  world.embedded.put({
    ...rollout,
    metadata: { ...rollout.metadata, name: 'worker', namespace: 'shop' },
    spec: { ...spec, template: { ...template, metadata: { labels } } },
  });
  await world.advance(180);
  const paths = [];
  world.embedded.intercept = ({ path }) => void (path.includes('configmaps') && paths.push(path));
  await world.advance(60);
  expect([world.copies.length, paths]).toEqual([2, [expect.stringContaining(config.metadata.name)]]);
});

test('a Rollout that is made again over its orphans starts no release', async () => {
  const manifests = tracking(blueGreen());
  const world = await ConfigWorld.given(manifests, SWEEP);
  await world.apply({ ...settings('red'), metadata: { name: 'settings', labels: { chart: '2' } } });
  await world.cluster.send({
    method: 'DELETE',
    path: pathOf(world.ref),
    headers: { 'user-agent': 'kubectl' },
    body: JSON.stringify({ propagationPolicy: 'Orphan' }),
  });
  await world.advance(65);
  const rollout = manifests.at(-1);
  await world.cluster.create({ ...rollout, metadata: { ...rollout.metadata, namespace: 'shop' } }, USER);
  await world.advance(200);
  expect([world.status.phase, world.replicaSets.length, world.created]).toEqual(['Healthy', 1, []]);
});

test('the Event of a release names the sources that changed', async () => {
  const world = await ConfigWorld.given([secret('one'), ...tracking(blueGreen({ replicas: 1 }), DB)]);
  await world.apply(secret('two'));
  const updates = world.all('Event').filter(({ reason }) => reason === 'RolloutUpdated');
  expect(updates.at(-1).message).toBe('Rollout updated to revision 2, with other values in Secret/db');
});

describe('undo', () => {
  async function released() {
    const manifests = tracking(blueGreen(), DB);
    manifests.at(-1).spec.template.spec.containers[0].image = 'shop/web:green';
    const world = await ConfigWorld.given([secret('one'), ...manifests]);
    const { template } = stored(world).spec;
    await world.release('blue');
    await finished(world, 'blue');
    return { world, template };
  }

  test("gives the spec the user's own template back", async () => {
    const { world, template } = await released();
    await world.command('undo');
    await finished(world, 'green');
    const [container] = template.spec.containers;
    expect(stored(world).spec.template).toMatchObject({ spec: { containers: [container] } });
    expect(JSON.stringify(stored(world).spec)).not.toContain('sluice/');
    expect(world.replicaSets.length).toBe(2);
  });

  test("by the kubectl plugin, which copies a ReplicaSet's template, still tracks the sources", async () => {
    const { world } = await released();
    const { metadata, spec } = structuredClone(world.replicaSet('green').spec.template);
    delete metadata.labels[HASH_LABEL];
    await world.cluster.patch(
      world.ref,
      [{ op: 'replace', path: '/spec/template', value: { metadata, spec } }],
      USER,
    );
    await finished(world, 'green');
    expect([world.replicaSets.length, CONFIG_COPIES in metadata.annotations]).toEqual([2, true]);

    const secretOfPods = () => world.pods('green')[0].spec.containers[0].envFrom[1].secretRef.name;
    await world.apply(secret('two'));
    await world.advance(300);
    expect(world.object('Secret', secretOfPods()).data).toEqual(secret('two').data);
    await world.cluster.patch(world.ref, { metadata: { annotations: { [TRACK_CONFIG]: null } } }, USER);
    await world.advance(300);
    expect(secretOfPods()).toBe('db');
    // An older Sluice would take the names of copies in the spec at their word.
    expect(JSON.parse(stored(world).metadata.annotations[STATE]).v).toBe(2);
  });
});

describe('a copy that somebody deletes', () => {
  const deleteCopy = (world, colour: string) =>
    world.embedded.remove(refOf(world.object('ConfigMap', `web-${world.hash(colour)}-settings`)));

  test('is made again while its source has its values', async () => {
    const world = await ConfigWorld.given(tracking(blueGreen()));
    deleteCopy(world, 'red');
    await world.settle();
    expect([world.copies, world.replicaSets.length]).toEqual([['web-red-settings'], 1]);
  });

  test('is never made from other values, and is told of', async () => {
    const world = await ConfigWorld.given(tracking(istioHosts(PAUSING)));
    await world.configure('yellow');
    await world.untilPhase('Paused');
    deleteCopy(world, 'red');
    await world.settle();
    expect(world.copies).toEqual(['web-yellow-settings']);
    expect(world.inColours((await world.view()).cautions.join())).toContain(
      'New pods of revision 1 will lack ConfigMap "shop/web-red-settings"',
    );
  });
});
