import { Session } from 'node:inspector/promises';
import { describe, expect, test } from 'vitest';
import { basicCanary, istioHosts, steps } from '../support/builders.ts';
import { World } from '../support/world.ts';

const MAX_STEPS = 1000;
const MAX_REPLICAS = 10_000;

const idle = (count: number) => steps(...Array(count - 1).fill(0), 'pause');

/** How many functions of the planner `work` calls. Unlike its time, that is the same on every machine. */
async function callsIn(work: () => Promise<unknown>) {
  const session = new Session();
  session.connect();
  try {
    await session.post('Profiler.enable');
    await session.post('Profiler.startPreciseCoverage', { callCount: true });
    await work();
    const { result } = await session.post('Profiler.takePreciseCoverage');
    await session.post('Profiler.stopPreciseCoverage');
    const functions = result.filter(({ url }) => url.includes('/lib/core/')).flatMap((one) => one.functions);
    return functions.reduce((sum, { ranges }) => sum + ranges[0].count, 0);
  } finally {
    session.disconnect();
  }
}

describe('up to the limit, four times the size costs no more than about four times as much', () => {
  async function expectLinear(limit: number, costOf: (size: number) => Promise<number>) {
    const quarter = await costOf(limit / 4);
    expect(quarter).toBeGreaterThan(1000);
    expect(await costOf(limit)).toBeLessThan(5 * quarter);
  }

  test.each([
    ['a router', istioHosts],
    ['no router', basicCanary],
  ])('in steps, with %s', (_, build) =>
    expectLinear(MAX_STEPS, async (count) => {
      const world = await World.given(build({ steps: idle(count) }));
      return callsIn(async () => {
        await world.release('yellow');
        await world.untilPhase('Paused', count - 1);
      });
    }),
  );

  test('in replicas', () =>
    expectLinear(MAX_REPLICAS, async (replicas) => {
      const world = new World({ embedded: { controllers: false } });
      const calls = await callsIn(async () => {
        await world.apply(basicCanary({ replicas, steps: steps(33, 'pause') }));
        await world.release('yellow');
      });
      expect(Math.max(...Object.values(world.sizes))).toBeGreaterThan(replicas / 2);
      return calls;
    }));
});

describe.each([
  ['steps', { steps: idle(MAX_STEPS + 1) }, /strategy\.canary\.steps.*1,?000/],
  ['replicas', { replicas: 2 ** 31 - 1 }, /replicas.*10,?000/],
])('a Rollout with too many %s', (_, options, naming) => {
  test('is refused by the API, which names the field and the limit, and applies nothing', async () => {
    const world = new World({ embedded: { controllers: false } });
    const body = basicCanary(options)
      .map((object) => JSON.stringify(object))
      .join('\n---\n');
    const reply = await world.request('POST', '/clusters/default/namespaces/shop/manifests', body);
    expect(`${reply.statusCode}`).toMatch(/^4/);
    expect(reply.body).toMatch(naming);
    expect(world.writes).toBe(0);
  });

  test('is Degraded if it arrives another way, and stable goes on serving', async () => {
    const world = await World.given(istioHosts());
    world.embedded.setPodQuota('shop', 20);
    await world.apply(istioHosts({ colour: 'yellow', ...options }));
    await world.advance(60);
    expect(world.status.message).toMatch(naming);
    expect([world.status.phase, world.traffic()]).toEqual(['Degraded', { red: 100 }]);
    expect(world.sizes.red).toBeLessThanOrEqual(MAX_REPLICAS);
  });
});
