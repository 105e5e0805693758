/** Requests do not vary from run to run, so each count is exact. One that rises needs a reason; docs/performance.md has the times. */
import { expect, test } from 'vitest';
import { KINDS, refOf } from '../../../lib/core/kube/kube.ts';
import { ROUTE_KINDS } from '../../../lib/core/routers/kinds.ts';
import { reconcile } from '../../../lib/reconcile/step/reconcile.ts';
import { istioHosts, steps } from '../../support/builders.ts';
import { Rig } from '../sweep/rig.ts';

const WEB = { kind: 'Rollout', namespace: 'shop', name: 'web' } as const;

/** Such as `PUT rollouts/status`. */
function summaryOf(line: string) {
  if (line.startsWith('WATCH')) return 'WATCH';
  const [, method, resource, subresource = ''] =
    /^(\w+) .*\/(?:shop|sluice\.dev\/\w+)\/(\w+)(?:\/[^/?]+(\/\w+)?)?/.exec(line);
  return `${method} ${resource}${subresource}`;
}

function countsOf(lines: string[]) {
  const counts = {};
  for (const summary of lines.map(summaryOf)) counts[summary] = (counts[summary] ?? 0) + 1;
  return counts;
}

/** The requests that a change causes under the watch, up to and with the first that matches. */
async function requestsUntil(last: string, rig: Rig, change: (rollout) => void) {
  rig.requests.length = 0;
  rig.edit(change);
  await rig.clock.advance(0);
  const summaries = rig.requests.map(summaryOf).filter((summary) => summary !== 'WATCH');
  return summaries.slice(0, summaries.indexOf(last) + 1);
}

async function watched(options: object) {
  const rig = await new Rig().given(istioHosts(options));
  await rig.watch();
  return rig;
}

async function pausedCanary() {
  const rig = await watched({ steps: steps(25, { pause: {} }, 75, { pause: {} }) });
  rig.release('yellow');
  await rig.clock.advance(60_000);
  expect(rig.phase()).toBe('Paused');
  return rig;
}

/** Side by side, so they take one round trip. The Rollout itself came with the event. */
const READS = [
  'GET replicasets',
  'GET pods',
  'GET ingresses',
  'GET targetgroupbindings',
  'GET targetgroupbindings',
  'GET releasepolicies',
  'GET services',
  'GET services',
  'GET virtualservices',
];

test('a step at rest reads each object once, and writes nothing', async () => {
  const rig = await new Rig().given(istioHosts());
  await rig.clock.run(reconcile(rig.context, WEB, { until: rig.clock.now() + 10_000 }));
  const reads = READS.filter((read) => !/ingresses|targetgroupbindings/.test(read));
  expect(rig.requests.map(summaryOf)).toEqual(['GET rollouts', ...reads]);
});

test('a scale edit resizes the ReplicaSet after one round of reads and the state', async () => {
  const requests = await requestsUntil('PATCH replicasets', await watched({}), ({ spec }) => spec.replicas++);
  expect(requests).toEqual([...READS, 'PUT rollouts', 'PATCH replicasets']);
});

/** How many requests in a row it takes, each of 10 ms, until this comes true. */
async function roundTripsUntil(done: () => boolean, rig: Rig, change: (rollout) => void) {
  rig.delayMs = () => 10;
  rig.edit(change);
  let roundTrips = 0;
  for (; !done() && roundTrips < 20; roundTrips++) await rig.clock.advance(10);
  return roundTrips;
}

const abort = ({ status }) => Object.assign(status, { abort: true });
const isOnStable = (rig: Rig) => () =>
  rig.get(ROUTE_KINDS.virtualService).spec.http[0].route[0].weight === 100;

test('a promote is the state and then the ReplicaSet', async () => {
  const rig = await pausedCanary();
  const size = rig.sizes().yellow;
  const promote = ({ status }) => delete status.pauseConditions;
  expect(await roundTripsUntil(() => rig.sizes().yellow > size, rig, promote)).toBe(2);
});

test('an abort is the state and then the route', async () => {
  const rig = await pausedCanary();
  rig.requests.length = 0;
  expect(await roundTripsUntil(isOnStable(rig), rig, abort)).toBe(2);
  expect(rig.writes.slice(0, 2).map(summaryOf)).toEqual(['PUT rollouts', 'PUT virtualservices']);
});

test('an abort of a release that an earlier tick left paused takes one round of reads more', async () => {
  const rig = await new Rig().given(istioHosts({ steps: steps(25, { pause: {} }) }));
  rig.release('yellow');
  await rig.sweepUntil(({ steps }) => steps === 0);
  await rig.watch();
  expect(await roundTripsUntil(isOnStable(rig), rig, abort)).toBe(3);
});

test('a pod that becomes ready before the others costs no read', async () => {
  const rig = await watched({ replicas: 8, steps: steps(100, { pause: {} }) });
  rig.embedded.settings.startMs = 600_000;
  rig.release('yellow');
  await rig.clock.advance(100);
  rig.requests.length = 0;
  const [first] = rig.embedded
    .list(KINDS.pod)
    .filter(({ status }) => status?.conditions?.[0]?.status !== 'True');
  rig.embedded.edit(refOf(first), ({ status }) =>
    Object.assign(status, { conditions: [{ type: 'Ready', status: 'True' }] }),
  );
  await rig.clock.advance(900);
  expect(rig.requests.map(summaryOf)).toEqual(['PUT rollouts/status']);
  expect(rig.get().status.readyReplicas).toBe(9);
});

test('a five-step canary stays within its requests', async () => {
  const rig = await watched({ replicas: 5, steps: steps(20, '1s', 50, '1s', 80) });
  rig.requests.length = 0;
  rig.release('yellow');
  await rig.clock.advance(120_000);
  expect([rig.phase(), rig.sizes()]).toEqual(['Healthy', { red: 0, yellow: 5 }]);
  expect(countsOf(rig.requests)).toMatchInlineSnapshot(`
    {
      "GET ingresses": 6,
      "GET pods": 6,
      "GET releasepolicies": 6,
      "GET replicasets": 6,
      "GET rollouts": 11,
      "GET services": 12,
      "GET targetgroupbindings": 12,
      "GET virtualservices": 6,
      "PATCH replicasets": 8,
      "POST events": 25,
      "POST replicasets": 1,
      "PUT rollouts": 10,
      "PUT rollouts/status": 10,
      "PUT services": 4,
      "PUT virtualservices": 7,
      "WATCH": 1,
    }
  `);
});
