import { expect, test } from 'vitest';
import { paint, steps } from '../support/builders.ts';
import type { Stage } from '../support/real-stage.ts';
import { loopbackPrometheus } from './prometheus.ts';
import { DELAY_SECONDS, quick } from './quick.ts';

/** The five founding scenarios, under one `sluice run`. */
export function scenarios(stage: Stage) {
  test('two of the old pods stand by after a promotion, and a rollback returns to them', async () => {
    const world = await stage.given(quick('standby'));
    const services = () => `${world.behind('checkout-active')} ${world.behind('checkout-preview')}`;
    const redPods = world.uids('red');
    await world.release('yellow');
    await world.untilPhase('Paused');
    expect(services()).toBe('red/3 yellow/2');

    const seen = new Set();
    world.always(() => seen.add(services()));
    await world.promote();
    await world.until(() => world.pods('red').length === 2);
    await world.untilPhase('Healthy');
    expect([...seen]).toEqual([
      'red/3 yellow/2',
      'red/3 yellow/3',
      'yellow/3 yellow/3',
      'yellow/3 red/3',
      'yellow/3 red/2',
    ]);
    const drained = world.timeOf('scale red 3 -> 2') - world.timeOf('route checkout-active red -> yellow');
    expect(drained).toBeGreaterThanOrEqual(DELAY_SECONDS);
    const standby = world.uids('red');
    expect(redPods).toEqual(expect.arrayContaining(standby));

    world.always(() => expect(world.status.phase).not.toBe('Paused'));
    await world.release('red');
    await world.until(() => services() === 'red/3 yellow/2');
    expect(world.uids('red')).toEqual(expect.arrayContaining(standby));
    expect(world.laws.judged).toBeGreaterThan(20);
  });

  test('a small preview stays small, and grows in full before the switch', async () => {
    const world = await stage.given(quick('small-preview'));
    await world.release('yellow');
    await world.untilPhase('Paused');
    for (let count = 0; count < 10; count++) await world.step();
    await world.advance(2);
    expect([world.created, world.stopped]).toEqual([['yellow', 'yellow'], []]);
    expect(world.behind('search-preview')).toBe('yellow/2');

    world.always(() => expect(['red/10', 'yellow/10']).toContain(world.behind('search-active')));
    await world.promote();
    await world.until(() => world.sizes.red === 0);
    expect(world.behind('search-active')).toBe('yellow/10');
    expect(world.created).toEqual(Array(10).fill('yellow'));
  });

  test.each([
    ['canary', 'blue-green', { red: 100 }, ['cart-stable', 'cart-canary']],
    ['blue-green', 'canary', { red: 75, yellow: 25 }, ['cart-active', 'cart-preview']],
  ])('a paused %s becomes a %s, and goes on from its first gate', async (from, to, atGate, oldServices) => {
    const world = await stage.given(quick(`strategy-${from}`));
    await world.release('yellow');
    await world.untilPhase('Paused');

    const manifests = quick(`strategy-${to}`);
    paint(manifests.at(-1), 'yellow');
    // The Rollout comes before the Services that it names.
    await world.apply(manifests.at(-1));
    await world.apply(manifests);
    await world.untilPhase('Paused');
    expect(world.traffic(), world.story).toEqual(atGate);

    await world.promote();
    await world.until(() => world.sizes.red === 0);
    await world.untilPhase('Healthy');
    expect([world.traffic(), world.sizes]).toEqual([{ yellow: 100 }, { red: 0, yellow: 4 }]);
    const selectorOf = (name) => world.object('Service', name).spec.selector;
    await world.until(() => oldServices.every((name) => Object.keys(selectorOf(name)).join() === 'app'));
    expect(world.status[from === 'canary' ? 'canary' : 'blueGreen'] ?? {}).toEqual({});
  });

  test('a canary that is analysed, weighted and aborted keeps its very pods', async () => {
    const manifests = quick('kept-canary');
    const [metric] = manifests.find(({ kind }) => kind === 'AnalysisTemplate').spec.metrics;
    metric.interval = '1s';
    metric.provider.prometheus.address = (await loopbackPrometheus()).address;
    const world = await stage.given(manifests);
    await world.release('yellow');
    await world.untilPhase('Paused');
    await world.until(() => world.pods('yellow').length === 1);
    expect(world.all('AnalysisRun').map(({ status }) => status.phase)).toEqual(['Successful']);
    expect(world.traffic()).toEqual({ red: 90, yellow: 10 });
    expect(world.created).toEqual(Array(5).fill('yellow'));

    const uids = world.uids('yellow');
    await world.abort();
    await world.untilPhase('Degraded');
    await world.advance(2 * DELAY_SECONDS);
    expect([world.traffic(), world.behind('canary')]).toEqual([{ red: 100 }, 'yellow/1']);
    expect(world.uids('yellow')).toEqual(uids);

    await world.release('red');
    await world.until(() => world.sizes.yellow === 0);
  });

  test.each([false, true])('a third version waits its turn, with dynamicStableScale %s', async (dynamic) => {
    const fields = { dynamicStableScale: dynamic, steps: steps(20, 'pause', 40, 60, 80, 'pause') };
    const world = await stage.given(quick('third-version', fields));
    await world.release('yellow');
    await world.untilPhase('Paused', 1);
    await world.promote();
    await world.untilPhase('Paused', 5);
    await world.until(() => world.pods('red').length === (dynamic ? 1 : 5));
    expect(world.traffic()).toEqual({ red: 20, yellow: 80 });

    world.begin();
    await world.release('blue');
    await world.untilPhase('Paused', 1);
    await world.until(() => world.sizes.yellow === 0);
    const returned = world.timeOf('split primary: catalog-stable 100, catalog-canary 0');
    expect(world.traffic()).toEqual({ red: 80, blue: 20 });
    expect(world.timeOf(/^scale yellow/) - returned).toBeGreaterThanOrEqual(DELAY_SECONDS);
    expect(world.timeOf(/^route catalog-canary .* -> blue/)).toBeGreaterThan(returned);
    if (dynamic) expect(world.timeOf('scale red 1 -> 5')).toBeLessThan(returned);
  });
}
