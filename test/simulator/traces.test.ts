/** Orderings that are too rare to leave to chance. */
import { expect, test } from 'vitest';
import { DEADLINE } from '../../lib/core/kube/keys.ts';
import { KINDS } from '../../lib/core/kube/kube.ts';
import { basicCanary, blueGreen, istioSubsets, service, steps } from '../support/builders.ts';
import { deployed } from './play.ts';
import { stateOf } from './simulation.ts';

async function given(manifests) {
  const { spec } = manifests.at(-1);
  const shape = { strategy: spec.strategy, annotations: {}, objects: manifests.slice(0, -1) };
  const cluster = { startMs: 5000, statusLagMs: 0, controllerLagMs: 0 };
  const { sim, actors } = await deployed(
    { seed: 0, shape, replicas: 3, terms: {}, settleSeconds: 10, prompt: 'notices', cluster, skewMs: 0 },
    true,
  );
  async function wait(seconds: number) {
    await sim.run({ seconds });
    expect(sim.breaches, sim.inColours(sim.transcript.join('\n'))).toEqual([]);
  }
  /** Stalls, or kills at, the next request that matches each rule. */
  function ambush(fate: 'stall' | 'die', ...rules: RegExp[]) {
    sim.wire.ambush = ({ method, path, body }) => {
      const index = rules.findIndex((rule) => rule.test(`${method} ${path} ${body}`));
      return index >= 0 && rules.splice(index, 1) ? fate : undefined;
    };
  }
  const size = (colour) => sim.replicaSet(colour).spec.replicas;
  const active = () =>
    sim.inColours(
      sim.embedded.get({ ...KINDS.service, namespace: 'shop', name: 'web-active' }).spec.selector[
        'rollouts-pod-template-hash'
      ],
    );
  const timeOf = (text) =>
    Number.parseFloat(sim.transcript.findLast((line) => sim.inColours(line).includes(text)));
  return { sim, actors, wait, ambush, size, active, timeOf };
}

const TO_ZERO = /^PATCH .*replicasets.*"\/spec\/replicas","value":0/;

test.each([
  ['before its stamp', /^PATCH .*replicasets.*epoch/],
  ['after its stamps', /^PUT .*services\/web-active.*"selector":\{[^}]*"rollouts-pod-template-hash":"RED"/],
])("a stalled scale-to-zero lands between a rollback's read and its route write, %s", async (_, moment) => {
  const { sim, actors, wait, ambush, size, active } = await given(blueGreen());
  const red = sim.replicaSet('red').metadata.labels['rollouts-pod-template-hash'];
  ambush('stall', TO_ZERO);
  actors.release({ colour: 'yellow' });
  await wait(40);
  expect([sim.wire.held.length, active(), size('red')]).toEqual([1, 'yellow', 3]);

  ambush(
    'stall',
    new RegExp(moment.source.replace('RED', red).replace('replicasets', `replicasets/web-${red}`)),
  );
  actors.release({ colour: 'red' });
  await wait(0);
  expect(sim.wire.held).toHaveLength(2);
  for (const { land } of sim.wire.held) {
    land();
    await wait(0);
  }
  await wait(120);
  expect([active(), size('red'), size('yellow')]).toEqual(['red', 3, 0]);
});

test('a stalled switch fails once an abort has been carried out', async () => {
  const { sim, actors, wait, ambush, size, active } = await given(blueGreen());
  actors.release({ colour: 'yellow' });
  await wait(1);
  ambush('stall', /^PUT .*services\/web-active/);
  await wait(5);
  expect(sim.wire.held).toHaveLength(1);

  sim.prompt = 'nothing';
  actors.abort({ by: 'api' });
  await wait(40);
  expect(size('yellow')).toBe(0);
  sim.wire.held[0].land();
  await wait(0);
  expect(active()).toBe('red');
});

test("an aborted revision keeps its pods for as long as a stalled switch's Service cannot be fenced", async () => {
  const { sim, actors, wait, size } = await given(blueGreen());
  actors.release({ colour: 'yellow' });
  await wait(1);
  sim.wire.ambush = ({ method, path }) =>
    method === 'PUT' && path.includes('web-active') ? 'stall' : undefined;
  await wait(5);
  actors.abort({ by: 'api' });
  await wait(200);
  expect(size('yellow')).toBe(3);

  sim.wire.ambush = undefined;
  for (const { land } of sim.wire.held) land();
  await wait(200);
  expect(size('yellow')).toBe(0);
});

test('an expired deadline survives a rollback and a second reversal', async () => {
  const { sim, actors, wait, size, active, timeOf } = await given(blueGreen());
  actors.release({ colour: 'yellow' });
  await wait(10);
  const expired = sim.replicaSet('red').metadata.annotations[DEADLINE];
  // Every invocation dies until the deadline is long past.
  sim.wire.ambush = () => 'die';
  await wait(120);
  expect(sim.replicaSet('red').metadata.annotations[DEADLINE]).toBe(expired);

  sim.wire.ambush = undefined;
  actors.release({ colour: 'red' });
  await wait(0);
  expect([active(), sim.replicaSet('red').metadata.annotations[DEADLINE]]).toEqual(['red', undefined]);
  actors.release({ colour: 'yellow' });
  await wait(29);
  expect([active(), size('red')]).toEqual(['yellow', 3]);
  await wait(10);
  expect(timeOf('scale red 3 -> 0') - timeOf('route web-active red -> yellow')).toBeGreaterThanOrEqual(30);
});

test('a subset is repointed just after its weight fell to 0 only once no proxy has that weight', async () => {
  const { sim, actors, wait, timeOf } = await given(istioSubsets({ steps: steps(80, 'pause') }));
  actors.release({ colour: 'yellow' });
  await wait(40);
  sim.embedded.kubelet.setStart('shop/web:blue', 0);
  actors.release({ colour: 'blue' });
  await wait(60);
  const [emptied, repointed, refilled] = [
    'stable 100, canary 0',
    'route canary yellow -> blue',
    'stable 20, canary 80',
  ].map(timeOf);
  expect(repointed - emptied).toBeGreaterThanOrEqual(10);
  expect(refilled - repointed).toBeGreaterThanOrEqual(10);
});

test.each([
  ['a promote is dropped, as its gate has passed', 'promote', { stage: 1, abort: undefined }],
  ['an abort holds', 'abort', { abort: expect.anything() }],
])(
  'state is written, the invocation dies, and a command lands on the old status: %s',
  async (_, verb, expected) => {
    const { sim, actors, wait, ambush } = await given(
      istioSubsets({ steps: steps('pause', 'pause', 'pause') }),
    );
    actors.release({ colour: 'yellow' });
    await wait(5);
    ambush('die', /^PUT .*\/status/);
    // A dead invocation queues no wake either.
    const { queue } = sim.runner.deps;
    sim.runner.deps.queue = undefined;
    actors.promote({ by: 'api', how: 'pinned' });
    await wait(0);
    sim.runner.deps.queue = queue;
    expect([stateOf(sim.rollout).stage, sim.rollout.status.currentStepIndex]).toEqual([1, 0]);

    actors[verb]({ by: 'plugin', how: 'plain' });
    await wait(120);
    const { stage, abort } = stateOf(sim.rollout);
    expect({ stage, abort }).toMatchObject(expected);
    expect(sim.rollout.status.phase).toBe(verb === 'abort' ? 'Degraded' : 'Paused');
  },
);

test('a stalled shrink of stable and a later one of an outgoing revision do not spend the same spare pod', async () => {
  const options = {
    stableService: 'web-stable',
    canaryService: 'web-canary',
    maxSurge: 1,
    maxUnavailable: 1,
  };
  const manifests = [service('web-stable'), service('web-canary')];
  const { sim, actors, wait, ambush, size } = await given([
    ...manifests,
    ...basicCanary({ ...options, steps: steps(33, 'pause') }),
  ]);
  actors.release({ colour: 'yellow' });
  await wait(30);
  expect([size('red'), size('yellow')]).toEqual([2, 1]);

  sim.prompt = 'nothing';
  actors.neverStart({ colour: 'blue' });
  actors.release({ colour: 'blue' });
  const strategy = { canary: { ...options, steps: steps(67, 'pause') } };
  actors.reshape({ shape: { strategy, annotations: {}, objects: [] } });
  const shrink = new RegExp(`^PATCH .*${sim.replicaSet('red').metadata.name}.*"/spec/replicas"`);
  // One while the canary Service is on yellow, and one while a proxy may think so.
  ambush('stall', shrink, shrink);
  for (let step = 0; step < 3; step++) {
    sim.notice();
    await wait(12);
  }
  for (const { land } of sim.wire.held) land();
  await wait(0);
  expect([size('red'), size('yellow')]).toEqual([2, 0]);
});

test('with no router, a stalled shrink of stable fails once an abort has removed the canary', async () => {
  const { sim, actors, wait, size } = await given(
    basicCanary({ maxSurge: 1, maxUnavailable: 0, steps: steps(33, 'pause') }),
  );
  sim.wire.ambush = ({ body = '' }) => (/"\/spec\/replicas","value":2/.test(body) ? 'stall' : undefined);
  actors.release({ colour: 'yellow' });
  await wait(6);
  expect([sim.wire.held.length > 0, size('red'), size('yellow')]).toEqual([true, 3, 1]);

  actors.abort({ by: 'api' });
  await wait(2);
  expect(size('yellow')).toBe(0);
  sim.wire.held[0].land();
  await wait(0);
  expect(size('red')).toBe(3);
});

test('with no router, an abort keeps a pod for an unreadable stable Service that a dead step may have moved', async () => {
  const { sim, actors, wait, size, active } = await given([
    service('web-active'),
    ...basicCanary({ stableService: 'web-active', steps: [] }),
  ]);
  actors.release({ colour: 'yellow' });
  sim.wire.ambush = () => (active() === 'yellow' ? 'die' : undefined);
  await wait(30);
  actors.refuse({ kind: 'Service', name: 'web-active', methods: ['GET'], status: 403 });
  sim.wire.ambush = undefined;
  actors.abort({ by: 'api' });
  await wait(120);
  expect([sim.rollout.status.abort, active(), size('yellow')]).toEqual([true, 'yellow', 1]);
});
