import { describe, expect, test } from 'vitest';
import { HASH_LABEL, INSTANCE_LABEL, PAIR_LABEL } from '../../../lib/core/kube/keys.ts';
import { refOf } from '../../../lib/core/kube/kube.ts';
import { hashOf, sameTemplate, templateOf } from '../../../lib/core/model/template.ts';
import { problemsOf } from '../../../lib/core/validate/validate.ts';
import { contextOf } from '../../../lib/lambda/context.ts';
import { shortfallsOf } from '../../../lib/operations/doctor/cluster.ts';
import { release } from '../../../lib/operations/handover.ts';
import { sluice } from '../../cli/rig.ts';
import { basicCanary, blueGreen } from '../../support/builders.ts';
import { World } from '../../support/world.ts';

const DELAY = 'sluice/stop-delay-seconds';
const sleep = (seconds) => ({ preStop: { sleep: { seconds } } });
const NONE = [undefined, 30];

/** The first container's hooks, and the grace period. */
function delayOf({ spec }) {
  const pod = spec.template?.spec ?? spec;
  return [pod.containers[0].lifecycle, pod.terminationGracePeriodSeconds];
}

function withPod(manifests, change) {
  change(manifests.at(-1).spec.template.spec);
  return manifests;
}

const ask = (world, seconds) =>
  world.edit(({ metadata }) => {
    metadata.annotations = { [DELAY]: seconds };
  });

const explained = async (world) => (await sluice(world, 'explain web')).out.replace(/\s+/g, ' ');

/** As a server before 1.29 answers a ReplicaSet with the hook. */
function refuseHooks(world) {
  const message = 'lifecycle.preStop: Required value: must specify a handler type';
  world.embedded.intercept = ({ path, body }) =>
    path.includes('/replicasets') && String(body).includes('"sleep"')
      ? { status: 422, headers: {}, body: JSON.stringify({ kind: 'Status', reason: 'Invalid', message }) }
      : undefined;
}

/** Its stable ReplicaSet has neither the delay nor a record, like one from Argo or an earlier Sluice. */
async function inherited() {
  const options = { replicas: 2, autoPromotionEnabled: false };
  const world = await World.given(blueGreen({ ...options, annotations: { [DELAY]: '0' } }));
  await world.apply(blueGreen(options));
  return world;
}

const withPort = (pod) => Object.assign(pod.containers[0], { ports: [{ containerPort: 8080 }] });
const withProbe = (pod) => Object.assign(pod.containers[0], { readinessProbe: { tcpSocket: { port: 80 } } });

test.each([
  ['the settle time, by default', blueGreen(), [sleep(10), 40]],
  ['a longer settle time', blueGreen({ annotations: { 'sluice/settle-seconds': '25' } }), [sleep(25), 55]],
  ['its own annotation', blueGreen({ annotations: { [DELAY]: '45' } }), [sleep(45), 75]],
  ['nothing, at "0"', blueGreen({ annotations: { [DELAY]: '0' } }), NONE],
  ['nothing, with no sign that pods serve', basicCanary(), NONE],
  ['the settle time, with a port and no Service named', withPod(basicCanary(), withPort), [sleep(10), 40]],
  ['the settle time, with a probe and no Service named', withPod(basicCanary(), withProbe), [sleep(10), 40]],
  ['what is asked for, with no such sign', basicCanary({ annotations: { [DELAY]: '5' } }), [sleep(5), 35]],
])('pods sleep for %s', async (_, manifests, delay) => {
  const world = await World.given(manifests);
  expect(delayOf(world.pods('red')[0])).toEqual(delay);
  expect((await world.view()).cautions).toBeUndefined();
});

test.each(['10s', '-1', ''])('"%s" is no delay', (value) => {
  const problems = problemsOf(blueGreen({ annotations: { [DELAY]: value } }).at(-1));
  expect(problems).toMatchObject([
    { path: ['metadata', 'annotations', DELAY], message: expect.stringContaining('cannot be') },
  ]);
});

test("a container's own hooks, and a native sidecar, are left as they are", async () => {
  const postStart = { exec: { command: ['warm'] } };
  const manifests = withPod(blueGreen(), (pod) => {
    pod.terminationGracePeriodSeconds = 5;
    pod.containers[0].lifecycle = { postStart };
    pod.containers.push({ name: 'own', image: 'own:1', lifecycle: sleep(3) });
    pod.initContainers = [{ name: 'proxy', image: 'proxy:1', restartPolicy: 'Always' }];
  });
  const world = await World.given(manifests);
  const [pod] = world.pods('red');
  expect(delayOf(pod)).toEqual([{ postStart, ...sleep(10) }, 15]);
  expect([pod.spec.containers[1].lifecycle, pod.spec.initContainers[0].lifecycle]).toEqual([
    sleep(3),
    undefined,
  ]);
  expect(hashOf(templateOf(world.replicaSet('red')))).toBe(hashOf(manifests.at(-1).spec.template));
});

test('a pod outlasts its deletion by its sleep', async () => {
  const world = await World.given(blueGreen(), { embedded: { terminateMs: 0 } });
  await world.scale(3);
  await world.advance(9);
  expect(world.all('Pod')).toHaveLength(4);
  await world.advance(1);
  expect(world.all('Pod')).toHaveLength(3);
});

test('neither the delay nor a pair label is part of a revision, and an undo copies neither', async () => {
  const manifests = blueGreen({ replicas: 1 });
  const world = await World.given(manifests);
  const named = structuredClone(world.replicaSet('red'));
  named.metadata.labels[HASH_LABEL] = 'by-argo';
  named.spec.template.metadata.labels[`${PAIR_LABEL}a-b`] = 'true';
  expect(sameTemplate(manifests.at(-1).spec.template, named)).toBe(true);
  await world.release('yellow');
  await world.advance(60);
  await world.command('undo');
  await world.advance(60);
  expect(delayOf(world.rollout)).toEqual(NONE);
  expect([world.replicaSets.length, world.sizes]).toEqual([2, { red: 1, yellow: 0 }]);
});

describe('a ReplicaSet that was made without it', () => {
  test('is left alone until a pod has been admitted with it, and then keeps its pods', async () => {
    const world = await inherited();
    const uids = world.uids('red');
    await world.advance(60);
    expect(delayOf(world.replicaSet('red'))).toEqual(NONE);
    await world.release('yellow');
    await world.untilPhase('Paused');
    expect([delayOf(world.replicaSet('red')), world.uids('red')]).toEqual([[sleep(10), 40], uids]);
  });

  test('follows the annotation, with no release and no restart', async () => {
    const world = await inherited();
    const uids = world.uids('red');
    for (const [seconds, delay] of [
      ['20', [sleep(20), 50]],
      ['5', [sleep(5), 35]],
      ['0', NONE],
    ]) {
      await ask(world, seconds);
      expect([world.replicaSets.map(delayOf), world.uids('red')]).toEqual([[delay], uids]);
    }
  });

  test('is asked about only once, if the server refuses', async () => {
    const world = await inherited();
    refuseHooks(world);
    await ask(world, '20');
    const { writes } = world;
    await world.advance(120);
    await world.step();
    expect([world.writes, world.status.phase]).toEqual([writes, 'Healthy']);
    expect(await explained(world)).toContain('Revision 1 has no stop delay');
  });
});

describe('a cluster that does not take the hook', () => {
  test('still gets its release, and explain says what is missing', async () => {
    const world = new World();
    refuseHooks(world);
    await world.apply(blueGreen());
    await world.untilPhase('Healthy');
    expect(delayOf(world.pods('red')[0])).toEqual(NONE);
    expect(await explained(world)).toMatch(/Revision 1 has no stop delay.*Kubernetes 1\.30/);
    await ask(world, '0');
    expect(await explained(world)).not.toContain('stop delay');
  });

  test('is noticed if it drops the field without a word, and is not fought', async () => {
    const world = await World.given(blueGreen());
    world.embedded.edit(refOf(world.replicaSet('red')), ({ spec }) => {
      delete spec.template.spec.containers[0].lifecycle;
    });
    await world.advance(60);
    expect(world.replicaSets.map(delayOf)).toEqual([[undefined, 40]]);
    expect(await explained(world)).toContain('Revision 1 has no stop delay');
  });

  test.each([
    ['preStop hooks are not allowed', NONE, 'has no stop delay'],
    ['rule 7 says no', [sleep(10), 40], 'If that is why they are refused'],
  ])('may refuse only pods, with "%s"', async (message, delay, caution) => {
    const world = await World.given(blueGreen({ replicas: 1 }));
    world.embedded.setPodQuota('shop', 1);
    await world.scale(2);
    const { send } = world.embedded;
    // The embedded cluster refuses pods only for a quota, so its words are replaced.
    world.embedded.send = async (request) => {
      const reply = await send.call(world.embedded, request);
      return { ...reply, body: reply.body.replaceAll('exceeded quota', message) };
    };
    await world.step();
    expect(delayOf(world.replicaSet('red'))).toEqual(delay);
    expect(await explained(world)).toContain(caution);
  });

  test.each([
    ['v1.29.15-eks-4096722', ['warning']],
    ['v1.30.0', []],
  ])('doctor on %s reports %j', async (gitVersion, states) => {
    const world = new World();
    world.embedded.intercept = () => ({ status: 200, headers: {}, body: JSON.stringify({ gitVersion }) });
    expect((await shortfallsOf(world.cluster)).map(({ state }) => state)).toEqual(states);
  });
});

test('Argo gets back templates with no delay and no pair label, and the same pods', async () => {
  const manifests = blueGreen({ replicas: 1 });
  manifests.at(-1).metadata.labels = { [INSTANCE_LABEL]: 'sluice' };
  const world = await World.given(manifests, { runner: { instanceId: 'sluice' } });
  await world.release('yellow');
  await world.advance(120);
  const uids = world.uids('yellow');
  world.embedded.edit(refOf(world.replicaSet('yellow')), ({ spec }) => {
    spec.template.metadata.labels[`${PAIR_LABEL}a-b`] = 'true';
  });
  await world.clock.run(
    release(contextOf(world.runner.deps, world.cluster), { namespace: 'shop', name: 'web' }),
  );
  expect([world.replicaSets.map(delayOf), world.uids('yellow')]).toEqual([[NONE, NONE], uids]);
  expect(
    JSON.stringify(world.replicaSets.map(({ metadata, spec }) => [metadata.annotations, spec])),
  ).not.toContain('sluice/');
});

test('with no instance ids, a dry run says to turn it off before Argo starts', async () => {
  const world = await World.given(blueGreen({ replicas: 1 }));
  const context = contextOf(world.runner.deps, world.cluster);
  const cautions = async () =>
    (
      await world.clock.run(release(context, { namespace: 'shop', name: 'web' }, { dryRun: true }))
    ).cautions.join();
  expect(await cautions()).toContain(DELAY);
  await ask(world, '0');
  expect(await cautions()).not.toContain(DELAY);
});

test("of an Experiment's templates, only one with a Service gets it", async () => {
  const world = await World.given(basicCanary());
  const templateNamed = (name, service) => ({
    name,
    service,
    selector: { matchLabels: { app: name } },
    template: {
      metadata: { labels: { app: name } },
      spec: { containers: [{ name, image: `shop/web:${name}`, ports: [{ containerPort: 8080 }] }] },
    },
  });
  await world.apply({
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Experiment',
    metadata: { name: 'trial' },
    spec: { templates: [templateNamed('served', {}), templateNamed('alone')] },
  });
  // No route leads to the Service, so it may be empty while its pod starts.
  world.tolerate.gaps = true;
  world.runner.start();
  await world.advance(90);
  expect(['served', 'alone'].map((name) => delayOf(world.pods(name)[0]))).toEqual([[sleep(10), 40], NONE]);
});
