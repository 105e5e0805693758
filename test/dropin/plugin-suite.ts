import { expect, test } from 'vitest';
import { blueGreen, istioHosts, steps } from '../support/builders.ts';
import { freePorts, waitFor } from '../support/processes.ts';
import type { Sluice } from '../support/real-sluice.ts';
import type { Stage } from '../support/real-stage.ts';
import { plugin, pluginInBackground } from './argo.ts';
import { borrowing, deployment } from './deployment.ts';

export const QUICK = { replicas: 2, scaleDownDelaySeconds: 2, abortScaleDownDelaySeconds: 2 };

/** Its one measurement is a day away, so it ends only when it is terminated. */
const patient = {
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'AnalysisTemplate',
  metadata: { name: 'patient' },
  spec: {
    metrics: [{ name: 'later', initialDelay: '24h', provider: { web: { url: 'http://web.example.com' } } }],
  },
};

async function restarts(world, colour: string, restart: () => Promise<unknown>) {
  const before = world.uids(colour);
  // The plugin's time is in whole seconds, and only a pod from an earlier one is restarted.
  await world.advance(1.1);
  await restart();
  await world.until(
    () => world.status.restartedAt && !world.uids(colour).some((uid) => before.includes(uid)),
  );
  await world.untilPhase('Healthy');
}

/** Argo's real kubectl plugin and dashboard, on Rollouts that Sluice runs. */
export function pluginSuite(stage: Stage, sluice: Sluice) {
  async function given(manifests) {
    const world = await stage.given(manifests, sluice);
    return { world, run: (line: string) => plugin(stage.plane, world.namespace, line) };
  }

  test.concurrent('the plugin shows and steers a canary', async ({ onTestFinished }) => {
    const { world, run } = await given(istioHosts({ ...QUICK, steps: steps(25, 'pause', 50, 'pause') }));
    const watch = pluginInBackground(stage.plane, world.namespace, 'get rollout web --watch --no-color');
    onTestFinished(watch.stop);
    expect(await run('status web')).toContain('Healthy');

    await run('set image web web=shop/web:yellow');
    await world.untilPhase('Paused', 1);
    const tree = world.inColours(await run('get rollout web --no-color'));
    expect(tree).toMatch(
      /Paused\nMessage: +CanaryPauseStep[\s\S]*Step: +1\/4\n +SetWeight: +25\n +ActualWeight: +25/,
    );
    expect(tree).toMatch(/revision:2.*\n.*web-yellow .*canary\n[\s\S]*revision:1.*\n.*web-red .*stable\n/);
    expect(await run('list rollouts')).toMatch(/web +Canary +Paused +1\/4 +25 +3\/3 +2 +1 +3/);

    await run('promote web');
    await world.untilPhase('Paused', 3);
    await waitFor('the watch', () => /ActualWeight: +50/.test(watch.output()));
    await run('abort web');
    await world.untilPhase('Degraded');
    await world.until(() => world.traffic().red === 100);
    await expect(run('status web')).rejects.toThrow(/RolloutAborted: Rollout aborted update to revision 2/);
    await run('retry rollout web');
    await world.untilPhase('Paused', 1);
    await run('promote web --full');
    expect(await run('status web')).toMatch(/Healthy\n$/);
    await world.until(() => world.traffic().yellow === 100);
  });

  test.concurrent('the plugin pauses, promotes, undoes and restarts blue-green', async () => {
    const { world, run } = await given(blueGreen({ ...QUICK, autoPromotionEnabled: false }));
    await run('pause web');
    await world.untilPhase('Paused');
    expect(await run('status web --watch=false')).toContain('Paused - manually paused');
    await run('promote web');
    await world.untilPhase('Healthy');

    await run('set image web *=shop/web:yellow');
    await world.untilPhase('Paused');
    expect(await run('get rollout web --no-color')).toMatch(
      /shop\/web:red \(stable, active\)\n +shop\/web:yellow \(preview\)/,
    );
    await run('promote web');
    await world.until(() => world.sizes.red === 0);
    await run('undo web');
    await world.untilPhase('Paused');
    await run('promote web');
    await world.untilPhase('Healthy');
    expect([world.behind('web-active'), world.replicaSets.length]).toEqual(['red/2', 2]);
    await restarts(world, 'red', () => run('restart web'));
  });

  test.concurrent('the plugin terminates an analysis and an experiment', async () => {
    const experiment = { templates: [{ name: 'trial', specRef: 'canary', weight: 10 }] };
    const analysis = { templates: [{ templateName: 'patient' }] };
    const manifests = istioHosts({ ...QUICK, steps: steps({ analysis }, { experiment }, 'pause') });
    manifests.at(-1).spec.template.spec.containers[0].ports = [{ containerPort: 80 }];
    const { world, run } = await given([patient, ...manifests]);
    await run('set image web web=shop/web:yellow');
    await world.until(() => world.all('AnalysisRun')[0]?.status?.phase === 'Running');
    const { name } = world.all('AnalysisRun')[0].metadata;
    expect(await run('get rollout web --no-color')).toMatch(new RegExp(`${name} +AnalysisRun +\\S+ Running`));
    await run(`terminate analysisrun ${name}`);
    await world.until(() => world.status.message === 'InconclusiveAnalysisRun');
    await run('promote web');

    await world.until(() => world.traffic().red === 90);
    await world.advance(4);
    expect(world.traffic()).toEqual({ red: 90, yellow: 10 });
    const check = world.status.canary.currentExperiment;
    expect(await run('list experiments')).toMatch(new RegExp(`${check} +Running`));
    expect(await run(`get experiment ${check} --no-color`)).toContain(`${check}-trial`);
    await run(`terminate experiment ${check}`);
    await world.untilPhase('Paused', 2);
  });

  test.concurrent("the plugin sets and undoes the image of a workloadRef's Deployment", async () => {
    const { world, run } = await given([deployment(0), ...borrowing(blueGreen(QUICK))]);
    for (const [line, colour] of [
      ['set image web web=shop/web:yellow', 'yellow'],
      ['undo web', 'red'],
    ]) {
      await run(line);
      await world.until(() => world.behind('web-active') === `${colour}/2`);
      expect(await run('status web')).toMatch(/Healthy\n$/);
    }
  });

  test.concurrent("the dashboard's API shows and steers a canary", async ({ onTestFinished }) => {
    const { world } = await given(istioHosts({ ...QUICK, steps: steps(25, 'pause', 50, 'pause') }));
    const [port] = await freePorts(1);
    const dashboard = pluginInBackground(stage.plane, world.namespace, `dashboard --port ${port}`);
    onTestFinished(dashboard.stop);
    const api = `http://127.0.0.1:${port}/rollouts/api/v1`;
    await waitFor('the dashboard', () =>
      fetch(`${api}/version`).then(
        ({ ok }) => ok,
        () => false,
      ),
    );
    async function ask(method: string, route: string, body?: object) {
      const url = `${api}/rollouts/${world.namespace}/${route}`;
      const response = await fetch(url, { method, body: body && JSON.stringify(body) });
      const text = await response.text();
      expect(response.status, text).toBe(200);
      return JSON.parse(text);
    }
    const put = (route: string, body = {}) => ask('PUT', `web/${route}`, body);

    // These two make their edit and then never reply, whichever controller runs.
    const send = (route: string) => void put(route).catch(() => {});

    send('set/web/shop/web/yellow');
    await world.untilPhase('Paused', 1);
    expect(await ask('GET', 'web/info')).toMatchObject({
      status: 'Paused',
      step: '1/4',
      actualWeight: '25',
      replicaSets: [
        { canary: true, available: 1 },
        { stable: true, available: 2 },
      ],
    });
    expect((await ask('GET', 'info')).rollouts).toMatchObject([{ status: 'Paused' }]);
    await put('promote');
    await world.untilPhase('Paused', 3);
    await put('abort');
    await world.untilPhase('Degraded');
    await put('retry');
    await world.untilPhase('Paused', 1);
    send('undo/1');
    await world.untilPhase('Healthy');
    await restarts(world, 'red', () => put('restart'));
  });
}
