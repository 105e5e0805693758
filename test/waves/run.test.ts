import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../lib/cluster/clock.ts';
import { EmbeddedCluster } from '../../lib/local/embedded/cluster.ts';
import { kubeconfigOf, run, yamlOf } from '../cli/rig.ts';
import { blueGreen } from '../support/builders.ts';

const BUNDLE = new URL('../../dist/sluice.mjs', import.meta.url).pathname;

function member() {
  const embedded = new EmbeddedCluster({ clock: systemClock, startMs: 0 });
  onTestFinished(() => embedded.close());
  return { embedded };
}

test('`sluice run` serves each context that it is given as a cluster, and reaches no other', async () => {
  const clusters = { other: member(), staging: member(), eu: member() };
  const flags = ['--kubeconfig', await kubeconfigOf(clusters), '--context', 'staging', '--context', 'eu'];
  const child = spawn(process.execPath, [BUNDLE, 'run', '--port', '0', ...flags], { env: {} });
  onTestFinished(() => void child.kill('SIGKILL'));
  const [url] = /http\S+/.exec(String(await once(child.stdout, 'data')));
  const textAt = async (path: string, init?) => (await fetch(url + path, init)).text();

  expect(JSON.parse(await textAt('/clusters/-/namespaces/-/clusters'))).toEqual({
    clusters: ['staging', 'eu'],
  });
  await textAt('/clusters/eu/namespaces/shop/manifests', { method: 'POST', body: yamlOf(blueGreen()) });
  const { out } = await run(`list -n shop --all-clusters --api ${url}`);
  expect(out).toMatch(/\nweb +1 +eu +shop\/web:red.*\n- +- +staging +- +No Rollouts/);
  expect(await textAt('/clusters/eu/metrics')).toMatch(/rollout_reconcile_count\{[^}]*name="web"/);
  expect(await textAt('/clusters/staging/metrics')).toMatch(/^# HELP(?!.*name="web")/s);
  expect(clusters.other.embedded.requests).toBe(0);
});

test('a context whose name cannot be in a route is refused', async () => {
  const kubeconfig = await kubeconfigOf({ eu: member(), 'arn:aws:eks/us': member() });
  const { code, err } = await run([
    'run',
    '--kubeconfig',
    kubeconfig,
    '--context',
    'eu',
    '--context',
    'arn:aws:eks/us',
  ]);
  expect([code, err]).toEqual([1, expect.stringContaining('"arn:aws:eks/us" cannot name a cluster')]);
});
