import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, test, vi } from 'vitest';
import { directClient } from '../../lib/cli/client/direct.ts';
import { DEADLINE, INSTANCE_LABEL } from '../../lib/core/kube/keys.ts';
import { refOf, timestampOf } from '../../lib/core/kube/kube.ts';
import { contextOf } from '../../lib/lambda/context.ts';
import { createRunner } from '../../lib/local/runner.ts';
import { approvalPolicyFor } from '../../lib/operations/approval-policy.ts';
import { blueGreen, example, istioHosts, paint, steps } from '../support/builders.ts';
import { certificateIn } from '../support/control-plane-servers.ts';
import { controlPlaneForFile } from '../support/control-plane-suite.ts';
import { listen } from '../support/loopback-eks.ts';
import { successRate } from '../support/measurements.ts';
import { waitFor } from '../support/processes.ts';
import { followHistory, STORE_AS_JSON, type Stored } from '../support/real-history.ts';
import { cli, sluiceRun } from '../support/real-sluice.ts';
import { ALL_TESTS, sampled } from '../support/sample.ts';
import { USER } from '../support/shop.ts';
import { gatewayTo } from './gateway.ts';
import { plannedMoves, realMoves } from './moves.ts';
import { type Options, run, yamlOf } from './rig.ts';

// The examples spend their time waiting, so all of them run at once.
vi.setConfig({ maxConcurrency: 20, testTimeout: 600_000 });

const ENV = { SLUICE_SETTLE_SECONDS: '1' };
/**
 * By default the old revision's drain outlasts the settle times that run beside it. A short one would not on a slow
 * machine, so it is long, and the test brings its deadline forward once the Rollout is Healthy.
 */
const DRAIN_SECONDS = 3600;
const PATIENCE_MS = 400_000;
const EXAMPLES = readdirSync('examples', { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.yaml'))
  .map((name) => name.replace(/\.yaml$/, ''));

const plane = await controlPlaneForFile({ apiServerFlags: [STORE_AS_JSON], users: [{ name: 'visitor' }] });
const functions = plane && (await sluiceRun(plane.kubeconfig, plane.dir, { env: ENV }));
const histories = new Map<string, Stored[]>();
const stopHistory =
  plane &&
  (await followHistory(plane, (change) => histories.get(change.object.metadata.namespace)?.push(change)));
const prometheus = await listen((_, response) => {
  const result = [{ metric: {}, value: [0, '1'] }];
  response.end(JSON.stringify({ status: 'success', data: { resultType: 'vector', result } }));
});
afterAll(async () => {
  stopHistory?.();
  prometheus.close();
  await functions?.kill();
});

/** The same objects with short delays, with this file's Prometheus, and with no CloudWatch. */
function hurried(objects: object[]) {
  // `sluice apply` leaves Traefik's IngressRoute to kubectl, and no release reads it.
  const released = objects.filter(({ kind }) => kind !== 'IngressRoute');
  const text = JSON.stringify(released, (key, value) => {
    if (key === 'duration' || key === 'interval') return '1s';
    if (key === 'sluice/alarms') return undefined;
    if (key === 'address') return prometheus.url;
    const drains = key === 'blueGreen' || (key === 'canary' && value.trafficRouting);
    return drains ? { ...value, scaleDownDelaySeconds: DRAIN_SECONDS } : value;
  });
  return JSON.parse(text);
}

/** A namespace, and a way to run commands in it on a kubeconfig. They throw unless they exit with one of the codes. */
async function terminal(flags = '', open?: Options['open']) {
  const namespace = await plane.namespace('cli');
  async function sluice(line: string, stdin?: object[], codes = [0]) {
    const connection = `--kubeconfig ${plane.kubeconfig} -n ${namespace} ${flags}`;
    const result = await run(`${line} ${connection}`, { env: ENV, stdin, open });
    if (!codes.includes(result.code))
      throw new Error(`sluice ${line}: exit ${result.code}\n${result.out}${result.err}`);
    return result;
  }
  return { namespace, sluice };
}

/** So many releases at once can keep a slow machine silent for longer than the CLI's own connection waits. */
async function patientClient({ namespace }) {
  const { deps } = createRunner({ clusters: [plane.cluster], settleSeconds: 1, queue: false });
  return directClient(contextOf(deps, plane.cluster), namespace);
}

function awaitsPromote({ spec, status }) {
  const step = spec.strategy.canary?.steps[status.currentStepIndex];
  return status.phase === 'Paused' && !step?.pause?.duration;
}

describe.skipIf(!plane)('a plan has the order of what then happens', () => {
  // Where ELB is not asked, an ALB's release takes over 200 s.
  const chosen = sampled(EXAMPLES, false).filter((file) => ALL_TESTS || file !== 'routers/alb');
  test.concurrent.for(chosen)('%s', async (file, { expect }) => {
    const { namespace, sluice } = await terminal('', patientClient);
    const history: Stored[] = [];
    histories.set(namespace, history);
    const latest = (kind: string) => history.findLast(({ object }) => object.kind === kind)?.object;
    const until = (what: string, holds: (rollout) => unknown) =>
      waitFor(what, () => latest('Rollout')?.status && holds(latest('Rollout')), PATIENCE_MS);
    await sluice('apply -f -', hurried(example(file)));
    await until('the first release', ({ status }) => status.phase === 'Healthy');
    const [from, old, { metadata, status: first }] = [
      history.length,
      latest('ReplicaSet'),
      latest('Rollout'),
    ];

    const change = hurried(example(file, (rollout) => paint(rollout, 'yellow')));
    const { rollouts } = JSON.parse((await sluice('plan -f - -o json', change)).out);
    const planned = plannedMoves(rollouts[0].timeline);
    expect(planned.length).toBeGreaterThan(2);

    await sluice('apply -f -', change);
    const done = ({ status }) => status.phase === 'Healthy' && status.stableRS !== first.stableRS;
    await until('a gate or the end', (rollout) => awaitsPromote(rollout) || done(rollout));
    if (!done(latest('Rollout'))) await sluice(`promote ${metadata.name}`);
    await until('the end', done);

    const annotations = { [DEADLINE]: timestampOf(Date.now()) };
    await plane.cluster.patch(refOf(old), { metadata: { annotations } }, USER);
    await until('the drain', () =>
      history
        .slice(from)
        .some(
          ({ object }) =>
            object.metadata.uid === old.metadata.uid && object.spec.replicas < old.spec.replicas,
        ),
    );
    expect(realMoves(history, from)).toEqual(planned);
  });
});

describe.skipIf(!plane)('on a real control plane', () => {
  test.concurrent('the CLI alone releases, aborts and says who did, with no functions', async ({
    expect,
  }) => {
    const { sluice } = await terminal('--instance-id laptop');
    const manifests = istioHosts({ steps: steps(25, 'pause') });
    manifests.at(-1).metadata.labels = { [INSTANCE_LABEL]: 'laptop' };
    await sluice('apply -f -', manifests);
    await sluice('wait web');
    await sluice('set image web web=shop/web:yellow');
    expect((await sluice('wait web', undefined, [5])).out).toContain('25% to revision 2');
    expect((await sluice('abort web')).last).toContain('all traffic is back on revision 1');
    expect((await sluice('get web')).out).toContain('abort by admin');
  });

  test.concurrent('the built CLI signs its requests to the API', async ({ expect, onTestFinished }) => {
    const { namespace, sluice } = await terminal();
    // A sweep is on record only once its tick has ended.
    const api = await sluiceRun(plane.kubeconfig, plane.dir, { instanceId: 'api', tickSeconds: 2 });
    onTestFinished(api.kill);
    const { env, close } = await gatewayTo(api, certificateIn(plane.dir));
    onTestFinished(close);
    const file = join(plane.dir, 'signed.yaml');
    const manifests = blueGreen();
    manifests.at(-1).metadata.labels = { [INSTANCE_LABEL]: 'api' };
    writeFileSync(file, yamlOf(manifests));
    const signed = (line: string, more = {}) =>
      cli([...line.split(' '), '-n', namespace], { ...env, ...more });

    expect((await signed(`apply -f ${file} --dry-run`)).stdout).toContain('Rollout/web created (dry run)');
    await sluice(`apply -f ${file}`);
    expect((await signed('pause web')).stdout).toMatch(/^paused: /);
    const checkup = await waitFor('doctor to pass', () => signed('doctor').catch(() => undefined));
    expect(checkup.stdout).toMatch(/✓ +Sweep +the last sweep was \d+ s ago/);
    await expect(signed('list', { AWS_SECRET_ACCESS_KEY: 'mistyped' })).rejects.toMatchObject({
      code: 1,
      stderr: expect.stringContaining('answered 403 (Forbidden)'),
    });
  });

  test.concurrent('doctor passes a sound cluster, and gives a remedy for a provider that fails', async ({
    expect,
    onTestFinished,
  }) => {
    const { sluice } = await terminal();
    const [template] = hurried([successRate]);
    await sluice('apply -f -', [template]);
    for (const rule of await approvalPolicyFor(plane.cluster)) await plane.cluster.apply(rule);
    const states = ({ out }) => JSON.parse(out).checks.map(({ name, state }) => `${name} ${state}`);
    expect(states(await sluice('doctor -o json')).join(', ')).toBe(
      'sluice unknown, access ok, crds ok, rbac ok, policies ok, argo ok, sweep unknown, metrics ok',
    );
    const broken = await listen((_, response) => response.writeHead(401).end());
    onTestFinished(broken.close);
    template.spec.metrics[0].provider.prometheus.address = broken.url;
    await sluice('apply -f -', [template]);
    expect((await sluice('doctor', undefined, [1])).out).toMatch(
      /✗ +Metrics +prometheus, .*401.*\n +→ check/,
    );
  });

  test.concurrent('doctor names the rights that an identity lacks', async ({ expect }) => {
    const { code, out } = await run(`doctor --kubeconfig ${plane.kubeconfigOf('visitor')}`);
    expect(code).toBe(1);
    expect(out).toMatch(
      /✗ +RBAC +in namespace default, this identity may not get\/list\/.*\n +→ run `sluice install --kubeconfig \S+ --context default`/,
    );
  });
});
