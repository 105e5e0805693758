import { describe, expect, test } from 'vitest';
import { HASH_LABEL, INSTANCE_LABEL } from '../../../lib/core/kube/keys.ts';
import { KINDS, refOf } from '../../../lib/core/kube/kube.ts';
import { ROUTE_KINDS } from '../../../lib/core/routers/kinds.ts';
import {
  basicCanary,
  blueGreen,
  istioHosts,
  paint,
  rollout,
  routedCanary,
  steps,
} from '../../support/builders.ts';
import { analysisTemplate, Rig, recordingQueue, refuse, teams } from './rig.ts';

const resourceOf = (line: string) => /([a-z]+)\?/.exec(line)[1];
const namespaceOf = (line: string) => /namespaces\/([^/]+)\//.exec(line)?.[1];
const namespacesIn = (lines: string[]) => [...new Set(lines.flatMap((line) => namespaceOf(line) ?? []))];

describe('at rest', () => {
  test('a sweep writes nothing, and lists by the page only the route kinds that are held', async () => {
    const rig = await new Rig().given(blueGreen({ replicas: 0 }), teams(501));
    expect(await rig.sweep()).toEqual({ listed: 501, steps: 0, writes: 0, failed: 0, queued: 0, left: 0 });
    expect(rig.requests.map(resourceOf).sort().join(' ')).toBe(
      'analysisruns experiments leases releasepolicies replicasets replicasets rollouts rollouts services services services',
    );
  });

  test('with no Rollout, no route is listed', async () => {
    const rig = new Rig();
    await rig.sweep();
    expect(rig.requests.map(resourceOf).sort().join(' ')).toBe(
      'analysisruns experiments leases releasepolicies replicasets rollouts',
    );
  });
});

test('sweeps alone finish a release', async () => {
  const rig = await new Rig().given(istioHosts({ steps: steps(20, '10s', 60) }));
  rig.release('yellow');
  await rig.sweepUntil(({ steps }) => steps === 0);
  expect([rig.phase(), rig.sizes(), rig.errors]).toEqual(['Healthy', { red: 0, yellow: 4 }, []]);
});

describe('drift', () => {
  const replicaSetIn = (rig) => refOf(rig.embedded.list(KINDS.replicaSet, 'shop')[0]);
  const active = { kind: KINDS.service, name: 'web-stable' };

  test.each([
    ['a resized ReplicaSet', (rig) => rig.embedded.edit(replicaSetIn(rig), ({ spec }) => spec.replicas--)],
    ['a deleted ReplicaSet', (rig) => rig.embedded.remove(replicaSetIn(rig))],
    ['a changed selector', (rig) => rig.edit(({ spec }) => delete spec.selector[HASH_LABEL], active)],
    [
      'a deleted Service',
      (rig) => rig.embedded.remove({ ...KINDS.service, namespace: 'shop', name: 'web-stable' }),
    ],
    [
      'changed weights',
      (rig) =>
        rig.edit(
          ({ spec }) => {
            for (const leg of spec.http[0].route) leg.weight = 50;
          },
          { kind: ROUTE_KINDS.virtualService },
        ),
    ],
  ])('%s gets its own Rollout stepped, and no other', async (_, change) => {
    const rig = await new Rig().given(istioHosts(), ['bank', 'shop']);
    change(rig);
    expect(await rig.sweep()).toMatchObject({ steps: 1, failed: 0 });
    expect(namespacesIn(rig.requests)).toEqual(['shop']);
  });

  test("a change to a workloadRef's Deployment starts a release", async () => {
    const { template, selector } = rollout('canary').spec;
    const workloadRef = { ...KINDS.deployment, name: 'web' };
    const rig = await new Rig().given([
      { ...KINDS.deployment, metadata: { name: 'web' }, spec: { replicas: 0, selector, template } },
      rollout('canary', { spec: { template: undefined, workloadRef } }),
    ]);
    rig.edit((deployment) => paint(deployment, 'yellow'), { kind: KINDS.deployment });
    await rig.sweepUntil(({ steps }) => steps === 0);
    expect(rig.sizes().yellow).toBe(4);
  });

  test("a new host on NGINX's stable Ingress reaches the canary Ingress", async () => {
    const backend = { service: { name: 'web-stable', port: { number: 80 } } };
    const rules = [
      { host: 'old.example.test', http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } },
    ];
    const ingress = { ...ROUTE_KINDS.ingress, metadata: { name: 'web' }, spec: { rules } };
    const nginx = { stableIngress: 'web' };
    const rig = await new Rig().given(routedCanary({ nginx }, [ingress], { steps: steps(20, 'pause') }));
    rig.release('yellow');
    await rig.sweepUntil(({ steps }) => steps === 0);
    rig.edit(({ spec }) => Object.assign(spec.rules[0], { host: 'new.example.test' }), {
      kind: ROUTE_KINDS.ingress,
    });
    await rig.sweep();
    expect(rig.get(ROUTE_KINDS.ingress, 'web-web-canary').spec.rules[0].host).toBe('new.example.test');
  });

  test.each([
    ['the sweep ends it', (rig) => Object.assign(rig, { healthy: false })],
    [
      'an invocation ended it and died',
      (rig) =>
        rig.embedded.edit(refOf(rig.embedded.list(KINDS.analysisRun)[0]), ({ status }) => {
          status.phase = 'Failed';
        }),
    ],
  ])('a paused Rollout aborts when its background run has failed and %s', async (_, fail) => {
    const analysis = { templates: [{ templateName: 'health' }] };
    const rig = await new Rig().given([
      analysisTemplate(),
      ...basicCanary({ analysis, steps: steps(25, 'pause') }),
    ]);
    rig.release('yellow');
    await rig.sweepUntil(() => rig.phase() === 'Paused');
    await rig.clock.advance(60_000);
    await rig.sweep();
    fail(rig);
    await rig.clock.advance(60_000);
    await rig.sweep();
    expect(rig.get().status.abort).toBe(true);
  });
});

test.each([
  [undefined, 'plain'],
  ['sluice', 'ours'],
])('with instance id %s, only the Rollout in %s is stepped', async (instanceId, namespace) => {
  const rig = new Rig(instanceId);
  const labelled = (id) => ({
    ...rollout('canary'),
    metadata: { name: 'web', labels: { [INSTANCE_LABEL]: id } },
  });
  rig.put('plain', [rollout('canary')]);
  rig.put('ours', [labelled('sluice')]);
  rig.put('theirs', [labelled('argo')]);
  expect(await rig.sweep()).toMatchObject({ listed: 1, steps: 1 });
  expect(namespacesIn(rig.requests)).toEqual([namespace]);
});

describe('with much to do', () => {
  function busy(count: number) {
    const rig = new Rig();
    for (const team of teams(count)) rig.put(team, [rollout('canary', { replicas: 0 })]);
    return rig;
  }

  test('an abort is stepped before the other lists have ended', async () => {
    const rig = await new Rig().given(basicCanary({ steps: steps(50, 'pause') }));
    rig.release('yellow');
    await rig.sweepUntil(() => rig.phase() === 'Paused');
    for (const team of teams(40)) rig.put(team, [rollout('canary', { replicas: 0 })]);
    rig.edit(({ status }) => Object.assign(status, { abort: true }));
    rig.delayMs = (line) => (line.startsWith('GET /apis/apps/v1/replicasets') ? 5000 : 0);
    const startedAt = rig.clock.now();
    const written = [];
    rig.embedded.onWrite(({ actor, after, at }) => {
      if (actor === 'sluice' && after?.kind === 'ReplicaSet') written.push([after.metadata.namespace, at]);
    });
    await rig.sweep();
    expect(written[0]).toEqual(['shop', startedAt]);
  });

  test('the order changes with the time, and is the same at the same time', async () => {
    const orderAfter = async (ms: number) => {
      const rig = busy(20);
      await rig.clock.advance(ms);
      await rig.sweep();
      return namespacesIn(rig.requests);
    };
    const first = await orderAfter(0);
    expect(await orderAfter(0)).toEqual(first);
    const later = await orderAfter(60_000);
    expect(later).not.toEqual(first);
    expect(later.toSorted()).toEqual(teams(20).sort());
  });

  test('a step that fails and one that hangs delay no other', async () => {
    const rig = busy(40);
    rig.embedded.intercept = ({ path }) => (path.includes('/team-1/') ? refuse(403) : undefined);
    rig.delayMs = (line) => (line.includes('/team-2/') ? 3_600_000 : 0);
    const startedAt = rig.clock.now();
    const times = new Set();
    rig.embedded.onWrite(({ at }) => times.add(at));
    expect(await rig.sweep()).toMatchObject({ steps: 40, failed: 2, left: 0 });
    expect(rig.embedded.list(KINDS.replicaSet)).toHaveLength(38);
    expect([...times]).toEqual([startedAt]);
    expect(rig.clock.now() - startedAt).toBe(20_000);
    expect(rig.errors).toEqual([expect.stringContaining('team-1'), expect.stringContaining('team-2')]);
  });

  test('at most 16 steps run at once, and the sweep ends on time with the rest counted', async () => {
    const rig = busy(30);
    rig.delayMs = (line) => (namespaceOf(line) ? 3_600_000 : 0);
    const until = rig.clock.now() + 10_000;
    expect(await rig.sweep({ until })).toMatchObject({ steps: 16, left: 14 });
    expect(rig.clock.now()).toBe(until);
  });

  test('with a queue, each subject is either stepped here or handed over', async () => {
    const queue = recordingQueue();
    expect(await busy(50).sweep({ queue })).toMatchObject({ steps: 32, queued: 18, left: 0 });
    const subjects = [...queue.sent.subjects, ...queue.sent.outcomes.map(({ subject }) => subject)];
    expect(subjects.map(({ namespace }) => namespace).sort()).toEqual(teams(50).sort());
  });

  test('what time leaves undone goes to the queue', async () => {
    const rig = busy(30);
    rig.delayMs = (line) => (namespaceOf(line) ? 3_600_000 : 0);
    const report = await rig.sweep({ until: rig.clock.now() + 10_000, queue: recordingQueue() });
    expect(report).toMatchObject({ steps: 16, queued: 14, left: 0 });
  });

  test('when the queue is down, everything is stepped here', async () => {
    const down = () => Promise.reject(new Error('down'));
    const report = await busy(50).sweep({ queue: { step: down, wake: down, sweep: down } });
    expect(report).toMatchObject({ steps: 50, queued: 0, failed: 0 });
  });
});

describe('lists', () => {
  test('that cannot end in time go on through the queue, by namespace, until all drift is found', async () => {
    const rig = await new Rig().given(blueGreen({ replicas: 1 }), teams(8));
    for (const name of teams(8))
      rig.embedded.put({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    const pinned = () => rig.embedded.list(KINDS.service).filter(({ spec }) => spec.selector[HASH_LABEL]);
    const services = pinned();
    for (const each of services)
      rig.embedded.edit(refOf(each), ({ spec }) => delete spec.selector[HASH_LABEL]);
    rig.delayMs = (line) => (!line.includes('/services?') ? 0 : namespaceOf(line) ? 15_000 : 3_600_000);
    const queue = recordingQueue();
    await rig.sweep({ queue });
    for (const namespaces of queue.sent.namespaces) await rig.sweep({ queue, namespaces });
    expect(queue.sent.namespaces.map((names) => names.length)).toEqual([8, 6, 4, 2]);
    expect(pinned()).toHaveLength(services.length);
  });

  test('of one namespace that never end are reported, and do not go round for ever', async () => {
    const rig = new Rig();
    rig.delayMs = (line) => (namespaceOf(line) === 'vast' ? 3_600_000 : 0);
    const queue = recordingQueue();
    await rig.sweep({ queue, namespaces: ['vast', 'shop'] });
    expect(queue.sent.namespaces).toEqual([['shop']]);
    expect(rig.errors).toEqual([expect.stringContaining('vast')]);
  });

  test.each(['services', 'replicasets'])(
    'of %s that are refused are reported, and are not drift',
    async (resource) => {
      const rig = await new Rig().given(blueGreen(), ['bank', 'shop']);
      rig.release('yellow');
      rig.embedded.intercept = ({ path }) => (path.includes(`v1/${resource}?`) ? refuse(403) : undefined);
      expect(await rig.sweep()).toMatchObject({ steps: 1, failed: 1 });
      expect(rig.errors).toEqual([expect.stringContaining('list failed')]);
    },
  );

  test.each([
    ['are refused', (rig) => Object.assign(rig.embedded, { intercept: () => refuse(403) })],
    ['get no answer', (rig) => Object.assign(rig, { delayMs: () => 3_600_000 })],
  ])('of Rollouts that %s fail the sweep', async (_, breakIt) => {
    const rig = new Rig();
    breakIt(rig);
    await expect(rig.sweep()).rejects.toMatchObject({ name: 'ApiError' });
    expect(rig.clock.nextAt()).toBeUndefined();
  });
});
