import { expect, onTestFinished, test } from 'vitest';
import { silentLog } from '../../lib/lambda/log.ts';
import { exporterOf } from '../../lib/local/exporter/exporter.ts';
import { serve } from '../../lib/local/server.ts';
import { basicCanary, istioHosts, rollout, steps } from '../support/builders.ts';
import { bySuccessRate, prometheus, successRate } from '../support/measurements.ts';
import { USER } from '../support/shop.ts';
import { World } from '../support/world.ts';

async function exported(world) {
  const exporter = exporterOf(world.cluster, { clock: world.clock, log: silentLog });
  const server = await serve(world.runner, { port: 0, extra: exporter.serve });
  onTestFinished(() => server.close());
  return { exporter, scrape: async () => (await fetch(`${server.url}/metrics`)).text() };
}

test('a failed analysis shows in the gauges of its run and its Rollout', async () => {
  const manifests = [successRate, ...istioHosts({ steps: steps(25, { analysis: bySuccessRate }) })];
  const world = await World.given(manifests, { runner: { metrics: prometheus(0.5).metrics } });
  await world.release('yellow');
  await world.untilPhase('Degraded');
  const run = `namespace="shop",name="${world.all('AnalysisRun')[0].metadata.name}"`;
  const metric = `${run},metric="success-rate",type="Prometheus",dry_run="false"`;

  expect((await (await exported(world)).scrape()).split('\n')).toEqual(
    expect.arrayContaining([
      'rollout_info{namespace="shop",name="web",strategy="canary",traffic_router="Istio",phase="Abort"} 1',
      `analysis_run_info{${run},phase="Failed"} 1`,
      `analysis_run_metric_phase{${metric},phase="Failed"} 1`,
      `analysis_run_metric_phase{${metric},phase="Running"} 0`,
    ]),
  );
});

test("one team's malformed object leaves the others' series", async () => {
  const world = await World.given(basicCanary());
  const metadata = { name: 'odd', namespace: 'bank' };
  await world.cluster.create({ ...rollout('canary', { replicas: 'many' }), metadata }, USER);
  await world.cluster.create({ ...successRate, kind: 'AnalysisRun', metadata, spec: null }, USER);

  expect(await (await exported(world)).scrape()).toContain(
    'rollout_info_replicas_available{namespace="shop",name="web"} 4',
  );
});

test('the counters of an object that is gone are scraped once more, and then dropped', async () => {
  const { exporter, scrape } = await exported(new World());
  exporter.stepped({ kind: 'AnalysisRun', namespace: 'shop', name: 'gone' }, 0.2, true, 'default');

  expect(await scrape()).toContain('analysis_run_reconcile_error{namespace="shop",name="gone"} 1');
  expect(await scrape()).not.toContain('gone');
});
