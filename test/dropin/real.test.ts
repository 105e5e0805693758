import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { HASH_LABEL } from '../../lib/core/kube/keys.ts';
import { blueGreen, istioHosts, paint, steps } from '../support/builders.ts';
import { waitFor } from '../support/processes.ts';
import { cli } from '../support/real-sluice.ts';
import { stageForFile } from '../support/real-stage.ts';
import { findTools, TOOLS } from '../support/tools.ts';
import { borrowing, migrate, sizeOfDeployment } from './deployment.ts';
import { QUICK } from './plugin-suite.ts';

const tools = await findTools(TOOLS.kubectl);
const controllers = ['horizontal-pod-autoscaler-controller', 'disruption-controller'];
const stage = tools && (await stageForFile({ crds: true, controllers }));

async function kubectl(world, line: string, items: object[] = []) {
  const { kubeconfig, dir } = stage.plane;
  const flags = [
    '--kubeconfig',
    kubeconfig,
    '--cache-dir',
    dir,
    '-n',
    world.namespace,
    '--request-timeout=3m',
  ];
  // Validation would have the server build its whole OpenAPI document, which takes longer than the tests.
  if (line.startsWith('apply')) flags.push('--validate=false');
  const running = promisify(execFile)(tools.kubectl, [...line.split(' '), ...flags]);
  running.child.stdin.end(
    items.length > 0 ? JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) : undefined,
  );
  return (await running).stdout;
}

/** A canary with no `replicas` in Git, paused at 25%. */
async function pausedBy(apply: string) {
  const world = await stage.world();
  const git = istioHosts({ ...QUICK, steps: steps(25, 'pause') });
  const [rollout, routes] = [git.at(-1), git.slice(0, -1)];
  delete rollout.spec.replicas;
  world.name = 'web';
  await kubectl(world, `${apply} -f -`, git);
  await world.untilPhase('Healthy');
  await kubectl(world, 'scale rollout/web --replicas=3');
  await world.untilPhase('Healthy');
  world.begin();
  paint(rollout, 'yellow');
  await kubectl(world, `${apply} -f -`, [rollout]);
  await world.untilPhase('Paused');
  await world.advance(2.5);
  return { world, rollout, routes };
}

const ownersOf = async (world, kind: string) =>
  JSON.parse(await kubectl(world, `get ${kind} web -o json --show-managed-fields`))
    .metadata.managedFields.filter(({ fieldsV1 }) => fieldsV1['f:spec'])
    .map(({ manager }) => manager);

describe.runIf(stage).concurrent('on a real control plane', () => {
  test('client-side apply leaves the release, the size and the selectors alone', async () => {
    const { world, rollout, routes } = await pausedBy('apply');
    world.begin();
    await kubectl(world, 'apply -f -', [rollout, ...routes.slice(0, 2)]);
    await world.advance(1);
    expect([world.journal, world.sizes]).toEqual([[], { red: 3, yellow: 1 }]);

    // It replaces a list whole.
    await kubectl(world, 'apply -f -', routes);
    await world.until(() => world.journal.some(({ line }) => line.includes('web-canary 25')));
    expect(world.traffic()).toEqual({ red: 75, yellow: 25 });
  });

  test('server-side apply meets no conflict in mid-release, and the routes are restored', async () => {
    const apply = 'apply --server-side';
    const { world, rollout, routes } = await pausedBy(apply);
    const [, , virtualService] = routes;
    world.begin();
    await kubectl(world, `${apply} -f -`, [rollout, ...routes]);
    await world.until(() => world.journal.some(({ line }) => line.includes('web-canary 25')));
    // kubectl applies the objects one by one, so a Service may be pinned again only after the weights.
    await world.until(() => world.traffic().yellow === 25);
    expect([world.sizes, world.traffic()]).toEqual([
      { red: 3, yellow: 1 },
      { red: 75, yellow: 25 },
    ]);

    await world.promote();
    await world.until(() => world.sizes.red === 0);
    await world.untilPhase('Healthy');
    await waitFor(
      'ownership to end',
      async () => !(await ownersOf(world, 'virtualservice')).includes('sluice'),
    );
    virtualService.spec.http[0].timeout = '5s';
    await kubectl(world, `${apply} -f -`, [virtualService]);
    await world.advance(1);
    expect([world.object('VirtualService').spec, world.traffic()]).toEqual([
      virtualService.spec,
      { yellow: 100 },
    ]);
  });

  test('a HorizontalPodAutoscaler scales a Rollout in mid-release', async () => {
    const world = await stage.given(blueGreen({ ...QUICK, autoPromotionEnabled: false }));
    await world.release('yellow');
    await world.untilPhase('Paused');
    const scaleTargetRef = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout', name: 'web' };
    const spec = { scaleTargetRef, minReplicas: 3, maxReplicas: 5 };
    await world.apply({
      apiVersion: 'autoscaling/v2',
      kind: 'HorizontalPodAutoscaler',
      metadata: { name: 'web' },
      spec,
    });
    await world.until(() => world.behind('web-active') === 'red/3' && world.status.HPAReplicas === 3);
    expect(world.status.selector).toBe(`app=web,${HASH_LABEL}=${world.hash('red')}`);
  });

  test('a restart waits for a disruption budget', async () => {
    const spec = { minAvailable: 4, selector: { matchLabels: { app: 'web' } } };
    const budget = { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata: { name: 'web' }, spec };
    const world = await stage.given([budget, ...blueGreen()]);
    await world.command('restart');
    await world.until(() => /disruption budget/.test(world.status.message));
    expect(world.stopped).toEqual([]);
    await world.edit((manifest) => (manifest.spec.minAvailable = 3), 'PodDisruptionBudget');
    await world.until(() => world.status.restartedAt);
    expect(world.stopped).toHaveLength(4);
  });

  test('a Deployment is replaced, and comes back when the Rollout is deleted', async () => {
    const world = await stage.world();
    await migrate(world, borrowing(blueGreen(QUICK), 'progressively'), { replicas: 2 });
    await world.until(() => sizeOfDeployment(world) === 0 && world.pods('red').length === 2);
    await kubectl(world, 'delete rollout web');
    await world.until(() => world.replicaSets.length === 0 && world.pods('red').length === 2);
    expect([sizeOfDeployment(world), world.behind('web-active')]).toEqual([2, 'red/2']);
  });

  test('the CLI releases and adopts, and its exit code says whether it could', async () => {
    const world = await stage.given(blueGreen(QUICK));
    const run = (line: string) =>
      cli([...line.split(' '), '--kubeconfig', stage.plane.kubeconfig, '-n', world.namespace]);
    await expect(run('adopt')).rejects.toMatchObject({ code: 2 });
    await expect(run('adopt nothing')).rejects.toThrow(/has no Rollout/);
    const released = await run('release web --to argo');
    expect([released.stdout, released.stderr]).toEqual([
      // The record goes with Sluice's state, so it is printed first.
      expect.stringMatching(`^TIME .*\n[^]*\nOn context default:\n${world.namespace}/web  moved to Argo\n$`),
      expect.stringContaining('no live lease'),
    ]);
    await expect(run('release web --to other')).rejects.toMatchObject({ code: 1 });
    expect(JSON.parse((await run('adopt --dry-run -o json')).stdout).rollouts).toMatchObject([
      { outcome: 'movable' },
    ]);
    expect((await run('adopt web')).stdout).toContain('moved to Sluice');
    await world.untilPhase('Healthy');
    expect([world.created, world.stopped]).toEqual([[], []]);
  });
});
