import { describe, expect, test } from 'vitest';
import { blueGreen, example, istioSubsets, paint, steps, virtualService } from '../support/builders.ts';
import { sampled } from '../support/sample.ts';
import { World } from '../support/world.ts';

const FORMS = {
  canary: () => example('strategy-canary'),
  'blue-green': () => example('strategy-blue-green'),
  'canary on subsets': () => istioSubsets({ steps: steps(25, 'pause') }),
  'blue-green on Istio': () => [
    virtualService({ host: 'web-active' }),
    ...blueGreen({ autoPromotionEnabled: false }),
  ],
};

const ordersOf = (items) =>
  items.length === 0
    ? [[]]
    : items.flatMap((item) => ordersOf(items.filter((one) => one !== item)).map((rest) => [item, ...rest]));

const isSelector = ({ kind }) => kind === 'Service' || kind === 'DestinationRule';

async function start(from, moment) {
  const world = await World.given(FORMS[from]());
  if (moment === 'Healthy') return world;
  await world.release('yellow');
  await world.untilPhase('Paused');
  if (moment === 'aborted') await world.abort();
  return world;
}

/** Sluice gets turns between the parts of the sync, as it does when a GitOps tool applies them one by one. */
async function sync(world, from, to, colour, order) {
  const manifests = FORMS[to]();
  paint(manifests.at(-1), colour);
  for (const part of order) {
    if (part === 'deletions') {
      for (const { kind, metadata } of FORMS[from]().filter(isSelector))
        await world.remove(kind, metadata.name);
    } else
      await world.apply(
        manifests.filter((one) => (part === 'Services' ? isSelector(one) : one.kind === part)),
      );
    await world.advance(2);
  }
}

function expectNothingLeftOf(world, from) {
  for (const { kind, metadata } of FORMS[from]().filter(isSelector)) {
    const { spec, metadata: { annotations } = {} } = world.object(kind, metadata.name) ?? {};
    expect(JSON.stringify([spec, annotations])).not.toMatch(/rollouts-pod-template-hash|sluice|managed-by/);
  }
  if (from.startsWith('blue-green')) expect(world.status.blueGreen ?? {}).toEqual({});
  else expect([world.status.canary ?? {}, world.status.currentStepIndex]).toEqual([{}, undefined]);
}

async function play(from, to, moment, newImage, order) {
  const world = await start(from, moment);
  const colour = newImage ? 'blue' : moment === 'Healthy' ? 'red' : 'yellow';
  await sync(world, from, to, colour, order);
  await world.advance(120);
  if (moment === 'aborted' && !newImage) {
    // A verdict belongs to the revision, so no change of strategy lifts it.
    expect([world.status.phase, world.traffic()], world.story).toEqual(['Degraded', { red: 100 }]);
    await world.command('retry');
    await world.advance(120);
  }
  if (colour !== 'red') {
    const atFirstGate = to.startsWith('canary') ? { red: 75, [colour]: 25 } : { red: 100 };
    expect([world.status.phase, world.traffic()], world.story).toEqual(['Paused', atFirstGate]);
    await world.promote();
    await world.advance(180);
  }
  expect([world.status.phase, world.traffic()], world.story).toEqual(['Healthy', { [colour]: 100 }]);
  expect(Object.entries(world.sizes).filter(([, size]) => size > 0)).toEqual([[colour, 4]]);
  expectNothingLeftOf(world, from);
}

const PARTS = ['Services', 'VirtualService', 'Rollout'];
const DELETING = [
  ['deletions', ...PARTS],
  ['Rollout', 'deletions', 'Services', 'VirtualService'],
  ['Services', 'VirtualService', 'deletions', 'Rollout'],
  [...PARTS, 'deletions'],
];
/** Set EVERY_ORDER to try each pair in each order, with the deletions at each place too. */
const EVERY = process.env.EVERY_ORDER && [...ordersOf(PARTS), ...ordersOf([...PARTS, 'deletions'])];
const MANY = EVERY || [...ordersOf(PARTS), ...DELETING];
const FEW = EVERY || [PARTS.toReversed(), DELETING[0]];

describe.each([
  ['canary', 'blue-green', MANY],
  ['blue-green', 'canary', MANY],
  ['canary on subsets', 'blue-green on Istio', FEW],
  ['blue-green on Istio', 'canary on subsets', FEW],
])('%s becomes %s', (from, to, orders) => {
  const cases = ['Healthy', 'paused', 'aborted'].flatMap((moment) =>
    ['the same', 'a new'].flatMap((image) =>
      sampled(orders, (image === 'a new') === (moment === 'paused')).map((order) => [
        moment,
        image,
        order.join(', '),
      ]),
    ),
  );
  test.each(cases)('when %s, with %s image, applied as %s', (moment, image, order) =>
    play(from, to, moment, image === 'a new', order.split(', ')),
  );
});
