import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { INSTANCE_LABEL } from '../../lib/core/kube/keys.ts';
import { blueGreen, istioHosts, steps } from '../support/builders.ts';
import { waitFor } from '../support/processes.ts';
import type { Stage } from '../support/real-stage.ts';
import { FreshProcesses } from './fresh-processes.ts';
import { DELAY_SECONDS, quick } from './quick.ts';

/** A user whose requests the API server logs. */
export const AUDITED = 'audited';

/** Invocations that remember nothing, repeat, overlap and die. */
export function statelessness(stage: Stage) {
  test('a release completes with every invocation a new process that has only its bundle', async () => {
    const sluice = new FreshProcesses(stage);
    const world = await stage.world(sluice);
    const scaleDownDelaySeconds = 6;
    async function post(colour: string) {
      const manifests = blueGreen({ colour, autoPromotionEnabled: false, scaleDownDelaySeconds });
      manifests.at(-1).metadata.labels = { [INSTANCE_LABEL]: sluice.instanceId };
      const path = `/clusters/default/namespaces/${world.namespace}/manifests`;
      const reply = await world.request('POST', path, manifests.map((one) => stringify(one)).join('---\n'));
      expect(reply.statusCode, reply.body).toBe(200);
      await world.settle();
    }
    async function tickUntil(condition: () => unknown) {
      for (let ticks = 0; !condition(); ticks++) {
        expect(ticks, world.story).toBeLessThan(40);
        await world.advance(1);
        await sluice.tick();
        await world.settle();
      }
    }
    world.name = 'web';
    await post('red');
    await tickUntil(() => world.status.phase === 'Healthy');
    world.begin();

    await post('yellow');
    await world.abort();
    await tickUntil(() => world.status.phase === 'Degraded');
    await world.command('retry');
    await tickUntil(() => world.status.phase === 'Paused');
    expect([world.behind('web-active'), world.behind('web-preview')]).toEqual(['red/4', 'yellow/4']);

    await world.promote();
    await tickUntil(() => world.sizes.red === 0 && world.status.phase === 'Healthy');
    expect(world.behind('web-active')).toBe('yellow/4');
    const outlived = world.timeOf(/^scale red/) - world.timeOf('route web-active red -> yellow');
    expect(outlived).toBeGreaterThanOrEqual(scaleDownDelaySeconds);
    expect(new Set(sluice.invoked)).toEqual(new Set(['onManifestChange', 'tick', 'promote', 'abort']));
  });

  test("a Rollout at rest gets no write, by the API server's own log", async () => {
    // Straight to the API server, over TLS.
    const sluice = await stage.run({ instanceId: 'rest', tickSeconds: 2 }, stage.plane.kubeconfigOf(AUDITED));
    const worlds = await Promise.all(
      ['Healthy', 'Paused', 'Degraded'].map(async (phase) => {
        const fields = { replicas: 2, steps: steps(50, 'pause'), abortScaleDownDelaySeconds: 0 };
        const world = await stage.given(istioHosts(fields), sluice);
        if (phase !== 'Healthy') await world.release('yellow');
        if (phase !== 'Healthy') await world.untilPhase('Paused');
        if (phase === 'Degraded') await world.abort();
        await world.untilPhase(phase);
        const isTimed = ({ until }) => until !== undefined;
        await waitFor('the last delay', async () => !(await world.view()).waitingFor.some(isTimed));
        await world.advance(DELAY_SECONDS);
        await world.step();
        await world.advance(1);
        return world;
      }),
    );
    const isWrite = ({ verb }) => !['get', 'list', 'watch'].includes(verb);
    const isSweep = ({ verb, objectRef }) => verb === 'list' && objectRef.resource === 'rollouts';
    const before = stage.plane.auditEvents();
    const since = () => stage.plane.auditEvents().slice(before.length);
    expect(before.filter(isWrite).length).toBeGreaterThan(20);

    for (const world of [...worlds, ...worlds]) await world.step();
    await waitFor('three sweeps', () => since().filter(isSweep).length >= 3);
    await sluice.kill();
    expect(since().filter(isWrite)).toEqual([]);
  });

  test('three runners that are killed at random share one release', async () => {
    const start = () => stage.run({ instanceId: 'killed', tickSeconds: 3 });
    const runners = [start(), start(), start()];
    const started = [await runners[0], await runners[1], await runners[2]];
    const sluice = {
      instanceId: 'killed',
      request: async (request) => (await runners[0]).request(request),
      log: () => started.map((runner) => runner.log()).join('\n'),
    };
    const fields = { dynamicStableScale: true, steps: steps(20, '1s', 60, '1s', 80) };
    const world = await stage.given(quick('third-version', fields), sluice);

    // A kill follows a write, and as a rule lands before its sender has made the next.
    const dice = fc.sample(fc.integer({ min: 0, max: 17 }), { seed: 1, numRuns: 500, unbiased: true });
    const dying = new Set<number>();
    let kills = 0;
    async function replace(index: number) {
      await (await runners[index]).kill();
      const runner = await start();
      started.push(runner);
      dying.delete(index);
      return runner;
    }
    world.onWrite = () => {
      const index = dice.pop();
      if (!(index < runners.length) || dying.has(index) || kills === 10) return;
      kills++;
      dying.add(index);
      runners[index] = replace(index);
    };
    await world.release('yellow');
    await world.until(() => world.sizes.red === 0 && world.status.phase === 'Healthy');
    world.onWrite = () => {};
    await Promise.all(runners.map(async (runner) => (await runner).kill()));

    await world.settle();
    expect([world.traffic(), world.created]).toEqual([{ yellow: 100 }, Array(5).fill('yellow')]);
    const weights = world.journal.flatMap(({ line }) => /^split .*canary (\d+)$/.exec(line)?.[1] ?? []);
    expect(weights).toEqual(['20', '60', '80', '100', '0']);
    expect(kills).toBeGreaterThanOrEqual(4);
    expect(started.filter((runner) => runner.log().includes('"wrote"')).length).toBeGreaterThanOrEqual(3);
  });

  test('one promote sent ten times at once moves one step', async () => {
    // Pauses in a row, so that a promote which counted twice would find another gate to open.
    const world = await stage.given(istioHosts({ replicas: 2, steps: steps(50, ...Array(4).fill('pause')) }));
    await world.release('yellow');
    await world.untilPhase('Paused', 1);
    async function sendTen(body?: object, headers?: Record<string, string>) {
      const path = `/clusters/default/namespaces/${world.namespace}/rollouts/web/promote`;
      const send = () => world.request('POST', path, JSON.stringify(body), headers);
      const replies = await Promise.all(Array.from({ length: 10 }, send));
      await world.advance(2);
      await world.untilPhase('Paused');
      return replies.map(({ statusCode }) => statusCode).sort();
    }
    expect(await sendTen({ revision: 2, step: 1 })).toEqual([200, ...Array(9).fill(409)]);
    expect(world.status.currentStepIndex).toBe(2);
    expect(await sendTen(undefined, { 'idempotency-key': 'once' })).toEqual(Array(10).fill(200));
    expect(world.status.currentStepIndex).toBe(3);
  });
}
