import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { blueGreen, istioHosts, steps } from '../../support/builders.ts';
import { alarmsAt } from '../../support/cloudwatch.ts';
import { findMoto, type Moto, startMoto } from '../../support/moto.ts';
import { cli, type Running } from '../../support/real-sluice.ts';
import type { Stage } from '../../support/real-stage.ts';
import { closedIn } from './stage.ts';

const emulated = await findMoto();

/** `sluice run` gets no events, so here the sweep alone hears of alarms. */
export function alarms(stage: Stage) {
  describe.skipIf(!emulated)('with alarms on moto', () => {
    let moto: Moto;
    let sluice: Running;
    beforeAll(async () => {
      moto = await startMoto();
      sluice = await stage.run({ instanceId: 'alarms', tickSeconds: 4, env: { AWS_ENDPOINT_URL: moto.url } });
    });
    afterAll(() => Promise.all([sluice?.kill(), moto?.stop()]));

    test('an alarm holds a release while it is missing or firing, and aborts one that is paused', async () => {
      const cloudWatch = alarmsAt(moto.url);
      const world = await stage.given(istioHosts({ replicas: 2, steps: steps(50, 'pause') }), sluice);
      await world.edit(({ metadata }) =>
        Object.assign(metadata, { annotations: { 'sluice/alarms': 'site' } }),
      );
      await world.release('yellow');
      await world.until(() => world.status.message === 'alarm site does not exist');
      await cloudWatch.put('site', 'ALARM', 'ALARM(web-5xx)');
      await world.until(() => world.status.message === 'alarm site is firing');
      expect([await closedIn(world), world.sizes]).toEqual([['alarm site'], { red: 2 }]);

      await cloudWatch.set('site', 'OK');
      await world.untilPhase('Paused', 1);
      expect(world.traffic()).toEqual({ red: 50, yellow: 50 });
      world.laws.seeAlarms({ site: 'ALARM' }, Date.now());
      await cloudWatch.set('site', 'ALARM');
      await world.until(() => world.traffic().red === 100);
      await world.untilPhase('Degraded');
      expect(world.status.message).toContain('alarm site fired: 12 errors');
    });

    test('wait --bake sees one release through its bake, and fails when the next is rolled back', async () => {
      const cloudWatch = alarmsAt(moto.url);
      await cloudWatch.put('web-5xx');
      const annotations = { 'sluice/alarms': 'web-5xx', 'sluice/bake': '4s' };
      const world = await stage.given(
        blueGreen({ replicas: 2, scaleDownDelaySeconds: 2, annotations }),
        sluice,
      );
      const wait = (colour: string) =>
        cli(['wait', 'web', '-n', world.namespace, '--bake', '--image', `shop/web:${colour}`], {
          SLUICE_API: sluice.url,
        });
      await world.release('yellow');
      expect((await wait('yellow')).stdout).toContain('healthy: revision 2');
      await world.until(() => world.events.includes('BakeCompleted'));

      await world.edit(({ metadata }) => Object.assign(metadata.annotations, { 'sluice/bake': '1h' }));
      await world.release('blue');
      const waiting = wait('blue').catch((error) => error);
      await world.until(() => world.traffic().blue === 100 && world.sizes.yellow === 0);
      world.laws.seeAlarms({ 'web-5xx': 'ALARM' }, Date.now());
      await cloudWatch.set('web-5xx', 'ALARM');
      expect(await waiting).toMatchObject({
        code: 3,
        stdout: expect.stringContaining('it failed while baking'),
      });
      await world.until(() => world.traffic().yellow === 100);
    });
  });
}
