import { describe, expect, test, vi } from 'vitest';
import { HASH_LABEL, INSTANCE_LABEL } from '../../../lib/core/kube/keys.ts';
import { KINDS, ownedBy, refOf } from '../../../lib/core/kube/kube.ts';
import { ROUTE_KINDS } from '../../../lib/core/routers/kinds.ts';
import { reconcile } from '../../../lib/reconcile/step/reconcile.ts';
import { basicCanary, blueGreen, istioHosts, paint, rollout, steps } from '../../support/builders.ts';
import { analysisTemplate, argoLease, Rig, recordingQueue, refuse } from '../sweep/rig.ts';

vi.mock('../../../lib/reconcile/step/reconcile.ts', { spy: true });

/** Returns the arguments of each step from now on. */
function stepsFromNow() {
  vi.mocked(reconcile).mockClear();
  return () => vi.mocked(reconcile).mock.calls.map(([, subject, { known }]) => ({ ...subject, known }));
}

const scaleTo = (replicas: number) => (object) => Object.assign(object.spec, { replicas });
const touch = (note: string) => (object) => Object.assign(object.metadata, { labels: { note } });
const unpin = ({ spec }) => delete spec.selector[HASH_LABEL];

test('an idle watch makes its lists, opens one stream a kind, and leaves nothing behind', async () => {
  const rig = await new Rig().given(istioHosts());
  const watching = await rig.watch();
  expect(await watching.end()).toMatchObject({ listed: 1, steps: 0, failed: 0 });
  const resources = (method) =>
    rig.requests
      .filter((line) => line.startsWith(method))
      .map((line) => /([a-z]+)\?/.exec(line)[1])
      .sort()
      .join(' ');
  expect(resources('WATCH')).toBe(
    'analysisruns experiments jobs releasepolicies replicasets rollouts services virtualservices',
  );
  expect(resources('GET')).toBe(
    'analysisruns experiments jobs leases releasepolicies replicasets rollouts services virtualservices',
  );
  expect(rig.clock.nextAt()).toBeUndefined();
});

test('a scale edit is carried out at once, from the delivered object, and its echoes cost no step', async () => {
  const rig = await new Rig().given(blueGreen());
  rig.embedded.settings.controllerLagMs = 5000;
  await rig.watch();
  const stepsMade = stepsFromNow();
  const edited = rig.edit(scaleTo(6));
  await rig.clock.advance(0);
  expect(rig.sizes()).toEqual({ red: 6 });
  expect(stepsMade()).toEqual([{ kind: 'Rollout', namespace: 'shop', name: 'web', known: edited }]);
});

test('with no queue, one watch takes a release through its pauses, analysis and drain on time', async () => {
  const analysis = { templates: [{ templateName: 'health' }] };
  const manifests = [
    analysisTemplate({ count: 3 }),
    ...istioHosts({ steps: steps(20, '10s', { analysis }, 60) }),
  ];
  const rig = await new Rig().given(manifests);
  const watching = await rig.watch();
  rig.release('yellow');
  await rig.clock.advance(55_000);
  expect([rig.phase(), rig.sizes()]).toEqual(['Healthy', { red: 4, yellow: 4 }]);
  await rig.clock.advance(30_000);
  expect(rig.sizes()).toEqual({ red: 0, yellow: 4 });
  expect(await watching.end()).toMatchObject({ failed: 0 });
});

test('with no queue, a run that an earlier tick began is measured on time', async () => {
  const analysis = { templates: [{ templateName: 'health' }] };
  const rig = await new Rig().given([
    analysisTemplate(),
    ...basicCanary({ analysis, steps: steps(25, 'pause') }),
  ]);
  rig.release('yellow');
  await rig.sweepUntil(() => rig.phase() === 'Paused');
  const count = () => rig.embedded.list(KINDS.analysisRun)[0].status.metricResults[0].count;
  const before = count();
  await rig.watch();
  await rig.clock.advance(25_000);
  expect(count()).toBe(before + 2);
});

test('a watch keeps the timers that end before it does, and leaves the next one to the queue', async () => {
  const rig = await new Rig().given(basicCanary({ steps: steps(25, '20s', 50, '10m') }));
  const queue = recordingQueue();
  await rig.watch(60, { queue });
  rig.release('yellow');
  await rig.clock.advance(15_000);
  expect([rig.phase(), queue.sent.outcomes]).toEqual(['Paused', []]);
  await rig.clock.advance(15_000);
  expect(rig.get().status.currentStepIndex).toBe(3);
  expect(queue.sent.outcomes[0]).toMatchObject({ won: true, wakeInMs: expect.closeTo(600_000, -4) });
});

test('a wait that the watch has polled to its end starts a chain of wakes', async () => {
  const rig = await new Rig().given(basicCanary({ steps: steps(25, '20s') }));
  rig.embedded.settings.startMs = 600_000;
  const queue = recordingQueue();
  const watching = await rig.watch(60, { queue });
  rig.release('yellow');
  await watching.end();
  expect(queue.sent.outcomes).toMatchObject([{ won: true, writes: 0, polling: true }]);
});

test('edits that arrive during a step make one more step, after it, from the latest', async () => {
  const rig = await new Rig().given(blueGreen());
  await rig.watch();
  const stepsMade = stepsFromNow();
  vi.mocked(reconcile).mockImplementationOnce(async (_, subject) => {
    await rig.clock.sleep(1000);
    return { subject, won: false, writes: 0, polling: false, follow: [] };
  });
  for (const note of ['a', 'b', 'c', 'd']) {
    rig.edit(touch(note));
    await rig.clock.advance(100);
  }
  expect(stepsMade()).toHaveLength(1);
  await rig.clock.advance(60_000);
  expect(stepsMade().map(({ known }) => known.metadata.labels.note)).toEqual(['a', 'd']);
});

test("someone's change is not taken for an echo when a patch lands on top of it", async () => {
  const rig = await new Rig().given(blueGreen());
  await rig.watch();
  const stepsMade = stepsFromNow();
  const ref = refOf(rig.embedded.list(KINDS.replicaSet)[0]);
  vi.mocked(reconcile).mockImplementationOnce(async ({ cluster }, subject) => {
    await cluster.get(ref);
    rig.embedded.edit(ref, ({ metadata }) => Object.assign(metadata.annotations, { theirs: 'x' }));
    await cluster.patch(ref, { metadata: { annotations: { ours: 'x' } } });
    return { subject, won: false, writes: 1, polling: false, follow: [] };
  });
  rig.edit(touch('a'));
  await rig.clock.advance(0);
  expect(stepsMade()).toHaveLength(2);
});

test('a step that fails is tried again, less and less often', async () => {
  const rig = await new Rig().given(blueGreen());
  await rig.watch();
  rig.embedded.intercept = () => refuse(403);
  rig.edit(scaleTo(6));
  await rig.clock.advance(30_000);
  expect(rig.errors).toHaveLength(5);
  rig.embedded.intercept = undefined;
  await rig.clock.advance(1000);
  expect(rig.sizes()).toEqual({ red: 6 });
});

describe('events find their subject', () => {
  test('a reverted Service is restored at once', async () => {
    const rig = await new Rig().given(blueGreen());
    const hash = rig.selected('web-active');
    await rig.watch();
    rig.edit(unpin, { kind: KINDS.service, name: 'web-active' });
    await rig.clock.advance(0);
    expect(rig.selected('web-active')).toBe(hash);
  });

  test('so is a route of a kind that was first held after the watch began', async () => {
    const rig = new Rig();
    await rig.watch();
    rig.put('shop', istioHosts());
    await rig.clock.advance(120_000);
    rig.edit(({ spec }) => Object.assign(spec.http[0].route[1], { weight: 100 }), {
      kind: ROUTE_KINDS.virtualService,
    });
    await rig.clock.advance(0);
    expect(rig.get(ROUTE_KINDS.virtualService).spec.http[0].route[1].weight).toBe(0);
  });

  test('a Rollout that lacked its Service starts when that is created', async () => {
    const [active, ...others] = blueGreen();
    const rig = new Rig();
    rig.put('shop', others);
    await rig.watch(600, { queue: recordingQueue() });
    expect(rig.sizes()).toEqual({});
    rig.put('shop', [active]);
    await rig.clock.advance(0);
    expect(rig.sizes()).toEqual({ red: 4 });
  });

  test("an edit of a workloadRef's Deployment starts a release", async () => {
    const { template, selector } = rollout('canary').spec;
    const rig = await new Rig().given([
      { ...KINDS.deployment, metadata: { name: 'web' }, spec: { replicas: 0, selector, template } },
      rollout('canary', { spec: { template: undefined, workloadRef: { ...KINDS.deployment, name: 'web' } } }),
    ]);
    await rig.watch();
    rig.edit((deployment) => paint(deployment, 'yellow'), { kind: KINDS.deployment });
    await rig.clock.advance(0);
    expect(rig.sizes().yellow).toBeGreaterThan(0);
  });

  test('a Job wakes its run', async () => {
    const rig = new Rig();
    await rig.watch();
    const stepsMade = stepsFromNow();
    const run = rig.embedded.put({
      ...KINDS.analysisRun,
      metadata: { namespace: 'shop', name: 'check' },
      spec: analysisTemplate({ interval: '1h' }).spec,
    });
    await rig.clock.advance(0);
    const before = stepsMade().length;
    const labels = { 'analysisrun.argoproj.io/uid': run.metadata.uid };
    rig.put('shop', [
      { ...KINDS.job, metadata: { name: 'job', labels, ownerReferences: [ownedBy(run)] }, spec: {} },
    ]);
    await rig.clock.advance(0);
    expect(stepsMade().slice(before)).toMatchObject([{ kind: 'AnalysisRun', name: 'check' }]);
  });

  test('a Rollout that is handed to another instance is left alone, with all that is its', async () => {
    const rig = await new Rig().given(blueGreen());
    await rig.watch();
    const stepsMade = stepsFromNow();
    rig.edit(({ metadata }) => Object.assign(metadata, { labels: { [INSTANCE_LABEL]: 'argo' } }));
    await rig.clock.advance(0);
    rig.edit(unpin, { kind: KINDS.service, name: 'web-active' });
    rig.embedded.edit(refOf(rig.embedded.list(KINDS.replicaSet)[0]), scaleTo(1));
    await rig.clock.advance(5000);
    expect(stepsMade()).toEqual([]);
  });
});

describe('streams', () => {
  test('that are closed are opened again, and what happened meanwhile is found', async () => {
    const rig = await new Rig().given(blueGreen());
    await rig.watch();
    rig.embedded.endWatches();
    rig.edit(scaleTo(5));
    await rig.clock.advance(1000);
    expect(rig.sizes()).toEqual({ red: 5 });
    rig.edit(scaleTo(6));
    await rig.clock.advance(0);
    expect([rig.sizes(), rig.errors]).toEqual([{ red: 6 }, []]);
  });

  test('that keep ending in an error are not reopened in a tight loop', async () => {
    const rig = new Rig();
    rig.embedded.intercept = ({ path }) => (/rollouts\?.*watch=true/.test(path) ? refuse(410) : undefined);
    await (await rig.watch(60)).end();
    expect(rig.requests.filter((line) => /^WATCH.*rollouts\?/.test(line))).toHaveLength(7);
  });

  test('that are forbidden are reported once, and the others go on', async () => {
    const rig = await new Rig().given(blueGreen());
    rig.embedded.intercept = ({ path }) => (path.includes('/jobs') ? refuse(403) : undefined);
    await rig.watch();
    await rig.clock.advance(60_000);
    rig.edit(scaleTo(6));
    await rig.clock.advance(0);
    expect([rig.sizes(), rig.errors]).toEqual([{ red: 6 }, [expect.stringContaining('Job')]]);
  });

  test('are given up if Argo has started by the time they are listed again', async () => {
    const rig = await new Rig().given(blueGreen());
    const watching = await rig.watch();
    rig.embedded.put(argoLease(rig.clock.now()));
    rig.embedded.endWatches();
    await rig.clock.advance(1000);
    rig.edit(scaleTo(6));
    await watching.end();
    expect([rig.writes, rig.errors]).toEqual([[], [expect.stringContaining('Argo Rollouts is running')]]);
  });
});

test.each([
  ['its time', () => {}, 5000],
  ['its signal', (controller) => controller.abort(), 3000],
])('a watch ends at %s, and its timers with it', async (_, stop, afterMs) => {
  const rig = await new Rig().given(basicCanary({ steps: steps(25, '20s') }));
  const controller = new AbortController();
  const startedAt = rig.clock.now();
  const watching = await rig.watch(5, { signal: controller.signal });
  rig.release('yellow');
  await rig.clock.advance(3000);
  stop(controller);
  await watching.end();
  expect(rig.clock.now() - startedAt).toBe(afterMs);
  rig.requests.length = 0;
  rig.edit(scaleTo(6));
  await rig.clock.runUntilIdle();
  expect(rig.requests).toEqual([]);
});
