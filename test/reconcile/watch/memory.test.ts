import { describe, expect, test } from 'vitest';
import { POLICY } from '../../../lib/core/api/policy.ts';
import { HASH_LABEL } from '../../../lib/core/kube/keys.ts';
import { KINDS, refOf } from '../../../lib/core/kube/kube.ts';
import { ROUTE_KINDS } from '../../../lib/core/routers/kinds.ts';
import { VirtualClock } from '../../../lib/local/virtual-clock.ts';
import { Memory, Room } from '../../../lib/reconcile/watch/memory.ts';
import { RolloutRecall } from '../../../lib/reconcile/watch/recall.ts';
import { istioHosts, service, steps } from '../../support/builders.ts';
import { analysisTemplate, Rig, recordingQueue } from '../sweep/rig.ts';

const WEB = { kind: 'Rollout', namespace: 'shop', name: 'web' } as const;
const STREAM = { ...KINDS.pod, labelSelector: HASH_LABEL };
const LIST = { ...KINDS.pod, namespace: 'shop', labelSelector: 'app=web' };

const pod = (name: string, version: number, app = 'web') => ({
  ...KINDS.pod,
  metadata: { namespace: 'shop', name, resourceVersion: String(version), labels: { app, [HASH_LABEL]: 'a' } },
});

const weightOf = (rig: Rig) => rig.get(ROUTE_KINDS.virtualService).spec.http[0].route[1].weight;

function following(room?: Room) {
  const memory = new Memory(new VirtualClock(), () => {}, room);
  memory.follow(STREAM, '1');
  const list = (objects: object[], version: number, meanwhile = () => {}, query = LIST) =>
    memory.learn(WEB, query, async () => {
      meanwhile();
      return { objects, version: String(version) };
    });
  const recalled = (horizon = 0) =>
    memory
      .recall(WEB, LIST, horizon)
      ?.objects.map(({ metadata }) => metadata.name + metadata.resourceVersion);
  return { memory, list, recalled };
}

describe('the memory', () => {
  test('keeps events that overtake the reply', async () => {
    const { memory, list, recalled } = following();
    await list([pod('a', 5), pod('b', 6), pod('c', 7)], 10, () => {
      memory.see(STREAM, pod('gone', 3), false);
      memory.see(STREAM, pod('a', 11), true);
      memory.see(STREAM, pod('b', 12, 'other'), false);
      memory.see(STREAM, pod('d', 13), false);
    });
    expect(recalled()).toEqual(['c7', 'd13']);
  });

  test('is set back neither by a late event nor by a late reply', async () => {
    const { memory, list, recalled } = following();
    await list([pod('a', 5)], 10);
    memory.wrote(pod('a', 12));
    memory.see(STREAM, pod('gone', 9), false);
    memory.see(STREAM, pod('a', 11), false);
    memory.see(STREAM, pod('b', 14), true);
    memory.wrote(pod('b', 13));
    expect(recalled()).toEqual(['a12']);
  });

  test('is current as of a later read of the kind, once the stream has reached its version', async () => {
    const { memory, list, recalled } = following();
    await list([pod('a', 5)], 10);
    const horizon = memory.moment();
    await list([], 20, undefined, { ...LIST, labelSelector: 'app=other' });
    memory.see(STREAM, pod('a', 19), false);
    expect(recalled(horizon)).toBeUndefined();
    memory.see(STREAM, pod('z', 20, 'other'), false);
    expect(recalled(horizon)).toEqual(['a19']);
  });

  test('recalls nothing across a gap in the stream, or once its readers have gone', async () => {
    const { memory, list, recalled } = following();
    await list([pod('a', 5)], 10);
    memory.follow(STREAM);
    expect(recalled()).toBeUndefined();
    memory.follow(STREAM, '15');
    expect(recalled()).toBeUndefined();
    await list([pod('a', 14)], 16);
    expect(recalled()).toEqual(['a14']);
    memory.release(WEB);
    expect(recalled()).toBeUndefined();
  });

  test('lets go of an answer that events have made too large, and has that room again', async () => {
    const { memory, list, recalled } = following();
    await list([], 10);
    for (let index = 1; index <= 5000; index++) memory.see(STREAM, pod(`p${index}`, 10 + index), false);
    expect(recalled()?.length).toBeUndefined();
    await list([pod('a', 5)], 6000);
    expect(recalled()).toEqual(['a5']);
  });

  test("shares its room with the other clusters'", async () => {
    const room = Object.assign(new Room(), { left: 1 });
    const clusters = [following(room), following(room)];
    for (const { list } of clusters) await list([pod('a', 5)], 10);
    expect(clusters.map(({ recalled }) => recalled())).toEqual([['a5'], undefined]);
  });

  test.each([
    ['Service', 1],
    ['Secret', 2],
    ['ConfigMap', 2],
  ])('asked twice for a %s, makes %i reads', async (kind, reads) => {
    const rig = new Rig();
    const ref = { apiVersion: 'v1', kind, namespace: 'shop', name: 'web' };
    rig.put('shop', [{ ...service('web'), kind }]);
    const recall = new RolloutRecall(following().memory, WEB);
    recall.distrust();
    for (const _ of [1, 2])
      await rig.clock.run(recall.within(Infinity, () => recall.over(rig.context.cluster).get(ref)));
    expect(rig.requests).toHaveLength(reads);
  });

  test('takes a kind for absent only while nothing shows that it is there', async () => {
    const { memory } = following();
    const runs = { ...KINDS.analysisRun, namespace: 'shop' };
    for (const query of [LIST, runs]) await memory.learn(WEB, query, async () => ({ objects: [] }));
    const lasts = (query) => memory.recall(WEB, query, memory.moment()) !== undefined;
    expect([lasts(LIST), lasts(runs)]).toEqual([false, true]);
    memory.wrote({ ...pod('made', 5), ...KINDS.analysisRun });
    expect(lasts(runs)).toBe(false);
  });
});

describe('with a stream that has gone silent', () => {
  /** The candidate has every pod already, so nothing but the pause keeps it from more weight. */
  async function paused(pause: unknown, silent: RegExp) {
    const scale = { setCanaryScale: { replicas: 4 } };
    const rig = await new Rig().given(istioHosts({ steps: steps(scale, 25, pause, 75, { pause: {} }) }));
    await rig.watch();
    rig.release('yellow');
    await rig.clock.advance(10_000);
    expect(weightOf(rig)).toBe(25);
    rig.silent = silent;
    return rig;
  }

  const ends = [
    ['by itself', '20s', () => {}],
    ['by a promote', { pause: {} }, (rig) => rig.edit(({ status }) => delete status.pauseConditions)],
  ] as const;

  test.each(ends)('pods that have gone get no traffic when a pause ends %s', async (_, pause, end) => {
    const rig = await paused(pause, /pods|replicasets/);
    rig.embedded.settings.startMs = 600_000;
    const hash = rig.selected('web-canary');
    const pods = rig.embedded.list(KINDS.pod).filter(({ metadata }) => metadata.labels[HASH_LABEL] === hash);
    for (const one of pods.slice(1)) rig.embedded.remove(refOf(one));
    end(rig);
    await rig.clock.advance(30_000);
    expect([rig.get().status.currentStepIndex, weightOf(rig)]).toEqual([3, 25]);
  });

  test.each(ends)('a freeze holds when a pause ends %s', async (_, pause, end) => {
    const rig = await paused(pause, /releasepolicies/);
    rig.embedded.put({ ...POLICY, metadata: { name: 'all' }, spec: { freeze: { reason: 'INC-42' } } });
    end(rig);
    await rig.clock.advance(30_000);
    expect([weightOf(rig), rig.get().status.message]).toEqual([25, expect.stringContaining('INC-42')]);
  });

  test('pods that were ready in time are not announced as timed out', async () => {
    const spec = { progressDeadlineSeconds: 28 };
    const rig = await new Rig().given(istioHosts({ spec, steps: steps(25, { pause: {} }) }));
    const reasons = [];
    rig.context.announce = async (events) => void reasons.push(...events.map(({ reason }) => reason));
    await rig.watch(600, { queue: recordingQueue() });
    rig.silent = /pods|replicasets/;
    rig.embedded.settings.startMs = 25_000;
    rig.release('yellow');
    await rig.clock.advance(29_500);
    expect([reasons.includes('RolloutDegraded'), weightOf(rig)]).toEqual([false, 25]);
  });
});

describe('an edit to status', () => {
  const analysis = { analysis: { templates: [{ templateName: 'health' }] } };

  test('that retries a release is held if its analysis cannot be measured', async () => {
    const headers = [{ key: 'Authorization', value: '{{args.token}}' }];
    const template = analysisTemplate({
      count: 1,
      provider: { web: { url: 'http://metrics.example.test', headers } },
    });
    const args = [{ name: 'token', valueFrom: { secretKeyRef: { name: 'metrics', key: 'token' } } }];
    const secret = {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'metrics' },
      data: { token: 'YQ==' },
    };
    const app = istioHosts({ steps: steps(25, { pause: {} }, analysis) });
    const rig = await new Rig().given([secret, { ...template, spec: { ...template.spec, args } }, ...app]);
    await rig.watch();
    rig.release('yellow');
    await rig.clock.advance(10_000);
    expect(weightOf(rig)).toBe(25);
    rig.edit(({ status }) => Object.assign(status, { abort: true }));
    await rig.clock.advance(5000);
    rig.embedded.remove({ ...refOf(secret), namespace: 'shop' });
    rig.edit(({ status }) => Object.assign(status, { abort: false }));
    await rig.clock.advance(5000);
    expect([weightOf(rig), rig.get().status.message]).toEqual([
      0,
      expect.stringContaining('can be measured'),
    ]);
  });

  test('that skips a step is answered at once, so the next edit is not dropped', async () => {
    const rig = await new Rig().given(istioHosts({ steps: steps(25, 50, 75, { pause: {} }) }));
    await rig.watch();
    rig.embedded.settings.startMs = 600_000;
    rig.release('yellow');
    await rig.clock.advance(5000);
    for (const _ of [1, 2]) {
      rig.edit(({ status }) => status.currentStepIndex++);
      await rig.clock.advance(300);
    }
    await rig.clock.advance(2000);
    expect(rig.get().status.currentStepIndex).toBe(2);
  });
});
