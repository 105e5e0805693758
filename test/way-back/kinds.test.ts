/** Law 8, for each kind of object that a release reads or writes, with those requests refused for good. */

import { describe, expect, test } from 'vitest';
import { istioHosts, steps } from '../support/builders.ts';
import { sampled } from '../support/sample.ts';
import { World } from '../support/world.ts';
import { inBackground, measured, pausedOn, send, servesAlone, watching, wordsIn } from './moves.ts';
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
  ...both('routes', 'openshift', 'traffic'),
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
  ['reads', 'releasepolicies', 'policy'],
  ['reads', 'releaseapprovals', 'policy'],
  ['writes', 'rollouts/status', 'istio'],
];

/** Only a measurement reads these, so the cause is named until the abort ends the analysis. */
const MEASURED = ['secrets'];

/** Without these no abort can be recorded, so they have tests of their own. */
const ROLLOUT = ['reads rollouts', 'writes rollouts'];

/** A watch that is refused leaves it to the next sweep, which is at most a minute away. */
async function soon(world, condition: () => unknown) {
  const end = world.clock.now() + 65_000;
  await world.until(() => condition() || world.clock.now() > end);
  expect(condition(), `${condition}\n${world.story}`).toBeTruthy();
}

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
    await world.until(() => world.sizes.yellow === 0);
  }
  expect(asked).toEqual(new Set([...TABLE.map(([access, resource]) => `${access} ${resource}`), ...ROLLOUT]));
});

/** The API records an abort itself. One by the plugin has first to be noticed, by a watch or a sweep. */
describe.each([
  [500, 'the API', async (world) => expect(await world.abort()).toMatchObject({ aborted: true })],
  [403, 'the plugin', (world) => world.patchStatus({ abort: true })],
])('with a %i, an abort from %s does all that it can', (status, _, abort) => {
  test.each(sampled(TABLE, status === 500))(
    'while %s of %s are refused (%s)',
    async (access, resource, scene, ...lost) => {
      const world = await underWay(SCENES[scene]);
      const refusal = refuse(world, { resource, access, status });
      await SCENES[scene].chore?.(world);
      const early = MEASURED.includes(resource);
      const cause = early && status === 403 ? 'Sluice may not read Secret shop/keys' : WORDS;
      const named = async () => {
        if (resource !== 'rollouts/status') await soon(world, () => world.status.message.includes(cause));
        expect(wordsIn(await world.view())).toContain(cause);
      };
      if (early) await named();
      await abort(world);
      await soon(world, () => lost.includes('traffic') || servesAlone(world, 'red'));
      expect(await world.view()).toMatchObject({ aborted: true, phase: 'Degraded' });

      await world.scale(6);
      await soon(world, () => lost.includes('scaling') || world.sizes.red >= 6);
      await soon(world, () => refusal.times.length > 0);
      if (!early) await named();

      await refusal.lift();
      await world.until(
        () => world.sizes.red === 6 && world.sizes.yellow === 0 && !world.status.message.includes(cause),
      );
      expect([world.traffic(), world.status.phase]).toEqual([{ red: 100 }, 'Degraded']);
    },
  );
});

test("a Rollout that is not yet Sluice's says that it waits for the check for Argo", async () => {
  const world = new World({ drive: 'sweep' });
  const refusal = refuse(world, { resource: 'leases', access: 'reads', status: 500 });
  await world.apply(SCENES.istio.manifests);
  await soon(world, () => world.status?.message?.includes(WORDS));
  expect([wordsIn(await world.view()), world.replicaSets]).toEqual([expect.stringContaining(WORDS), []]);
  await refusal.lift();
  await world.untilPhase('Healthy');
});

test('an analysis goes on, and aborts, while the check for Argo fails', async () => {
  const { world, metric } = await measured(
    [watching(), ...istioHosts({ steps: steps(50, 'pause'), ...inBackground })],
    { drive: 'sweep' },
  );
  await pausedOn(world, 'yellow');
  refuse(world, { resource: 'leases', access: 'reads', status: 500 });
  metric.value = 0;
  await world.untilPhase('Degraded');
  expect(world.traffic()).toEqual({ red: 100 });
});

test('a release that waits for a Secret that cannot be read says why', async () => {
  const { world } = await measured(SCENES.analyses.manifests, { drive: 'sweep' });
  const refusal = refuse(world, { resource: 'secrets', access: 'reads', status: 500 });
  await world.release('yellow');
  await soon(world, () => world.status.message?.includes(WORDS));
  expect(world.traffic()).toEqual({ red: 100 });
  await refusal.lift();
  await world.until(() => world.traffic().yellow);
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
