import { expect, test } from 'vitest';
import { KINDS, refOf } from '../../../lib/core/kube/kube.ts';
import { entryText } from '../../../lib/core/model/record-text.ts';
import { run } from '../../cli/rig.ts';
import { blueGreen } from '../../support/builders.ts';
import type { Stage } from '../../support/real-stage.ts';
import { teamOf } from './stage.ts';

export function record(stage: Stage) {
  test('the record has the names that the API server reports, and outlives the Events', async () => {
    const world = await stage.given(blueGreen({ autoPromotionEnabled: false, replicas: 1 }));
    const { namespace, cluster } = world;
    async function as(user: string, ...words: string[]) {
      const { code, out, err } = await run([
        ...words,
        '-n',
        namespace,
        '--kubeconfig',
        await teamOf(stage, world, user),
      ]);
      expect(code, err).toBe(0);
      return out;
    }
    await as('alice', 'set', 'image', 'web', '*=shop/web:yellow', '--reason', '<new> & "bright"');
    await world.untilPhase('Paused');
    const plugin = { fieldManager: 'kubectl-argo-rollouts', subresource: 'status' } as const;
    await cluster.patch(world.ref, { status: { abort: true } }, plugin);
    await world.untilPhase('Degraded');
    await as('bob', 'retry', 'web', '--reason', 'a false alarm');
    await world.untilPhase('Paused');
    await as('bob', 'promote', 'web');
    await world.untilPhase('Healthy');
    for (const event of await cluster.list({ ...KINDS.event, namespace })) await cluster.delete(refOf(event));

    const { entries, dropped } = JSON.parse(await as('bob', 'history', 'web', '-o', 'json')).record;
    expect([dropped, ...entries.filter(({ revision }) => revision === 2).map(entryText)]).toEqual([
      0,
      'image by alice: <new> & "bright"',
      'release by alice (shop/web:yellow)',
      'pause waiting (promote)',
      'abort (an edit to status with kubectl-argo-rollouts)',
      'aborted',
      'retry by bob: a false alarm',
      'pause waiting (promote)',
      'promote by bob',
      'pause lifted',
      'promoted',
    ]);
  });
}
