import { expect, test } from 'vitest';
import { alb, blueGreen, istioHosts, istioSubsets, steps } from '../support/builders.ts';
import { cli, type Sluice } from '../support/real-sluice.ts';
import type { Stage } from '../support/real-stage.ts';
import { plugin } from './argo.ts';
import { QUICK } from './plugin-suite.ts';

const canary = { ...QUICK, steps: steps(25, 'pause') };
const labelled = {
  activeMetadata: { labels: { role: 'active' } },
  previewMetadata: { labels: { role: 'preview' } },
  antiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: { weight: 1 } },
};

/** Argo tends only the Ingresses of its class. */
function ofClassAlb(manifests) {
  manifests.find(({ kind }) => kind === 'Ingress').spec.ingressClassName = 'alb';
  return manifests;
}

const pingPong = {
  stableService: undefined,
  canaryService: undefined,
  pingPong: { pingService: 'web-stable', pongService: 'web-canary' },
  trafficRouting: { alb: { ingress: 'web', servicePort: 80, rootService: 'web-stable' } },
};

const CASES = [
  ['blue-green', () => blueGreen({ ...QUICK, ...labelled, autoPromotionEnabled: false }), 0],
  ['Istio by host', () => istioHosts(canary), 25],
  ['Istio by subset', () => istioSubsets(canary), 25],
  ['ALB', () => ofClassAlb(alb(canary)), 25],
  ['ALB with pingPong', () => ofClassAlb(alb({ ...canary, ...pingPong })), 25],
] as const;

/** Longer than Argo's resync, so that it has had its chance to do harm. */
const WATCH_SECONDS = 5;

/** With Argo's real controller running beside Sluice. */
export function roundTripSuite(stage: Stage, sluice: Sluice) {
  const sluiceCli = (line: string, kubeconfig = stage.plane.kubeconfig) =>
    cli([...line.split(' '), '--kubeconfig', kubeconfig], stage.env);

  test.concurrent.each(CASES)(
    '%s goes from Argo to Sluice and back',
    { timeout: 400_000 },
    async (_, of, weight) => {
      const world = await stage.world({ ...sluice, instanceId: undefined });
      const move = (verb: string) =>
        sluiceCli(`${verb} web -n ${world.namespace} --instance-id ${sluice.instanceId}`);
      let steady: string | undefined;
      world.always(() => steady && expect(world.traffic()).toEqual({ [steady]: 100 }));

      async function release(from: string, to: string, verb: string) {
        await world.release(to);
        await world.untilPhase('Paused');
        await expect(move(verb)).rejects.toMatchObject({
          code: 1,
          stdout: expect.stringContaining('it is Paused'),
        });
        await world.advance(WATCH_SECONDS);
        expect([world.traffic()[to] ?? 0, world.traffic()[from]]).toEqual([weight, 100 - weight]);
        await plugin(stage.plane, world.namespace, 'promote web');
        await world.until(() => world.sizes[from] === 0 && world.pods(from).length === 0);
        await world.untilPhase('Healthy');
        await world.advance(2);
      }
      async function handOver(verb: string, colour: string) {
        const { sizes } = world;
        // With pingPong, Argo leaves the idle Service, which has no weight, on a revision that has no pods.
        const idle = verb === 'adopt' && world.rollout.spec.strategy.canary?.pingPong;
        world.tolerate.gaps = Boolean(idle);
        world.begin();
        steady = colour;
        expect((await move(verb)).stdout).toContain('moved to');
        await world.advance(WATCH_SECONDS);
        steady = undefined;
        for (const gap of world.gaps)
          if (idle && gap.startsWith('a request at service/')) world.gaps.delete(gap);
        world.tolerate.gaps = false;
        expect([world.created, world.stopped, world.sizes, world.status.phase]).toEqual([
          [],
          [],
          sizes,
          'Healthy',
        ]);
      }

      await world.apply(of());
      await world.untilPhase('Healthy');
      await release('red', 'yellow', 'adopt');
      expect(world.writes).toBe(0);
      await handOver('adopt', 'yellow');
      await release('yellow', 'blue', 'release');
      await handOver('release', 'blue');

      const kinds = ['Rollout', 'ReplicaSet', 'Service', 'Ingress', 'VirtualService', 'DestinationRule'];
      const marks = kinds
        .flatMap((kind) => world.all(kind))
        .map(({ metadata, status }) => [{ ...metadata, managedFields: 0 }, status]);
      expect(JSON.stringify(marks)).not.toMatch(/sluice/i);
      // Argo's releases are not held to Sluice's promise.
      world.tolerate.gaps = true;
      const { writes } = world;
      await world.release('green');
      await world.untilPhase('Paused');
      await plugin(stage.plane, world.namespace, 'promote web');
      await world.until(() => world.sizes.blue === 0);
      await world.untilPhase('Healthy');
      expect([world.traffic(), world.writes]).toEqual([{ green: 100 }, writes]);
      expect(world.rollout.metadata.annotations['rollout.argoproj.io/revision']).toBe('4');
    },
  );

  test.concurrent('with no instance id, Sluice refuses to act beside Argo', async () => {
    const world = await stage.world({ ...sluice, instanceId: undefined });
    await world.apply(blueGreen(QUICK));
    await world.untilPhase('Healthy');
    for (const verb of ['adopt', 'restart'])
      await expect(sluiceCli(`${verb} web -n ${world.namespace}`)).rejects.toThrow(
        /Argo Rollouts is running/,
      );
    const { stdout } = await sluiceCli('adopt --dry-run');
    expect(stdout).toMatch(new RegExp(`${world.namespace}/web +can move to Sluice`));
  });
}
