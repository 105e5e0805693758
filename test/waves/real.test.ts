import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { RBAC_GROUP } from '../../lib/operations/rbac.ts';
import { FreshProcesses } from '../real/fresh-processes.ts';
import { example } from '../support/builders.ts';
import { alarmsAt } from '../support/cloudwatch.ts';
import { Waves } from '../support/laws/waves.ts';
import { eksForTest } from '../support/loopback-cluster.ts';
import { listen, OWN_ROLE } from '../support/loopback-eks.ts';
import { findMoto, startMoto } from '../support/moto.ts';
import { type Stage, stageForFile } from '../support/real-stage.ts';

const BAKE_SECONDS = 3;
const MAX_TICKS = 60;

const [east, west] = (await findMoto())
  ? await Promise.all([0, 1].map(() => stageForFile({ routerCrds: false })))
  : [];

/** Has EKS describe a stage, so that the functions find it by name. While its API server is down, it hangs up. */
async function describedBy(eks, name: string, { transport }: Stage) {
  const server = await listen(async (request, response) => {
    const { method, url: path, headers } = request;
    const reply = eks.userOf(headers.authorization.replace('Bearer ', ''), name)
      ? await transport.send({ method, path, headers, body: await text(request) }).catch(() => undefined)
      : { status: 401 };
    if (reply) response.writeHead(reply.status, reply.headers).end(reply.body);
    else response.destroy();
  });
  onTestFinished(server.close);
  eks.add(name, server.url, 'unused over plain HTTP');
  eks.entries.set(`${name} ${OWN_ROLE}`, [RBAC_GROUP]);
}

/** The demo's example in three waves, which go east, west and east again. Each has an alarm of its own. */
async function fleetOf() {
  const [eks, moto] = await Promise.all([eksForTest(), startMoto()]);
  onTestFinished(() => moto.stop());
  const stages = { east, west };
  for (const [name, stage] of Object.entries(stages)) await describedBy(eks, name, stage);
  const sluice = new FreshProcesses(east, {
    ...Object.fromEntries(Object.entries(process.env).filter(([key]) => key.startsWith('AWS_'))),
    AWS_ENDPOINT_URL_CLOUDWATCH: moto.url,
    SLUICE_CLUSTERS: 'east,west',
  });
  const [cloudWatch, waves, worlds] = [alarmsAt(moto.url), new Waves(), []];
  for (const clusterName of ['east', 'west', 'east']) {
    const world = Object.assign(await stages[clusterName].world(sluice), { clusterName });
    world.laws.join(clusterName, waves);
    const [before, alarm] = [worlds.at(-1), `wave-${worlds.length + 1}`];
    await cloudWatch.put(alarm);
    await world.apply(
      example('waves', ({ metadata, spec }) => {
        spec.strategy.blueGreen.scaleDownDelaySeconds = 2;
        metadata.annotations = {
          'sluice/alarms': alarm,
          'sluice/bake': `${BAKE_SECONDS}s`,
          'sluice/after': before && `${before.clusterName}/${before.namespace}/web`,
        };
      }),
    );
    worlds.push(world);
  }
  async function tickUntil(condition: () => unknown) {
    for (let ticks = 0; !condition(); ticks++) {
      expect(ticks, worlds.map(({ story }) => story).join('\n\n')).toBeLessThan(MAX_TICKS);
      await setTimeout(1000);
      await sluice.tick();
      for (const world of worlds) await world.settle();
    }
  }
  return { worlds, sluice, cloudWatch, tickUntil };
}

function keepSending(worlds) {
  const timer = setInterval(() => {
    for (const { proxy, namespace } of worlds) proxy.send(`service/${namespace}/web-active`, 5, Date.now());
  }, 100);
  onTestFinished(() => clearInterval(timer));
}

const requestsTo = (colour: string) => (world) => world.proxy.tally.served[world.hash(colour)] ?? 0;
const hasStable = (colour: string) => (world) =>
  world.status.phase === 'Healthy' && world.status.stableRS === world.hash(colour);

test.skipIf(!west)(
  'on two real control planes, with a new process for each invocation, a good version crosses three waves and an outage, and a bad one stops at the first',
  { timeout: 600_000 },
  async () => {
    const { worlds, sluice, cloudWatch, tickUntil } = await fleetOf();
    const [first, second, third] = worlds;
    await tickUntil(() => worlds.every(hasStable('red')));
    await setTimeout(1000);
    for (const world of worlds) world.begin();
    keepSending(worlds);

    for (const world of worlds.toReversed()) await world.release('yellow');
    await tickUntil(() => hasStable('yellow')(second));
    await west.plane.stoppedWhile(async () => {
      // By the clock, the second wave's bake is over. Nobody can know how it went.
      await third.scale(3);
      await setTimeout(BAKE_SECONDS * 1000);
      const { clusters } = await sluice.tick();
      expect(clusters).toMatchObject({ east: { failed: 0 }, west: { error: expect.any(String) } });
      await third.until(() => third.pods('red').length === 3);
      expect(third.status.message).toContain(`upstream west/${second.namespace}/web cannot be read`);
      expect(third.created).toEqual(['red']);
    });
    await tickUntil(() => worlds.every(hasStable('yellow')) && worlds.every(requestsTo('yellow')));
    const switches = worlds.map((world) => world.timeOf('route web-active red -> yellow'));
    expect(switches[1] - switches[0]).toBeGreaterThan(BAKE_SECONDS);
    expect(switches[2] - switches[1]).toBeGreaterThan(BAKE_SECONDS);

    for (const world of worlds) await world.release('blue');
    await tickUntil(() => hasStable('blue')(first));
    await first.until(() => requestsTo('blue')(first) > 0);
    first.laws.seeAlarms({ 'wave-1': 'ALARM' }, Date.now());
    await cloudWatch.set('wave-1', 'ALARM');
    await tickUntil(() => first.sizes.blue === 0);
    expect([first.status.message, first.traffic()]).toEqual([
      expect.stringMatching(/rolled back.*wave-1/),
      { yellow: 100 },
    ]);
    for (const follower of [second, third]) {
      expect(follower.status.message).toContain('rejected shop/web:blue');
      expect([requestsTo('blue')(follower), follower.created]).toEqual([
        0,
        expect.not.arrayContaining(['blue']),
      ]);
    }
    expect(worlds.map(({ proxy: { tally } }) => tally.failed + tally.unrouted)).toEqual([0, 0, 0]);
  },
);
