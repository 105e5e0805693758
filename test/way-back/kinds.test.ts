/** Law 8, for each kind of object that a release reads or writes, with those requests refused for good. */
import { describe, expect, test } from 'vitest';
import { send, wordsIn } from './moves.ts';
import { type Access, askedBy, refuse, WORDS } from './refusals.ts';
import { SCENES, underWay } from './scenes.ts';

/** What the law lets a refusal prevent. Everything else must happen. */
type Loss = 'traffic' | 'scaling';

type Row = [access: Access, resource: string, scene: string, ...lost: Loss[]];

/** An update is conditional on a read, so an object that cannot be read cannot be written either. */
const both = (resource: string, scene: string, ...lost: Loss[]): Row[] => [
  ['reads', resource, scene, ...lost],
  ['writes', resource, scene, ...lost],
];

const TABLE: Row[] = [
  ...both('replicasets', 'istio', 'scaling'),
  ...both('replicasets', 'blue-green', 'scaling'),
  ...both('replicasets', 'no router', 'scaling', 'traffic'),
  ['reads', 'pods', 'istio'],
  ['reads', 'pods', 'blue-green'],
  ['reads', 'pods', 'no router'],
  ['writes', 'pods', 'pod metadata'],
  ['writes', 'pods/eviction', 'restart'],
  ...both('services', 'istio'),
  ...both('services', 'blue-green', 'traffic'),
  ...both('destinationrules', 'istio-subsets'),
  ...both('virtualservices', 'istio', 'traffic'),
  ...both('ingresses', 'alb', 'traffic'),
  ...both('ingresses', 'nginx', 'traffic'),
  ...both('httproutes', 'gateway-http', 'traffic'),
  ...both('grpcroutes', 'gateway-grpc', 'traffic'),
  ...both('tcproutes', 'gateway-tcp', 'traffic'),
  ...both('tlsroutes', 'gateway-tls', 'traffic'),
  ...both('traefikservices', 'traefik', 'traffic'),
  ...both('trafficsplits', 'smi', 'traffic'),
  ['reads', 'targetgroupbindings', 'verified balancer'],
  ...both('analysisruns', 'analyses'),
  ...both('jobs', 'analyses'),
  ['reads', 'analysistemplates', 'analyses'],
  ['reads', 'clusteranalysistemplates', 'analyses'],
  ['reads', 'secrets', 'analyses'],
  ...both('experiments', 'experiment'),
  ...both('deployments', 'deployment'),
  ['reads', 'podtemplates', 'pod template'],
  ['writes', 'events', 'istio'],
  ['reads', 'leases', 'istio'],
  ['writes', 'rollouts/status', 'istio'],
];

/** Without these no abort can be recorded, so they have tests of their own. */
const ROLLOUT = ['reads rollouts', 'writes rollouts'];

test('the table has every kind that releases ask for, and no other', async () => {
  const asked = new Set<string>();
  for (const scene of Object.values(SCENES)) {
    const world = await underWay(scene, ({ embedded }) => {
      embedded.intercept = (request) => {
        const { access, resource } = askedBy(request) ?? {};
        if (access) asked.add(`${access} ${resource}`);
      };
    });
    await scene.chore?.(world);
    await world.abort();
    await world.advance(60);
    await world.promote({ full: true });
    await world.untilPhase('Healthy');
  }
  expect(asked).toEqual(new Set([...TABLE.map(([access, resource]) => `${access} ${resource}`), ...ROLLOUT]));
});

/** The API records an abort itself. One by the plugin has first to be noticed, by a watch or a sweep. */
describe.each([
  [500, 'the API', async (world) => expect(await world.abort()).toMatchObject({ aborted: true })],
  [403, 'the plugin', (world) => world.patchStatus({ abort: true })],
])('with a %i, an abort from %s does all that it can', (status, _, abort) => {
  test.each(TABLE)('while %s of %s are refused (%s)', async (access, resource, scene, ...lost) => {
    const world = await underWay(SCENES[scene]);
    const refusal = refuse(world, { resource, access, status });
    await SCENES[scene].chore?.(world);
    await abort(world);
    await world.advance(70);
    expect(await world.view()).toMatchObject({ aborted: true, phase: 'Degraded' });
    if (!lost.includes('traffic')) expect(world.traffic(), world.story).toEqual({ red: 100 });

    const scaledAt = world.clock.now();
    await world.scale(6);
    await world.advance(70);
    if (!lost.includes('scaling')) expect(world.sizes.red, world.story).toBeGreaterThanOrEqual(6);
    expect(refusal.times).not.toEqual([]);
    // What an aborted release no longer asks for, such as a metric's Secret, is the cause of nothing.
    if (lost.length > 0 || refusal.times.at(-1) >= scaledAt) {
      expect(wordsIn(await world.view())).toContain(WORDS);
      if (resource !== 'rollouts/status') expect(world.status.message).toContain(WORDS);
    }

    await refusal.lift();
    await world.until(
      () => world.sizes.red === 6 && world.sizes.yellow === 0 && !world.status.message.includes(WORDS),
    );
    await world.advance(60);
    expect([world.traffic(), world.status.phase]).toEqual([{ red: 100 }, 'Degraded']);
    expect(wordsIn(await world.view())).not.toContain(WORDS);
  });
});

describe.each([403, 500])('while the Rollout answers %i', (status) => {
  test.each(['reads', 'writes'] as const)("to %s, an abort fails with the server's words", async (access) => {
    const world = await underWay(SCENES.istio);
    const refusal = refuse(world, { resource: 'rollouts', access, status });
    const reply = await send(world, 'abort');
    expect(reply.status).toBeGreaterThanOrEqual(400);
    expect(reply.detail).toContain(WORDS);
    await refusal.lift();
    await world.abort();
    expect(world.traffic()).toEqual({ red: 100 });
  });

  test('to writes, stable still follows replicas, and status names the cause', async () => {
    const world = await underWay(SCENES.istio);
    refuse(world, { resource: 'rollouts', access: 'writes', status });
    await world.scale(6);
    await world.advance(70);
    expect(world.sizes.red).toBe(6);
    expect(world.status.message).toContain(WORDS);
  });
});
