import { directClient } from '../../lib/cli/client/direct.ts';
import { contextOf } from '../../lib/lambda/context.ts';
import { EmbeddedCluster } from '../../lib/local/embedded/cluster.ts';
import { createRunner } from '../../lib/local/runner.ts';
import { VirtualClock } from '../../lib/local/virtual-clock.ts';
import { inProcessAccess } from '../../lib/metrics/in-process.ts';
import { example } from '../support/builders.ts';

/** Each query's answers, in turn. */
const READINGS = {
  'success-rate': [0.992, 0.995, 0.989, 0.993, 0.981, 0.987, 0.996, 0.994, 0.997],
  'p95-latency-ms': [182, 176, 191, 240, 318, 226, 188, 179, 184],
  falling: [0.991, 0.987, 0.962, 0.921, 0.874],
};

const metric = (name, successCondition, query = name) => ({
  name,
  interval: '10s',
  failureLimit: 1,
  successCondition,
  provider: { prometheus: { address: 'http://prometheus.example.com', query } },
});

const measuredBy =
  (...metrics) =>
  (rollout, objects) => {
    const name = `${rollout.metadata.name}-health`;
    objects.unshift({
      apiVersion: rollout.apiVersion,
      kind: 'AnalysisTemplate',
      metadata: { name },
      spec: { metrics },
    });
    Object.assign(rollout.spec.strategy.canary, {
      analysis: { templates: [{ templateName: name }] },
      steps: [
        { setWeight: 10 },
        { pause: { duration: '30s' } },
        { setWeight: 40 },
        { pause: {} },
        { setWeight: 80 },
        { pause: { duration: '5m' } },
      ],
    });
  };

/** The Rollout of an example under another name. */
function manifestsOf(file: string, name: string, version: string, change?) {
  const original = example(file);
  const from = original.find(({ kind }) => kind === 'Rollout').metadata.name;
  const objects = JSON.parse(JSON.stringify(original).replaceAll(from, name).replace(':red', `:${version}`));
  change?.(objects.at(-1), objects);
  return Buffer.from(objects.map((object) => JSON.stringify(object)).join('\n---\n'));
}

const ROLLOUTS = [
  [
    'shop',
    'storefront',
    'failed-analysis',
    measuredBy(metric('success-rate', 'result[0] >= 0.95'), metric('p95-latency-ms', 'result[0] < 300')),
  ],
  ['shop', 'reviews', 'failed-analysis', measuredBy(metric('success-rate', 'result[0] >= 0.95', 'falling'))],
  ['shop', 'checkout', 'standby'],
  ['billing', 'invoices', 'standby'],
  ['billing', 'ledger', 'standby'],
] as const;

/**
 * Releases stopped in time: storefront is paused at 40%, reviews was aborted by its analysis, checkout has just been
 * promoted, invoices cannot pull its image, and ledger is at rest.
 */
export async function fleet() {
  const clock = new VirtualClock();
  const embedded = new EmbeddedCluster({ clock });
  const cluster = embedded.connect();
  const asked = {};
  const metrics = inProcessAccess(({ url, body }) => {
    const query = Object.keys(READINGS).find((name) => `${url}${body}`.includes(name));
    asked[query] = (asked[query] ?? -1) + 1;
    const result = [{ metric: {}, value: [0, `${READINGS[query][asked[query] % READINGS[query].length]}`] }];
    return {
      status: 200,
      body: JSON.stringify({ status: 'success', data: { resultType: 'vector', result } }),
    };
  });
  const runner = createRunner({ clusters: [cluster], clock, metrics, random: () => 0.5 });
  const client = directClient(contextOf(runner.deps, cluster), 'shop', { target: 'context production' });
  async function release(version: string, rollouts) {
    for (const [namespace, name, file, change] of rollouts)
      await clock.run(client.apply(namespace, manifestsOf(file, name, version, change), {}));
  }

  runner.start();
  await release('2.3.1', ROLLOUTS);
  await clock.advance(60_000);
  embedded.kubelet.setStart('shop/invoices:2.4.0', 'never');
  await release('2.4.0', ROLLOUTS.slice(0, -1));
  await clock.advance(75_000);
  await clock.run(client.send({ namespace: 'shop', name: 'checkout' }, { verb: 'promote' }));
  await clock.advance(12_000);
  return { clock, runner, client };
}
