import { expect, test } from 'vitest';
import { systemClock } from '../../lib/cluster/clock.ts';
import { clusterFromKubeconfig } from '../../lib/cluster/kubeconfig/kubeconfig.ts';
import { refOf } from '../../lib/core/kube/kube.ts';
import { blueGreen } from '../support/builders.ts';
import type { Stage } from '../support/real-stage.ts';

/** The other tests mean something only if a breach would be noticed. */
export function judging(stage: Stage) {
  test("a write in Sluice's name that breaks the laws is caught", async () => {
    const world = await stage.given(blueGreen({ replicas: 1 }));
    // A write may be lawful by what was there in the 2 s before it, such as a Service that was not yet pinned.
    await world.advance(4);
    const impostor = await clusterFromKubeconfig({ path: stage.kubeconfig }, systemClock);
    await impostor.patch(refOf(world.replicaSet('red')), { spec: { replicas: 0 } });
    await expect(world.settle()).rejects.toThrow(
      /law 5: PATCH .* not conditional[\s\S]*law 2: red goes to 0/,
    );
  });
}
