import { expect, test } from 'vitest';
import { controllerOf, refOf } from '../../../lib/core/kube/kube.ts';
import { blueGreen } from '../../support/builders.ts';
import type { Stage } from '../../support/real-stage.ts';
import { migrate } from '../rig.ts';

export function beforeRelease(stage: Stage) {
  test("the hook's Job runs once for each revision before any of its pods, on a first deploy too", async () => {
    const world = await stage.world();
    async function finishes(colour: string, sizes: object) {
      const running = () =>
        world.pods(colour).find((pod) => controllerOf(pod).kind === 'Job' && pod.status.phase === 'Running');
      await world.until(running);
      expect(world.sizes).toEqual(sizes);
      const status = { phase: 'Succeeded', conditions: null };
      await world.cluster.patch(refOf(running()), { status }, { subresource: 'status' });
      await world.untilPhase('Healthy');
      expect(world.traffic()).toEqual({ [colour]: 100 });
    }

    await world.apply(
      migrate,
      blueGreen({ replicas: 2, annotations: { 'sluice/before-release': 'migrate' } }),
    );
    await finishes('red', {});
    await world.release('yellow');
    await world.promote({ full: true });
    await finishes('yellow', { red: 2 });
    expect(world.all('Job').map(({ spec }) => spec.template.spec.containers[0].image)).toEqual([
      'shop/web:red',
      'shop/web:yellow',
    ]);
  });
}
