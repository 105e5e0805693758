import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { openApiText } from '../../infra/openapi/document.ts';
import { OPERATIONS, REPLIES } from '../../infra/openapi/operations.ts';
import { refOf } from '../../lib/core/kube/kube.ts';
import { MAX_OBJECTS } from '../../lib/core/manifest/limits.ts';
import { abortHandler } from '../../lib/lambda/abort.ts';
import { ROUTES } from '../../lib/lambda/http/routes.ts';
import { promoteHandler } from '../../lib/lambda/promote.ts';
import { inProcessAccess } from '../../lib/metrics/in-process.ts';
import { policy } from '../gates/rig.ts';
import { istioHosts, rollout, service, steps } from '../support/builders.ts';
import { CALLER, httpEvent } from './events.ts';
import { canary, Rig, SHOP, silence, yamlOf } from './rig.ts';

const fileAt = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');

describe('the OpenAPI document', () => {
  test('is what `npm run openapi` writes today', () => {
    expect(fileAt('docs/openapi.yaml')).toBe(openApiText());
  });

  test.each(Object.entries(ROUTES))(
    'describes the reply of %s, from the function it is wired to',
    async (name, route) => {
      const rig = await Rig.paused();
      if (name === 'retry') await rig.post('rollouts/web/abort');
      if (name === 'resume') await rig.post('rollouts/web/pause');
      if (name === 'approve') {
        await rig.embedded.connect().create(policy({ approvals: { approvers: [CALLER] } }));
        const image = { op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'web:green' };
        await rig.embedded.connect().patch(refOf(rig.rollout), [image]);
      }
      const { body, reply } = OPERATIONS[name];
      const sent =
        body === 'manifests' ? canary('green', 10) : { image: { images: { web: 'web:green' } } }[name];
      const event = httpEvent(route.method, SHOP + route.path.replace('{name}', 'web'), sent);
      const answer = await rig.invoke(route.function, event);
      expect(answer).toMatchObject({ statusCode: 200, headers: { 'content-type': 'application/json' } });
      expect(REPLIES[reply].parse(answer.body)).toEqual(answer.body);
    },
  );
});

describe('bad input is refused before the cluster is asked', () => {
  const WEB = `${SHOP}/rollouts/web`;
  test.each([
    ['POST', `${WEB}/promote`, '{"full": tru', 400, 'the body is not JSON'],
    ['POST', `${WEB}/promote`, { ful: true }, 400, 'ful'],
    ['POST', `${WEB}/promote`, { revision: '7' }, 400, 'revision: '],
    ['POST', `${WEB}/promote`, { reason: 'x'.repeat(501) }, 400, 'reason: '],
    ['POST', `${WEB}/promote`, { pin: '' }, 400, 'pin: '],
    ['POST', `${WEB}/rollback`, { toRevision: 0 }, 400, 'toRevision: '],
    ['POST', `${WEB}/resume`, { full: true }, 400, 'full'],
    ['POST', `${WEB}/promote?dryRun=true`, undefined, 400, 'dryRun'],
    ['POST', `${WEB}/promote`, ' '.repeat(2 ** 20 + 1), 413, 'larger than 1 MiB'],
    ['GET', `${WEB}/promote`, undefined, 405, 'takes POST, not GET'],
    ['POST', `${WEB}/abort`, undefined, 404, 'belongs to the function abort'],
    ['POST', `${WEB}/delete`, undefined, 404, 'no route'],
    ['POST', `${SHOP}/rollouts/a%2Fb/promote`, undefined, 400, "the Rollout's name is not valid"],
    ['POST', `${SHOP}/rollouts/../promote`, undefined, 400, "the Rollout's name is not valid"],
    ['POST', '/clusters/prod/namespaces/-/rollouts/web/promote', undefined, 400, 'the namespace'],
    ['POST', '/clusters/other/namespaces/shop/rollouts/web/promote', undefined, 404, 'SLUICE_CLUSTERS'],
  ])('%s %s, case %#', async (method, path, body, status, detail) => {
    const rig = new Rig();
    const reply = await rig.invoke('promote', httpEvent(method, path, body));
    expect(reply).toMatchObject({
      statusCode: status,
      headers: { 'content-type': 'application/problem+json' },
    });
    expect(REPLIES.Problem.parse(reply.body)).toMatchObject({
      status,
      detail: expect.stringContaining(detail),
    });
    expect(rig.embedded.requests).toBe(0);
  });

  test.each(['onManifestChange', 'tick', 'promote', 'abort'])('%s says what event it takes', async (name) => {
    const rig = new Rig();
    for (const event of ['text', [], { source: 'elsewhere' }, { httpMethod: 'POST' }])
      await expect(rig.invoke(name, event)).rejects.toThrow(/check (its|the function's) triggers/);
    expect(rig.errors).toHaveLength(4);
  });
});

describe('manifests', () => {
  test('with one at fault get its place, and none is applied', async () => {
    const rig = new Rig();
    const { statusCode, body } = await rig.post('manifests', canary('red', 101));
    expect(statusCode).toBe(422);
    expect(REPLIES.Problem.parse(body).problems[0]).toMatchObject({ document: 4, object: 'Rollout/web' });
    expect(rig.embedded.list({ apiVersion: 'v1', kind: 'Service' })).toEqual([]);
  });

  test('in a dry run change nothing', async () => {
    const rig = await Rig.healthy();
    const { body } = await rig.post('manifests?dryRun=true', canary('yellow', 25));
    expect(body.applied).toContainEqual({ kind: 'Rollout', name: 'web', action: 'configured' });
    expect([rig.colour, rig.sent]).toEqual(['red', []]);
  });

  test('of another kind are refused whole, unless they are to be skipped', async () => {
    const rig = new Rig();
    const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'web' } };
    const chart = yamlOf([rollout('canary'), account]);
    expect((await rig.post('manifests', chart)).body).toMatchObject({
      status: 422,
      problems: [{ document: 2, field: 'kind', remedy: expect.stringContaining('skipOtherKinds=true') }],
    });
    expect(rig.rollout).toBeUndefined();
    expect((await rig.post('manifests?skipOtherKinds=true', chart)).body).toMatchObject({
      applied: [{ kind: 'Rollout', action: 'created' }],
      warnings: [{ document: 2, object: 'ServiceAccount/web' }],
    });
    expect(rig.embedded.list(account)).toEqual([]);
  });

  test.each([
    { latencyMs: 300, withinSeconds: 30 },
    { latencyMs: 3000, withinSeconds: 250 },
  ])(
    'at the limit of objects are all applied within $withinSeconds s, if each request takes $latencyMs ms',
    async ({ latencyMs, withinSeconds }) => {
      const rig = new Rig();
      rig.before = () => rig.clock.sleep(latencyMs);
      const objects = Array.from({ length: MAX_OBJECTS }, (_, index) =>
        index % 5 ? service(`web-${index}`) : { ...rollout('canary'), metadata: { name: `web-${index}` } },
      );
      const start = rig.clock.now();
      const event = httpEvent('POST', `${SHOP}/manifests`, JSON.stringify(objects));
      expect((await rig.invoke('onManifestChange', event, 250)).statusCode).toBe(200);
      expect(rig.clock.now() - start).toBeLessThan(withinSeconds * 1000);
      expect(objects.slice(0, 2).flatMap((kind) => rig.embedded.list(kind))).toHaveLength(MAX_OBJECTS);
    },
  );

  test('that take long to step are answered in time, and the queue gets the rest', async () => {
    const rig = new Rig();
    rig.before = () => rig.clock.sleep(150);
    const rollouts = Array.from({ length: 30 }, (_, index) =>
      JSON.parse(JSON.stringify(rollout('canary')).replaceAll('"web"', `"web-${index}"`)),
    );
    expect((await rig.post('manifests', yamlOf(rollouts))).statusCode).toBe(200);
    expect(rig.sent.filter(({ sequence }) => sequence === undefined).length).toBeGreaterThan(10);
    await rig.until(() => rig.embedded.list(rollouts[0]).every(({ status }) => status?.phase === 'Healthy'));
  });
});

describe('a command', () => {
  test("is logged and announced with the caller's IAM identity, and with none of its secrets", async () => {
    const rig = await Rig.paused();
    await rig.post('rollouts/web/promote');
    const who = { cluster: 'prod', namespace: 'shop', name: 'web', revision: 2, sender: CALLER };
    expect(rig.logs).toContainEqual(
      expect.objectContaining({ ...who, message: 'promote accepted', requestId: 'request-1' }),
    );
    expect(rig.logs).toContainEqual(expect.objectContaining({ ...who, reason: expect.any(String) }));
    expect(rig.announced.filter(({ reason }) => reason === 'CommandAccepted')).toMatchObject([
      { sender: CALLER },
    ]);
    expect(JSON.stringify(rig.logs)).not.toContain('session-secret');
  });

  test('that is sent again under its key passes no second gate, but an abort under that key applies', async () => {
    const rig = await Rig.paused();
    const key = { 'Idempotency-Key': 'build-17' };
    for (const _ of [1, 2]) {
      expect((await rig.post('rollouts/web/promote', undefined, key)).statusCode).toBe(200);
      await rig.clock.advance(120_000);
      expect(rig.status.currentStepIndex).toBe(3);
    }
    expect((await rig.post('rollouts/web/abort', undefined, key)).body.aborted).toBe(true);
  });

  test('with another body under the same key is applied or refused, and each is safe to resend', async () => {
    const rig = await Rig.paused();
    const promote = async (body) =>
      (await rig.post('rollouts/web/promote', body, { 'Idempotency-Key': 'build-17' })).statusCode;
    expect(await promote({ revision: 2, step: 1 })).toBe(200);
    await rig.clock.advance(120_000);
    expect([await promote({ step: 1, revision: 2 }), await promote({ step: 2 })]).toEqual([200, 409]);
    expect(rig.status.currentStepIndex).toBe(3);
    expect(await promote({ revision: 2, step: 3 })).toBe(200);
    await rig.until(() => rig.status.phase === 'Healthy');
  });

  test.each(['promote', 'abort'])(
    'rollback is answered by the function %s, and keeps its reason',
    async (name) => {
      const rig = await Rig.paused();
      await rig.post('rollouts/web/promote', { full: true });
      await rig.until(() => rig.status.phase === 'Healthy');
      const event = httpEvent('POST', `${SHOP}/rollouts/web/rollback`, { toRevision: 1, reason: 'INC-42' });
      expect((await rig.invoke(name, event)).body).toMatchObject({
        rolledBack: true,
        lastCommand: { verb: 'rollback', sender: CALLER, reason: 'INC-42' },
      });
      expect(rig.colour).toBe('yellow');
    },
  );

  test('for another moment gets 409, and for no Rollout 404', async () => {
    const rig = await Rig.paused();
    expect((await rig.post('rollouts/web/promote', { revision: 1 })).statusCode).toBe(409);
    expect((await rig.post('rollouts/web/promote', { step: 3 })).statusCode).toBe(409);
    expect((await rig.post('rollouts/none/promote')).statusCode).toBe(404);
    expect(rig.status.currentStepIndex).toBe(1);
  });

  test.each(['abort', 'rollback'])(
    '%s returns the traffic while the queue, the event bus and the metric provider all hang',
    async (verb) => {
      const hops = [];
      const metrics = inProcessAccess((hop) => {
        hops.push(hop);
        return { status: 200, headers: {}, body: 'true' };
      });
      const rig = await Rig.healthy({ metrics });
      const metric = {
        name: 'up',
        interval: '1s',
        provider: { web: { url: 'http://metrics.example.test/' } },
      };
      const template = { ...rollout('canary'), kind: 'AnalysisTemplate', spec: { metrics: [metric] } };
      const analysis = { templates: [{ templateName: 'web' }] };
      await rig.post(
        'manifests',
        yamlOf([template, ...istioHosts({ colour: 'yellow', analysis, steps: steps(25, 'pause') })]),
      );
      await rig.until(() => rig.status.phase === 'Paused' && hops.length > 0);
      expect(rig.canaryWeight).toBe(25);

      const hang = (_, signal) => silence(signal);
      const broken = {
        queue: { send: hang },
        sinks: [{ name: 'EventBridge', send: hang }],
        metrics: inProcessAccess(() => expect.unreachable('abort asked a metric provider')),
      };
      const event = httpEvent('POST', `${SHOP}/rollouts/web/${verb}`);
      const reply = rig.invoke(abortHandler({ ...rig.runner.deps, ...broken }), event);
      const sentAt = rig.clock.now();
      const returnedAt = [];
      rig.embedded.onWrite(() => rig.canaryWeight === 0 && returnedAt.push(rig.clock.now()));
      expect((await reply).body.aborted).toBe(true);
      expect(returnedAt[0]).toBe(sentAt);
      expect(rig.logs.filter(({ level }) => level === 'WARN').map(({ message }) => message)).toEqual([
        expect.stringMatching(/^could not announce to EventBridge: it did not answer in time.*NAT/),
        expect.stringMatching(/^could not queue a wake.*it did not answer in time.*NAT/),
      ]);
    },
  );
});

describe('a fault of the cluster names its cause and remedy, and the command can be sent again', () => {
  const refusing = (status) => (rig) => {
    rig.embedded.intercept = () => ({ status, headers: {}, body: '{"message":"no"}' });
  };
  const hanging = (rig) => {
    rig.before = ({ signal }) => silence(signal);
  };
  test.each([
    ['throttling', refusing(429), 503, /cluster prod: .*shedding load; try again/],
    ['no access entry', refusing(401), 502, /HTTP 401.*access entry/],
    ['no RBAC', refusing(403), 502, /HTTP 403.*grant/],
    ['a timeout', hanging, 504, /time ran out.*security groups/],
  ])('%s', async (_, breakIt, status, detail) => {
    const rig = await Rig.paused();
    breakIt(rig);
    expect((await rig.post('rollouts/web/promote')).body).toMatchObject({
      status,
      detail: expect.stringMatching(detail),
    });
    rig.embedded.intercept = rig.before = undefined;
    expect((await rig.post('rollouts/web/promote', { step: 1 })).statusCode).toBe(200);
  });

  test("but a bug's message goes only to the log", async () => {
    const rig = new Rig();
    const clusters = { names: ['prod'], open: () => Promise.reject(new TypeError('internal words')) };
    const handler = promoteHandler({ ...rig.runner.deps, clusters });
    const { body } = await rig.invoke(handler, httpEvent('POST', `${SHOP}/rollouts/web/promote`));
    expect(body).toMatchObject({ status: 500, detail: 'Sluice failed unexpectedly; its log has the cause' });
    expect(rig.logs).toMatchObject([
      { level: 'ERROR', message: 'internal words', stack: expect.any(String) },
    ]);
  });
});
