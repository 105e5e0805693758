import { describe, expect, test, vi } from 'vitest';
import { HASH_LABEL, KEEP_PIN } from '../../../lib/core/kube/keys.ts';
import { refOf } from '../../../lib/core/kube/kube.ts';
import { handBackOf } from '../../../lib/core/kube/ownership.ts';
import { borrowing, deployment, sizeOfDeployment } from '../../dropin/deployment.ts';
import { basicCanary, blueGreen, rollout, steps } from '../../support/builders.ts';
import { waitFor } from '../../support/processes.ts';
import { cli } from '../../support/real-sluice.ts';
import { stageForFile } from '../../support/real-stage.ts';
import { routerFixture } from '../../support/router-fixtures.ts';
import { findTools, TOOLS } from '../../support/tools.ts';
import { Chart } from './chart.ts';

vi.setConfig({ maxConcurrency: 6, testTimeout: 400_000 });

const POLICIES = 'admissionregistration.k8s.io/v1beta1';
const tools = await findTools(TOOLS.helm);
const apiServerFlags = ['--feature-gates=MutatingAdmissionPolicy=true', `--runtime-config=${POLICIES}=true`];
const stage = tools && (await stageForFile({ crds: true, apiServerFlags }));

// Only the namespaces that ask for it get the policy. The others stand for a cluster that has none.
await stage?.plane.cluster.patch(
  { apiVersion: POLICIES, kind: 'MutatingAdmissionPolicyBinding', name: 'sluice-keep-pin' },
  { spec: { matchResources: { namespaceSelector: { matchLabels: { policy: 'on' } } } } },
);

const QUICK = { replicas: 2, scaleDownDelaySeconds: 1, abortScaleDownDelaySeconds: 1 };
const previewing = (options = {}) => blueGreen({ ...QUICK, autoPromotionEnabled: false, ...options });

function routed(router, options = {}) {
  const { canary, objects } = routerFixture(router);
  return [...objects, rollout('canary', { ...QUICK, ...canary, steps: steps(50, 'pause'), ...options })];
}

async function installed(manifests, { policy = false, flags = [] } = {}) {
  const world = await stage.world();
  const namespace = { apiVersion: 'v1', kind: 'Namespace', name: world.namespace };
  if (policy) await world.cluster.patch(namespace, { metadata: { labels: { policy: 'on' } } });
  const chart = new Chart(tools.helm, stage.plane, world, manifests);
  await chart.deploy('install', 'red', ...flags);
  await rests(world, 'Healthy', 'red');
  world.begin();
  return { world, chart };
}

const OWNED = [
  'Rollout',
  'Service',
  'Ingress',
  'DestinationRule',
  'VirtualService',
  'HTTPRoute',
  'Route',
  'TraefikService',
];

/** Until the revision is the candidate, in this phase, and every field is handed back. */
async function rests(world, phase: string, colour: string) {
  await world.until(
    () =>
      world.hash(colour) &&
      world.status.currentPodHash === world.hash(colour) &&
      world.status.phase === phase &&
      OWNED.flatMap((kind) => world.all(kind)).every((object) => !handBackOf(object)),
  );
}

const revertsIn = (world) => world.rollout.metadata.annotations['sluice/state'].includes('reverts');

function weightedAlb() {
  const manifests = routed('alb');
  const { metadata, spec } = manifests.find(({ kind }) => kind === 'Ingress');
  const action = spec.rules[0].http.paths.find(({ backend }) => backend.service.port.name).backend.service
    .name;
  const targetGroups = [{ serviceName: 'web-stable', servicePort: '80', weight: 100 }];
  // In place of the fixture's pod targets, each of which would be waited for by the clock.
  metadata.annotations = {
    [`alb.ingress.kubernetes.io/actions.${action}`]: JSON.stringify(
      { type: 'forward', forwardConfig: { targetGroups } },
      null,
      1,
    ),
  };
  return manifests;
}

describe.runIf(stage).concurrent('Helm 4 on a real control plane', () => {
  test.each([
    ['blue-green', previewing, 0],
    ['no router', () => basicCanary({ replicas: 2, stableService: 'web', steps: steps(50, 'pause') }), 0],
    ...['istio-subsets', 'gateway-http', 'openshift'].map((name) => [name, () => routed(name), 50]),
    ['an ALB whose action is in the chart', weightedAlb, 50],
  ])('upgrades at rest and in mid-release, rolls back and uninstalls: %s', async (_, manifestsOf, share) => {
    const { world, chart } = await installed(manifestsOf());
    for (const colour of ['yellow', 'green']) {
      await chart.deploy('upgrade', colour);
      await rests(world, 'Paused', colour);
      expect(world.traffic()).toEqual(share ? { red: 100 - share, [colour]: share } : { red: 100 });
      expect(revertsIn(world)).toBe(false);
    }
    await chart.helm('rollback', 'web', '1');
    await rests(world, 'Healthy', 'red');
    expect([world.traffic(), revertsIn(world)]).toEqual([{ red: 100 }, false]);
    await chart.helm('uninstall', 'web');
    world.tolerate.gaps = true;
    await world.until(() => !world.rollout && world.all('ReplicaSet').length === 0);
  });

  test('upgrades in a row are no fight, with a new image or the same, and leave nothing to write', async () => {
    const { world, chart } = await installed(routed('istio'));
    for (const colour of ['yellow', 'white']) await chart.deploy('upgrade', colour);
    for (let round = 0; round < 4; round++) {
      await world.until(() => world.traffic().white === 50 && !handBackOf(world.object('VirtualService')));
      await chart.deploy('upgrade', 'white');
      await world.settle();
    }
    await world.until(() => world.traffic().white === 50);
    expect(revertsIn(world)).toBe(false);
    await world.promote();
    await world.until(() => world.status.phase === 'Healthy' && world.all('Pod').length === 2);
    await waitFor('a step that writes nothing', async () => {
      const { writes } = world;
      await world.advance(2);
      await world.step();
      return world.writes === writes;
    });
    expect(world.traffic()).toEqual({ white: 100 });
  });

  test.each([
    ['blue-green', () => blueGreen(QUICK)],
    ['a canary with a router', () => routed('traefik-2', { steps: steps(50) })],
  ])(
    'a hotfix follows undo, and helm rollback follows set image, restart and pause: %s',
    async (_, manifestsOf) => {
      const manifests = manifestsOf();
      manifests.at(-1).spec.template.metadata.annotations = { first: 'only' };
      const { world, chart } = await installed(manifests, { flags: ['--wait', '--timeout=120s'] });
      delete chart.find('Rollout').spec.template.metadata.annotations;
      await chart.deploy('upgrade', 'yellow');
      await rests(world, 'Healthy', 'yellow');
      await world.command('undo');
      await rests(world, 'Healthy', 'red');
      await chart.deploy('upgrade', 'green');
      await rests(world, 'Healthy', 'green');
      expect(world.rollout.spec.template.metadata).toEqual({ labels: { app: 'web' } });

      await cli([
        'set',
        'image',
        'web',
        'web=shop/web:blue',
        '--kubeconfig',
        stage.kubeconfig,
        '-n',
        world.namespace,
      ]);
      await rests(world, 'Healthy', 'blue');
      await world.command('restart');
      await world.until(() => world.status.restartedAt);
      await world.command('pause');
      await chart.helm('rollback', 'web', '2');
      await world.settle();
      expect(world.rollout.spec).toMatchObject({ paused: true, restartAt: expect.any(String) });
      await world.command('resume');
      await rests(world, 'Healthy', 'yellow');
      expect(world.traffic()).toEqual({ yellow: 100 });
    },
  );

  test("through a release, Helm's fields never change owner, and no stale or late write of them lands", async () => {
    const { world, chart } = await installed(routed('istio'));
    const applies = [];
    world.onWrite = ({ request }) => request.path.includes('fieldManager=helm') && applies.push(request);
    const held = () => [...world.all('Service'), ...world.all('VirtualService')];
    const ports = world.object('Service', 'web-stable').spec.ports;
    await world.advance(2);
    world.always(() => expect(held().flatMap((object) => handBackOf(object) ?? [])).toEqual([]));
    await chart.deploy('upgrade', 'yellow');
    await rests(world, 'Paused', 'yellow');
    await world.promote();
    await world.until(() => world.status.phase === 'Healthy' && world.behind('web-stable') === 'yellow/2');
    expect(world.object('Service', 'web-stable').spec.ports).toEqual(ports);

    const resent = async () => {
      const replies = await Promise.all(applies.map((request) => world.cluster.send(request)));
      return [...new Set(replies.map(({ status }) => status))];
    };
    expect(await resent()).toEqual([409]);
    world.tolerate.gaps = true;
    await chart.helm('uninstall', 'web');
    expect(await resent()).toEqual([409]);
  });

  test('a new port, and a label that the pods have, reach a pinned Service', async () => {
    const manifests = previewing();
    manifests.at(-1).spec.template.metadata.labels.tier = 'front';
    const { world, chart } = await installed(manifests, { policy: true });
    const { spec } = chart.find('Service', 'web-active');
    spec.ports.push({ name: 'admin', port: 81 });
    spec.selector.tier = 'front';
    await chart.deploy('upgrade', 'yellow');
    await rests(world, 'Paused', 'yellow');
    const live = world.object('Service', 'web-active').spec;
    expect([live.ports.length, live.selector]).toEqual([
      2,
      { ...spec.selector, [HASH_LABEL]: world.hash('red') },
    ]);
  });

  test('with the admission policy, an upgrade during a preview changes no selector', async () => {
    const { world, chart } = await installed(previewing(), { policy: true });
    world.always(() => {
      if (world.rollout?.metadata.deletionTimestamp === undefined && world.rollout)
        expect(world.behind('web-active')).toBe('red/2');
    });
    for (const colour of ['yellow', 'green']) {
      await chart.deploy('upgrade', colour);
      await rests(world, 'Paused', colour);
    }
    // It does not keep Sluice from letting go.
    world.tolerate.gaps = true;
    await world.cluster.delete(world.ref);
    await world.until(() => !world.rollout);
    const { metadata, spec } = world.object('Service', 'web-active');
    expect([spec.selector, metadata.annotations[KEEP_PIN]]).toEqual([{ app: 'web' }, undefined]);
  });

  test('the admission policy lets a person or another controller take the hash out', async () => {
    const { world } = await installed(previewing(), { policy: true });
    const service = world.object('Service', 'web-active');
    const unpinning = { spec: { selector: { [HASH_LABEL]: null } } };
    const { spec } = await world.cluster.patch(refOf(service), unpinning, { fieldManager: 'kubectl-edit' });
    expect([service.metadata.annotations[KEEP_PIN], spec.selector]).toEqual(['true', { app: 'web' }]);
  });

  test.each([false, true])(
    'a dynamic stable is never given more than it carries (policy: %s)',
    async (policy) => {
      const options = { replicas: 4, dynamicStableScale: true, steps: steps(75, 'pause') };
      const { world, chart } = await installed(routed('istio', options), { policy });
      await chart.deploy('upgrade', 'yellow');
      await world.until(() => world.status.phase === 'Paused' && world.sizes.red === 1);
      world.always(() =>
        expect(world.traffic().red ?? 0).toBeLessThanOrEqual(25 * world.pods('red').length + 25),
      );
      await chart.deploy('upgrade', 'green');
      await rests(world, 'Paused', 'green');
      expect(world.traffic()).toEqual({ red: 25, green: 75 });
    },
  );

  test("a workloadRef's Deployment is drained again at once, and takes a hotfix after undo", async () => {
    const { world, chart } = await installed([deployment(2), ...borrowing(previewing(), 'onsuccess')]);
    await world.until(() => sizeOfDeployment(world) === 0 && !handBackOf(world.object('Deployment')));
    await chart.deploy('upgrade', 'yellow');
    await rests(world, 'Paused', 'yellow');
    await world.until(() => sizeOfDeployment(world) === 0);
    await world.command('undo');
    await rests(world, 'Healthy', 'red');
    await world.until(() => !handBackOf(world.object('Deployment')));
    await chart.deploy('upgrade', 'green');
    await rests(world, 'Paused', 'green');
    expect(world.traffic()).toEqual({ red: 100 });
  });

  // Argo's controller, and a Sluice that handed nothing back, leave the fields that they wrote in their own name.
  test.each(['rollouts-controller', 'sluice'])(
    'what %s owns in mid-release is handed back',
    async (manager) => {
      const { world, chart } = await installed(routed('istio'));
      await chart.deploy('upgrade', 'yellow');
      await rests(world, 'Paused', 'yellow');
      const written = [
        ...['web-stable', 'web-canary'].map((name) => world.object('Service', name)),
        world.object('VirtualService'),
      ];
      for (const object of written) {
        const { apiVersion, kind, metadata } = await world.cluster.get(refOf(object));
        const fieldsV1 = { 'f:spec': { [kind === 'Service' ? 'f:selector' : 'f:http']: {} } };
        const managedFields = [
          ...metadata.managedFields.filter((entry) => entry.manager !== manager),
          { manager, operation: 'Update', apiVersion, fieldsType: 'FieldsV1', fieldsV1 },
        ];
        await world.cluster.patch(refOf(object), { metadata: { managedFields } }, { fieldManager: manager });
      }
      await world.settle();
      await rests(world, 'Paused', 'yellow');
      await chart.deploy('upgrade', 'green');
      await rests(world, 'Paused', 'green');
      expect(world.traffic()).toEqual({ red: 50, green: 50 });
    },
  );
});
