import { execFileSync } from 'node:child_process';
import { createServer } from 'node:https';
import { describe, expect, test } from 'vitest';
import { KINDS } from '../../lib/core/kube/kube.ts';
import { providersOf } from '../../lib/operations/doctor/providers.ts';
import { check, json, Rig, serve } from '../support/analysis-rig.ts';
import { basicCanary } from '../support/builders.ts';

const vector = (...values: string[]) =>
  json({
    status: 'success',
    data: { resultType: 'vector', result: values.map((value) => ({ value: [0, value] })) },
  });

describe('web, on a loopback server', () => {
  test('sends the method, headers and body, and judges what the path finds', async () => {
    const { url, requests } = await serve(() => json({ data: { ok: true, rate: 0.97 } }));
    const web = {
      url,
      method: 'PUT',
      headers: [{ key: 'X-A', value: 'b' }],
      jsonBody: { a: [1] },
      jsonPath: '{$.data}',
    };
    expect(await Rig.live().measure(check({ successCondition: 'result.rate > 0.9' }, web))).toMatchObject({
      phase: 'Successful',
      value: '{"ok":true,"rate":0.97}',
    });
    expect(requests).toMatchObject([
      { method: 'PUT', body: '{"a":[1]}', headers: { 'x-a': 'b', 'content-type': 'application/json' } },
    ]);
  });

  test.each([
    ['an error status', () => json(true, 503), /non 2xx response code: 503/],
    ['a reply without the field', () => json({}), /nothing at \{\$\.ok\}/],
    ['a huge reply', () => json('x'.repeat(2 ** 21)), /larger than 1 MiB/],
    ['a deep reply', () => ({ status: 200, body: '['.repeat(9999) + ']'.repeat(9999) }), /nested more than/],
    ['a cut connection', (_, response) => void response.destroy(), /127\.0\.0\.1:\d+: socket hang up/],
  ])('%s is an Error that says so', async (_, handle, message) => {
    const { url } = await serve(handle);
    const measurement = await Rig.live().measure(check({}, { url, jsonPath: '{$.ok}' }));
    expect(measurement).toMatchObject({ phase: 'Error', message: expect.stringMatching(message) });
  });

  test('each request has a User-Agent, for a token and after a redirect too, unless the metric sets its own', async () => {
    const target = await serve(() => json({ access_token: 'token' }));
    const front = await serve(() => ({ status: 302, headers: { location: target.url } }));
    const oauth2 = { tokenUrl: target.url, clientId: 'id', clientSecret: 'secret' };
    await Rig.live().measure(check({}, { url: front.url, authentication: { oauth2 } }));
    await Rig.live().measure(check({}, { url: target.url, headers: [{ key: 'User-Agent', value: 'mine' }] }));
    const agents = [...front.requests, ...target.requests].map(({ headers }) => headers['user-agent']);
    expect(agents).toEqual(['sluice', 'sluice', 'sluice', 'mine']);
  });

  test('a reply that never ends is cut off', async () => {
    const { url } = await serve((_, response) => void response.write('tru'));
    const { message } = await Rig.live().measure(check({}, { url, timeoutSeconds: 1 }));
    expect(message).toBe('the provider did not answer within 1 s');
  });

  test('a certificate that nobody vouches for needs `insecure`', async () => {
    const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout -';
    const pem = execFileSync('openssl', request.split(' '), { stdio: 'pipe' });
    const server = await serve(
      () => json(true),
      (listener) => createServer({ key: pem, cert: pem }, listener),
    );
    const url = server.url.replace('http', 'https');
    expect((await Rig.live().measure(check({}, { url }))).message).toMatch(/self.signed/);
    expect((await Rig.live().measure(check({}, { url, insecure: true }))).phase).toBe('Successful');
  });

  test.each([
    ['a header', ({ headers }) => headers.authorization === `Basic ${btoa('id:s%26t')}`],
    ['the body', ({ body }) => body.endsWith('client_id=id&client_secret=s%26t')],
  ])('gets an OAuth2 token from a server that wants credentials in %s', async (_, accepts) => {
    const { url, requests } = await serve((request) => {
      if (request.url.pathname !== '/token') return json(request.headers.authorization);
      return accepts(request) ? json({ access_token: 'abc123' }) : json({}, 401);
    });
    const oauth2 = { tokenUrl: `${url}/token`, clientId: 'id', clientSecret: 's&t', scopes: ['a', 'b'] };
    const metric = check(
      { successCondition: 'result == "Bearer abc123"' },
      { url, authentication: { oauth2 } },
    );
    expect(await Rig.live().measure(metric)).toMatchObject({ phase: 'Successful', value: '"Bearer *****"' });
    expect(requests[0].body).toBe('grant_type=client_credentials&scope=a+b');
  });
});

describe('Datadog, on a loopback server', () => {
  async function datadog(settings, reply, successCondition = 'default(result, 0) < 1') {
    const { url, requests } = await serve(({ headers }) =>
      headers['dd-api-key'] === 'key-one' && headers['dd-application-key'] === 'key-two'
        ? reply
        : json({ errors: ['Forbidden'] }, 403),
    );
    const rig = Rig.live();
    rig.secret('datadog', { 'api-key': 'key-one', 'app-key': 'key-two', address: url });
    rig.secret('stale', { 'api-key': 'key-old', 'app-key': 'key-two', address: url });
    return {
      ...(await rig.measure({ successCondition, provider: { datadog: settings } })),
      request: requests[0],
    };
  }
  const series = (...values) =>
    json({ status: 'ok', series: [{ pointlist: values.map((value) => [0, value]) }] });
  const scalar = (...columns) => json({ data: { type: 'scalar_response', attributes: { columns } } });
  const v1 = { query: 'avg:errors{env:a}' };
  const v2 = { ...v1, apiVersion: 'v2' };

  test('v1 takes the last point that has a value', async () => {
    const { phase, value, request } = await datadog({ ...v1, interval: '2m' }, series(0.1, 7, null));
    const { query, from, to } = Object.fromEntries(request.url.searchParams);
    expect([phase, value]).toEqual(['Failed', '7']);
    expect([request.url.pathname, query, to - from]).toEqual(['/api/v1/query', v1.query, 120]);
  });

  test('v2 sends queries and a formula', async () => {
    const settings = {
      apiVersion: 'v2',
      queries: { a: 'sum:a{*}', b: 'sum:b{*}' },
      formula: 'a/b',
      aggregator: 'sum',
    };
    const { value, request } = await datadog(settings, scalar({ type: 'number', values: [0.25] }));
    const { type, attributes } = JSON.parse(request.body).data;
    expect([value, request.url.pathname, type]).toEqual(['0.25', '/api/v2/query/scalar', 'scalar_request']);
    expect(attributes).toEqual({
      from: attributes.to - 300_000,
      to: expect.any(Number),
      formulas: [{ formula: 'a/b' }],
      queries: ['a', 'b'].map((name) => ({
        data_source: 'metrics',
        name,
        query: `sum:${name}{*}`,
        aggregator: 'sum',
      })),
    });
  });

  test('a grouped v2 query gives a list, and names its groups', async () => {
    const reply = scalar(
      { type: 'group', values: [['a'], ['b'], ['c']] },
      { type: 'number', values: [0.1, null, 3] },
    );
    expect(await datadog(v2, reply, 'max(result) < 1')).toMatchObject({
      phase: 'Failed',
      value: '[0.1,3]',
      metadata: { groups: '[{"name":"a","value":0.1},{"name":"c","value":3}]' },
    });
  });

  test.each([
    [v1, json({ status: 'ok', series: [] })],
    [v1, series(null)],
    [v2, scalar()],
    [v2, scalar({ type: 'number', values: [null] })],
  ])('no data passes only if the condition says so: case %#', async (settings, reply) => {
    expect((await datadog(settings, reply)).phase).toBe('Successful');
    expect((await datadog(settings, reply, 'result < 1')).message).toMatch(/no data/);
  });

  test.each([
    [
      v1,
      json({ status: 'error', error: 'Error parsing query', series: [] }),
      /refused the query: Error parsing/,
    ],
    [
      v2,
      json({ data: { attributes: { columns: [] } }, errors: 'bad formula' }),
      /refused the query: bad formula/,
    ],
    [v2, json({ data: { errors: 'bad formula' } }), /refused the query: bad formula/],
    [v1, json({}), /malformed/],
    [v2, scalar({ type: 'number', values: ['many'] }), /malformed/],
    [{ ...v1, secretRef: { name: 'stale', namespaced: true } }, series(0), /answered 403.*Forbidden/],
  ])('a refusal is not taken for no data: case %#', async (settings, reply, message) => {
    expect(await datadog(settings, reply)).toMatchObject({
      phase: 'Error',
      message: expect.stringMatching(message),
    });
  });
});

describe('Prometheus, answered in process', () => {
  const metric = (settings = {}) => ({
    successCondition: 'result[0] > 0',
    provider: { prometheus: { address: 'http://p.example.com/prom/', query: 'up', ...settings } },
  });

  test('falls back to GET, with its headers and credentials, at the default address', async () => {
    const rig = new Rig({ access: { prometheusAddress: 'http://default.example.com/prom' } });
    rig.answer = ({ method }) => (method === 'GET' ? vector('1', '+Inf') : json('', 405));
    const authentication = { basicAuth: { username: 'u', password: 'p' } };
    const headers = [{ key: 'X-Scope-OrgID', value: 'shop' }];
    expect((await rig.measure(metric({ address: undefined, authentication, headers }))).value).toBe(
      '[1,+Inf]',
    );
    expect(rig.hops[1].url.href).toBe('http://default.example.com/prom/api/v1/query?query=up');
    expect(rig.hops[1].headers).toEqual({
      'user-agent': 'sluice',
      'x-scope-orgid': 'shop',
      authorization: `Basic ${btoa('u:p')}`,
    });
  });

  test.each([
    [{ status: 200, body: '<html>' }, /malformed: it is not JSON/],
    [
      json({ status: 'success', data: { resultType: 'vector', result: [{}] } }),
      /malformed at data.result.0.value/,
    ],
    [vector('many'), /does not hold a number/],
    [{ status: 502, body: 'x'.repeat(99_999) }, /^Prometheus answered 502: x{2000,2048}…$/],
  ])('a bad reply is an Error that says so: case %#', async (reply, message) => {
    const rig = new Rig();
    rig.answer = () => reply;
    expect(await rig.measure(metric())).toMatchObject({
      phase: 'Error',
      message: expect.stringMatching(message),
    });
  });
});

describe('doctor', () => {
  const template = (rig, name, provider, args?) =>
    rig.put(KINDS.analysisTemplate, name, { spec: { args, metrics: [{ name, provider }] } });

  test("asks each provider once, with a Rollout's arguments, and calls no web hook", async () => {
    const rig = new Rig();
    rig.answer = ({ url }) => (url.host === 'up.example.com' ? vector('1') : json('down', 502));
    const prometheus = (address) => ({ prometheus: { address, query: 'up{a="{{args.a}}"}' } });
    template(rig, 'errors', prometheus('{{args.a}}'), [{ name: 'a' }]);
    template(rig, 'latency', prometheus('http://up.example.com'), [{ name: 'a' }]);
    template(rig, 'broken', prometheus('http://down.example.com'), [{ name: 'a' }]);
    template(rig, 'hook', { web: { url: 'http://hook.example.com' } });
    template(rig, 'later', { web: { url: '{{args.a}}' } }, [{ name: 'a' }]);
    template(rig, 'keyless', { datadog: { query: 'q' } });
    const analysis = {
      templates: [{ templateName: 'errors' }],
      args: [{ name: 'a', value: 'http://up.example.com' }],
    };
    rig.put(KINDS.rollout, 'web', { spec: basicCanary({ steps: [{ analysis }] })[1].spec });
    const results = await rig.clock.run(providersOf(rig.context, 'shop'));
    expect(results.map(({ state, message }) => `${state} ${message}`)).toEqual([
      'ok prometheus, for errors, latency: answers',
      'failed prometheus, for broken: Prometheus answered 502: "down"',
      'ok web, for hook: its address is allowed and resolves; it was not called',
      'failed datadog, for keyless: Secret shop/datadog not found; create it',
      'unknown not checked, because an argument is known only in a release: later',
    ]);
    expect(rig.hops.map(({ url }) => url.host).sort()).toEqual(['down.example.com', 'up.example.com']);
  });
});
