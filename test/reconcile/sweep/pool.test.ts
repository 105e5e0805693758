import { expect, test } from 'vitest';
import { KINDS } from '../../../lib/core/kube/kube.ts';
import { blueGreen, istioHosts, steps } from '../../support/builders.ts';
import { Rig, refuse } from './rig.ts';

const scale = ({ spec }) => Object.assign(spec, { replicas: 6 });

test.each([
  ['until it has ended', 10, 150],
  ['but not for long', 5000, 250],
])('other steps give way to an abort, %s', async (_, delayMs, waitMs) => {
  const rig = await new Rig().given(istioHosts({ steps: steps(25, { pause: {} }) }), ['shop', 'other']);
  await rig.watch();
  rig.release('yellow');
  await rig.clock.advance(10_000);
  rig.delayMs = (line) => (line.includes('/shop/') ? delayMs : 0);
  rig.edit(({ status }) => Object.assign(status, { abort: true }));
  rig.edit(scale, { namespace: 'other' });
  await rig.clock.advance(20);
  expect(rig.sizes('other')).toEqual({ red: 4 });
  await rig.clock.advance(waitMs - 20);
  expect(rig.sizes('other')).toEqual({ red: 6 });
});

test('a step that is cut off has told of its abort', async () => {
  const rig = await new Rig().given(istioHosts({ steps: steps(25, { pause: {} }) }));
  await rig.watch();
  rig.release('yellow');
  await rig.clock.advance(10_000);
  rig.delayMs = (line) => (/^(PUT|PATCH) .*(services|replicasets)/.test(line) ? 7000 : 0);
  rig.edit(({ status }) => Object.assign(status, { abort: true }));
  await rig.clock.advance(25_000);
  expect(rig.errors.join()).toContain('step failed');
  expect(rig.embedded.list(KINDS.event).map(({ reason }) => reason)).toContain('RolloutAborted');
});

test("no step begins until a 429's Retry-After has passed", async () => {
  const rig = await new Rig().given(blueGreen(), ['shop', 'other']);
  await rig.watch();
  rig.embedded.intercept = () => ({ ...refuse(429), headers: { 'retry-after': '8' } });
  rig.edit(scale);
  await rig.clock.advance(0);
  rig.embedded.intercept = undefined;
  rig.requests.length = 0;
  rig.edit(scale, { namespace: 'other' });
  await rig.clock.advance(7900);
  expect(rig.requests).toEqual([]);
  await rig.clock.advance(100);
  expect([rig.sizes(), rig.sizes('other')]).toEqual([{ red: 6 }, { red: 6 }]);
});
