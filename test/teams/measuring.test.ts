import { describe, expect, test } from 'vitest';
import { STATE } from '../../lib/core/kube/keys.ts';
import { metricAccess } from '../../lib/metrics/access.ts';
import { inProcessAccess } from '../../lib/metrics/in-process.ts';
import { QUEUELESS, sluice } from '../cli/rig.ts';
import { basicCanary, blueGreen, istioHosts, steps } from '../support/builders.ts';
import '../support/measurements.ts';
import { USER } from '../support/shop.ts';
import { World } from '../support/world.ts';
import { refuse } from '../way-back/refusals.ts';
import { analysis, DATADOG, DATADOG_REPLY, datadogSecret, TOKEN, template } from './analyses.ts';

const STEPS = { steps: steps(50, { analysis }) };
const SHARED = { sharedSecrets: [{ namespace: 'argo-rollouts', name: 'datadog' }] };

/** A Healthy world, and the requests that its providers get. */
async function given(manifests, policy = {}, runner = {}) {
  const hops = [];
  const access = inProcessAccess((hop) => {
    hops.push(hop);
    return { status: 200, body: DATADOG_REPLY };
  });
  const world = await World.given(manifests, { runner: { metrics: { ...access, ...policy }, ...runner } });
  return { world, hops };
}

async function held(manifests, policy?) {
  const { world, hops } = await given(manifests, policy);
  await world.release('yellow');
  await world.advance(900);
  return { world, hops };
}

async function promoted(world) {
  await world.step();
  await world.untilPhase('Healthy');
  expect(world.traffic()).toEqual({ yellow: 100 });
}

describe('a release that cannot measure', () => {
  const spec = { progressDeadlineAbort: true };

  test.each([
    ['a routed canary', istioHosts({ ...STEPS, spec })],
    ['a canary with no router', basicCanary({ steps: steps(50, '30s'), analysis, spec })],
    ['blue-green', blueGreen({ postPromotionAnalysis: analysis, abortScaleDownDelaySeconds: 0, spec })],
  ])('waits with no pod and no deadline, and goes on once it can: %s', async (_, manifests) => {
    const { world } = await held([template(DATADOG), ...manifests]);
    expect([world.created, world.status.phase, world.status.abort]).toEqual([[], 'Progressing', undefined]);
    expect(world.status.message).toContain('Secret shop/datadog not found');
    const { writes } = world;
    await world.step();
    expect(world.writes).toBe(writes);

    await world.apply(datadogSecret('shop'));
    await world.clock.run(world.runner.tick());
    expect(world.created).toContain('yellow');
    await promoted(world);
  });

  const web = (url: string) => ({ web: { url } });
  const metricStat = { metric: { namespace: 'Shop', metricName: 'Up' }, period: 60, stat: 'Sum' };

  test.each([
    ['is not an allowed host', web('https://status.example.org/{{args.hash}}')],
    ['has no key "app-key"', DATADOG],
    ['SLUICE_METRIC_ROLES', { cloudWatch: { metricDataQueries: [{ id: 'up', metricStat }] } }],
    ['SLUICE_PROMETHEUS_ADDRESS', { prometheus: { query: 'up' } }],
    [
      'Service graphs/graphite not found',
      { graphite: { address: 'http://graphite.graphs.svc', query: 'target=up' } },
    ],
    ['not open to namespace shop', web('http://pay.bank.svc/health')],
    ['Secret shop/newrelic not found', { newRelic: { query: 'SELECT 1' } }],
    ['cannot pass the authorization header to web.shop.svc', { influxdb: { query: 'buckets()' } }],
    [
      'cannot pass the authorization header',
      {
        prometheus: {
          address: 'http://web.shop.svc',
          query: 'up',
          authentication: { basicAuth: { username: 'a', password: 'b' } },
        },
      },
    ],
  ])('says why: %s', async (cause, provider) => {
    const args = [{ name: 'hash', valueFrom: { podTemplateHashValue: 'Latest' } }];
    const { world, hops } = await held(
      [
        datadogSecret('shop', { 'app-key': undefined }),
        {
          ...datadogSecret('shop'),
          metadata: { name: 'influxdb' },
          stringData: { address: 'http://web.shop.svc', authToken: 'token-value', org: 'shop' },
        },
        template(provider, { args: [{ name: 'hash' }] }),
        ...basicCanary({ steps: steps(50, { analysis: { ...analysis, args } }) }),
      ],
      { allowedHosts: ['*.example.com', '*.svc'] },
    );

    expect([world.created, hops]).toEqual([[], []]);
    expect((await world.view()).waitingFor).toMatchObject([
      { kind: 'grant', message: expect.stringContaining(cause) },
    ]);
  });

  test('does not show a host that came from a Secret', async () => {
    const manifests = [datadogSecret('shop'), template(web('https://{{args.token}}.example.org'), TOKEN)];
    const { world } = await held([...manifests, ...basicCanary(STEPS)], { allowedHosts: ['example.com'] });

    expect(world.status.message).toContain('*****.example.org is not an allowed host');
  });

  test('is planned as if it could, since a plan copies no Secret', async () => {
    const { world } = await held([template(DATADOG), ...basicCanary(STEPS)]);
    const stdin = basicCanary({ ...STEPS, colour: 'yellow' });
    const { code, out } = await sluice(world, 'plan -f -', { stdin });

    expect([code, out]).toEqual([0, expect.not.stringContaining('Secret')]);
  });

  test('is not held by a metric of a dry run', async () => {
    const dry = template(DATADOG, { dryRun: [{ metricName: 'gate' }] });
    await promoted((await held([dry, ...basicCanary(STEPS)])).world);
  });

  test('scales, aborts, waits again after a retry or a loss of its state, and yields to a full promotion', async () => {
    const { world } = await held([template(DATADOG), ...istioHosts(STEPS)]);
    await world.scale(6);
    await world.abort();
    expect([world.sizes, world.status.abort]).toEqual([{ red: 6, yellow: 0 }, true]);

    await world.command('retry');
    await world.cluster.patch(world.ref, { metadata: { annotations: { [STATE]: null } } }, USER);
    await world.advance(120);
    expect([world.sizes, world.status.message]).toEqual([
      { red: 6, yellow: 0 },
      expect.stringContaining('not found'),
    ]);

    await world.promote({ full: true });
    await promoted(world);
    await world.command('rollback');
    await world.advance(120);
    expect(world.traffic()).toEqual({ red: 100 });
  });

  test('scales and aborts at once though its grants cannot be checked', async () => {
    const { world } = await held([template(DATADOG), ...istioHosts(STEPS)]);
    const send = world.embedded.send.bind(world.embedded);
    world.embedded.send = async (request) => {
      if (request.path.includes('/secrets/')) await world.clock.sleep(60_000, request.signal);
      request.signal?.throwIfAborted();
      return send(request);
    };
    const scaledAt = world.clock.now();
    let lateMs = 0;
    world.always(() => (lateMs ||= world.sizes.red === 6 ? world.clock.now() - scaledAt + 1 : 0));
    await world.scale(6);
    expect([lateMs, world.status.message]).toEqual([
      1,
      expect.stringContaining('could not get Secret shop/datadog: time ran out'),
    ]);

    const sentAt = world.clock.now();
    await world.abort();
    expect([world.clock.now() - sentAt, world.status.abort]).toEqual([0, true]);
  });

  test('does not hold a rollback from the revision before it', async () => {
    const { world } = await held([datadogSecret('shop'), template(DATADOG), ...istioHosts(STEPS)]);
    await world.remove('Secret', 'datadog');
    await world.release('blue');
    expect([world.traffic(), world.status.message]).toEqual([
      { yellow: 100 },
      expect.stringContaining('not found'),
    ]);

    await world.command('rollback', { toRevision: 1 });
    await world.advance(120);
    expect(world.traffic()).toEqual({ red: 100 });
  });

  test('does not leave the release that it replaces with traffic', async () => {
    const paused = { steps: steps(50, 'pause', { analysis }) };
    const { world } = await held([datadogSecret('shop'), template(DATADOG), ...istioHosts(paused)]);
    expect(world.traffic()).toEqual({ red: 50, yellow: 50 });
    await world.remove('Secret', 'datadog');
    await world.release('blue');
    await world.advance(120);

    expect([world.traffic(), world.sizes]).toEqual([{ red: 100 }, { red: 4, yellow: 0, blue: 0 }]);
  });
});

test('the CLI leaves it to the functions to judge their grants, and does so itself if they are down', async () => {
  const manifests = [datadogSecret('shop'), template(DATADOG), ...basicCanary(STEPS)];
  const { world } = await given(manifests, {}, QUEUELESS.runner);
  const down = { functionsDown: true };
  await sluice(world, 'set image web web=shop/web:yellow', down);
  expect([world.created, world.status.message]).toEqual([[], expect.stringContaining('have yet to check')]);

  expect((await sluice(world, 'wait web', down)).code).toBe(0);
  expect(world.traffic()).toEqual({ yellow: 100 });
});

test("a release that the CLI begins waits for a host that only the functions' settings forbid", async () => {
  const manifests = [template({ web: { url: 'https://example.org' } }), ...basicCanary(STEPS)];
  const { world } = await given(manifests, { allowedHosts: ['example.com'] }, QUEUELESS.runner);
  await sluice(world, 'set image web web=shop/web:yellow', { functionsDown: true });
  await world.step();

  expect([world.created, world.status.message]).toEqual([[], expect.stringContaining('not an allowed host')]);
});

test('a release is checked though the person who begins it may not read its template', async () => {
  const { world } = await given([template(DATADOG), ...basicCanary(STEPS)], {}, QUEUELESS.runner);
  const refusal = refuse(world, { resource: 'analysistemplates', access: 'reads', status: 403 });
  await sluice(world, 'set image web web=shop/web:yellow', { functionsDown: true });
  await refusal.lift();
  await world.step();

  expect([world.created, world.status.message]).toEqual([[], expect.stringContaining('not found')]);
});

describe('a shared Secret', () => {
  const shared = datadogSecret('argo-rollouts');
  const keysIn = (hops) => [...new Set(hops.map(({ headers }) => headers['dd-api-key']))];

  test.each([
    ['serves a namespace that has none', [], 'key-of-argo-rollouts'],
    ["gives way to a namespace's own", [datadogSecret('shop')], 'key-of-shop'],
  ])('%s', async (_, own, key) => {
    const { world, hops } = await held([shared, ...own, template(DATADOG), ...basicCanary(STEPS)], SHARED);

    await promoted(world);
    expect(keysIn(hops)).toEqual([key]);
  });

  const sending = {
    web: { url: 'https://team.example.com', headers: [{ key: 'x', value: '{{args.token}}' }] },
  };

  test.each([
    ['an argument', template(sending, TOKEN), SHARED],
    [
      'a template that asks for its own',
      template({ datadog: { query: 'up', secretRef: { name: 'datadog', namespaced: true } } }),
      SHARED,
    ],
    ['anyone, unless the operator shares it', template(DATADOG), {}],
  ])('is not read for %s', async (_, gate, policy) => {
    const { world, hops } = await held([shared, gate, ...basicCanary(STEPS)], policy);
    // A run of the team's own passes no check beforehand.
    await world.apply({ ...gate, kind: 'AnalysisRun' });
    await world.clock.run(world.runner.tick());

    const [{ message }] = world.object('AnalysisRun', 'gate').status.metricResults[0].measurements;
    expect([message, hops]).toEqual([expect.stringContaining('Secret shop/datadog not found'), []]);
  });

  test("is not sent to a team's Service that has the name of its address", async () => {
    const short = datadogSecret('argo-rollouts', { address: 'http://web' });
    const { world, hops } = await held([short, template(DATADOG), ...basicCanary(STEPS)], SHARED);

    await promoted(world);
    expect(keysIn(hops)).toEqual(['key-of-argo-rollouts']);
  });

  test('is hidden when its provider quotes it', async () => {
    const exchange = async ({ headers }) => ({ status: 403, body: `bad key ${headers['dd-api-key']}` });
    const { world } = await held([shared, template(DATADOG), ...basicCanary(STEPS)], { ...SHARED, exchange });

    expect(world.status.message).toContain('bad key *****');
  });

  test.each([
    ['datadog', 'write NAMESPACE/NAME'],
    ['a/datadog, b/datadog', 'two Secrets are named "datadog"'],
  ])('SLUICE_SHARED_SECRETS=%s is refused', (value, cause) => {
    expect(() => metricAccess({ SLUICE_SHARED_SECRETS: value }, 'lambda')).toThrow(cause);
  });
});
