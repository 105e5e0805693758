/** Requests do not vary from run to run, so each count is exact. One that rises needs a reason; docs/performance.md has the times. */
import { expect, test } from 'vitest';
import { ROUTE_KINDS } from '../../../lib/core/routers/kinds.ts';
import { reconcile } from '../../../lib/reconcile/step/reconcile.ts';
import { istioHosts, steps } from '../../support/builders.ts';
import { Rig } from '../sweep/rig.ts';

const WEB = { kind: 'Rollout', namespace: 'shop', name: 'web' } as const;

/** Such as `PUT rollouts/status`. */
function summaryOf(line: string) {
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
  const summaries = rig.requests.map(summaryOf);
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

test('a promote grows the canary after one round of reads and the state', async () => {
  const promote = ({ status }) => delete status.pauseConditions;
  const requests = await requestsUntil('PATCH replicasets', await pausedCanary(), promote);
  expect(requests).toEqual([...READS, 'PUT rollouts', 'PATCH replicasets']);
});

test('an abort moves the route after one round of reads, the state and one round of stamps', async () => {
  const rig = await pausedCanary();
  rig.delayMs = () => 10;
  rig.requests.length = 0;
  rig.edit(({ status }) => Object.assign(status, { abort: true }));
  const weight = () => rig.embedded.list(ROUTE_KINDS.virtualService)[0].spec.http[0].route[0].weight;
  let roundTrips = 0;
  for (; weight() < 100 && roundTrips < 20; roundTrips++) await rig.clock.advance(10);
  expect(roundTrips).toBe(4);
});

test('a five-step canary stays within its requests', async () => {
  const rig = await watched({ replicas: 5, steps: steps(20, '1s', 50, '1s', 80) });
  rig.requests.length = 0;
  rig.release('yellow');
  await rig.clock.advance(120_000);
  expect([rig.phase(), rig.sizes()]).toEqual(['Healthy', { red: 0, yellow: 5 }]);
  expect(countsOf(rig.requests)).toMatchInlineSnapshot(`
    {
      "GET ingresses": 17,
      "GET pods": 17,
      "GET releasepolicies": 17,
      "GET replicasets": 17,
      "GET rollouts": 9,
      "GET services": 34,
      "GET targetgroupbindings": 34,
      "GET virtualservices": 17,
      "PATCH replicasets": 8,
      "POST events": 25,
      "POST replicasets": 1,
      "PUT rollouts": 10,
      "PUT rollouts/status": 17,
      "PUT services": 4,
      "PUT virtualservices": 7,
    }
  `);
});
