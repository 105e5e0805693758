import { expect, test } from 'vitest';
import { selectorText } from '../../lib/core/kube/kube.ts';
import { selectorIn, unmetKeys } from '../../lib/core/kube/selector.ts';
import { contextOf } from '../../lib/lambda/context.ts';
import { EmbeddedCluster } from '../../lib/local/embedded/cluster.ts';
import { createRunner } from '../../lib/local/runner.ts';
import { VirtualClock } from '../../lib/local/virtual-clock.ts';
import { viewOf, viewsOf } from '../../lib/operations/view.ts';
import { alb, basicCanary, blueGreen, istioHosts, istioSubsets, paint, steps } from '../support/builders.ts';

const PAUSING = { steps: steps(25, 'pause'), replicas: 2 };
const KINDS = [
  istioHosts(PAUSING),
  blueGreen({ replicas: 2 }),
  basicCanary(PAUSING),
  istioSubsets(PAUSING),
  alb(PAUSING),
];

/** Rollouts of five kinds, every other one with a release that follows a cluster `staging`, or is under way. */
async function clusterOf(count: number, namespaceOf: (index: number) => string) {
  const clock = new VirtualClock();
  const [prod, staging] = [new EmbeddedCluster({ clock }), new EmbeddedCluster({ clock })];
  const runner = createRunner({
    clusters: [prod.connect('prod'), staging.connect('staging')],
    clock,
    settleSeconds: 0,
    watch: false,
    queue: false,
  });
  const sweep = async () => {
    await clock.run(runner.tick());
    await clock.advance(60_000);
  };
  const rollouts = Array.from({ length: count }, (_, index) => {
    const objects = JSON.parse(
      JSON.stringify(KINDS[index % KINDS.length]).replace(/"web\b/g, `"app${index}`),
    );
    return objects
      .map((object) =>
        prod.put({ ...object, metadata: { ...object.metadata, namespace: namespaceOf(index) } }),
      )
      .find(({ kind }) => kind === 'Rollout');
  });
  await sweep();
  await sweep();
  for (const [index, { apiVersion, kind, metadata }] of rollouts.entries()) {
    if (index % 2) continue;
    prod.edit({ apiVersion, kind, namespace: metadata.namespace, name: metadata.name }, (rollout) => {
      if (index % 4 === 0)
        rollout.metadata.annotations['sluice/after'] = `staging/${metadata.namespace}/${metadata.name}`;
      paint(rollout, 'yellow');
    });
  }
  await sweep();
  const context = contextOf(runner.deps, await runner.deps.clusters.open('prod'));
  async function listed(namespace?: string) {
    const before = prod.requests + staging.requests;
    const views = await clock.run(viewsOf(context, namespace));
    return { views, requests: prod.requests + staging.requests - before };
  }
  /** Each as `get` shows it, less what no list has. */
  const gotten = (views) =>
    Promise.all(
      views.map(async (view) => ({
        ...(await viewOf(context, view)),
        record: undefined,
        offers: undefined,
        caller: undefined,
      })),
    );
  return { clock, prod, staging, listed, gotten };
}

test.each([
  ['one namespace', () => 'shop', 'shop'],
  ['a namespace each', (index) => `shop${index}`, undefined],
])(
  'a list of Rollouts in %s costs as many requests for 20 as for 10, and shows what get does',
  async (_, namespaceOf, scope) => {
    const [few, many] = [await clusterOf(10, namespaceOf), await clusterOf(20, namespaceOf)];
    const { views, requests } = await many.listed(scope);
    expect(new Set(views.map(({ phase }) => phase))).toEqual(new Set(['Healthy', 'Paused', 'Progressing']));
    expect(views).toEqual(await many.gotten(views));
    expect(requests).toBe((await few.listed(scope)).requests);
    expect(requests).toBeLessThanOrEqual(12);
  },
);

test('a caller who may get a kind but not list it sees the same', async () => {
  const { prod, listed } = await clusterOf(5, () => 'shop');
  const { views } = await listed('shop');
  prod.intercept = ({ path }) =>
    /\/(services|virtualservices)\?/.test(path) ? { status: 403, headers: {}, body: '{}' } : undefined;
  expect((await listed('shop')).views).toEqual(views);
});

test('an upstream cluster that hangs is waited for once, however many follow it', async () => {
  const { clock, staging, listed } = await clusterOf(10, (index) => `shop${index}`);
  let asked = 0;
  staging.send = ({ signal }) =>
    new Promise((_, reject) => {
      asked++;
      signal.addEventListener('abort', () => reject(signal.reason));
    });
  const start = clock.now();
  const { views } = await listed();
  expect([asked, clock.now() - start]).toEqual([1, 3000]);
  expect(views.filter(({ message }) => message?.includes('cannot be read'))).toHaveLength(3);
});

test('a selector selects the same once it has been text', () => {
  const requirements = ['In', 'NotIn', 'Exists', 'DoesNotExist'].map((operator) => ({
    key: 'a.io/tier',
    operator,
    values: operator.endsWith('In') ? ['x', 'y'] : undefined,
  }));
  for (const requirement of requirements) {
    const selector = { matchLabels: { app: 'web' }, matchExpressions: [requirement] };
    for (const labels of [
      {},
      { app: 'web' },
      { app: 'web', 'a.io/tier': 'y' },
      { app: 'web', 'a.io/tier': 'z' },
    ])
      expect(unmetKeys(selectorIn(selectorText(selector)), labels).sort()).toEqual(
        unmetKeys(selector, labels).sort(),
      );
  }
  expect(selectorIn('app!=web')).toBeUndefined();
});
