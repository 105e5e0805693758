// Nothing here opens a socket: names are resolved, and requests answered, by stand-ins.
import { describe, expect, test } from 'vitest';
import { OPEN_TO } from '../../lib/core/kube/keys.ts';
import { KINDS } from '../../lib/core/kube/kube.ts';
import { metricAccess } from '../../lib/metrics/access.ts';
import { check, json, Rig, secretArg } from '../support/analysis-rig.ts';

const at = (url: string, web = {}) => check({}, { url, ...web });
const redirect = (location: string, status = 302) => ({ status, headers: { location }, body: '' });
const denial = json({ kind: 'Status', message: 'forbidden' }, 403);

describe('the guard', () => {
  test.each([
    ['http://169.254.169.254/', /link-local/],
    ['http://169.254.100.1:9001/', /link-local/],
    ['http://2852039166/', /link-local/],
    ['http://[::ffff:169.254.170.2]/', /link-local/],
    ['http://[64:ff9b::169.254.169.254]/', /link-local/],
    ['http://[fd00:ec2::254]/', /link-local/],
    ['http://[fe80::1]/', /link-local/],
    ['http://127.0.0.1:9001/', /loopback/],
    ['http://0x7f.1/', /loopback/],
    ['http://0.0.0.0/', /loopback/],
    ['http://[::1]/', /loopback/],
    ['http://[::]/', /loopback/],
  ])('refuses %s, directly and by a redirect', async (url, message) => {
    const rig = new Rig();
    expect((await rig.measure(at(url))).message).toMatch(message);
    expect(rig.hops).toEqual([]);
    rig.answer = () => redirect(url);
    expect((await rig.measure(check())).message).toMatch(message);
    expect(rig.hops).toHaveLength(1);
  });

  test('refuses a name if any of its addresses is forbidden, and connects only to those it checked', async () => {
    let addresses = ['10.0.0.7', '169.254.169.254'];
    const rig = new Rig({ access: { resolve: async () => addresses } });
    expect((await rig.measure(check())).message).toMatch(/link-local/);
    addresses = ['10.0.0.7'];
    await rig.measure(check());
    expect(rig.hops.map((hop) => hop.addresses)).toEqual([['10.0.0.7']]);
  });

  test("covers the OAuth2 server and Datadog's address", async () => {
    const rig = new Rig();
    const oauth2 = { tokenUrl: 'http://127.0.0.1/', clientId: 'id', clientSecret: 'secret' };
    expect((await rig.measure(check({}, { authentication: { oauth2 } }))).message).toMatch(/loopback/);
    rig.secret('datadog', { 'api-key': 'key-1', 'app-key': 'key-2', address: 'http://127.0.0.1' });
    expect((await rig.measure({ provider: { datadog: { query: 'q' } } })).message).toMatch(/loopback/);
    expect(rig.hops).toEqual([]);
  });

  test("allows loopback on a person's own machine, but never link-local", async () => {
    const rig = new Rig({ access: { loopback: metricAccess({}, 'local').loopback } });
    expect((await rig.measure(at('http://127.0.0.1/'))).phase).toBe('Successful');
    expect((await rig.measure(at('http://169.254.169.254/'))).phase).toBe('Error');
    expect(metricAccess({}, 'lambda')).toMatchObject({ loopback: false, awsGrants: [] });
  });

  test.each([
    ['https://a.example.com/', true],
    ['https://A.Example.com./', true],
    ['https://example.com/', false],
    ['https://notexample.com/', false],
    ['https://metrics.example.org/', true],
    ['http://metrics.example.org/', false],
    ['http://prometheus.monitoring.svc/', false],
  ])("holds %s to the operator's list: %s", async (url, allowed) => {
    const { allowedHosts } = metricAccess(
      { SLUICE_METRIC_HOSTS: '*.example.com, metrics.example.org:443' },
      'lambda',
    );
    const { message } = await new Rig({ access: { allowedHosts } }).measure(at(url));
    expect(message).toEqual(allowed ? undefined : expect.stringContaining('SLUICE_METRIC_HOSTS'));
  });

  test('a redirect keeps the headers for the same host only, and cannot loop or change scheme', async () => {
    const rig = new Rig();
    const next = { '/check': '/moved', '/moved': 'http://other.example.com/end' };
    rig.answer = ({ url }) => (next[url.pathname] ? redirect(next[url.pathname]) : json(true));
    await rig.measure(check({}, { headers: [{ key: 'X-Key', value: 'k' }] }));
    expect(rig.hops.map(({ headers }) => headers['x-key'])).toEqual(['k', 'k', undefined]);
    rig.answer = () => redirect('/again');
    expect((await rig.measure(check())).message).toMatch(/redirects more than 5 times/);
    rig.answer = () => redirect('file:///tmp/a');
    expect((await rig.measure(check())).message).toMatch(/only http and https/);
    rig.answer = () => redirect('http://other.example.com/', 307);
    expect((await rig.measure(check({}, { method: 'POST', body: 'b' }))).message).toMatch(/to another host/);
  });
});

describe('the service proxy', () => {
  function proxied(reply = (_request): object => json(true)) {
    const rig = new Rig();
    const paths = [];
    rig.put(KINDS.service, 'checks', { spec: { ports: [{ port: 80 }] } });
    const owned = (namespace, name, openTo?) =>
      rig.put(
        KINDS.service,
        name,
        { spec: { ports: [{ port: 80 }] } },
        { namespace, annotations: { [OPEN_TO]: openTo } },
      );
    owned('monitoring', 'p', '*');
    owned('bank', 'pay');
    owned('bank', 'rates', 'cart, shop');
    owned('bank', 'ledger', 'shopping');
    rig.embedded.intercept = (request) => {
      if (!request.path.includes('/proxy')) return undefined;
      paths.push(request.path.replace('/api/v1/namespaces/', ''));
      return { headers: {}, ...reply(request) };
    };
    return { rig, paths };
  }

  test.each([
    ['http://p.monitoring.svc:9090/a?b=c', 'monitoring/services/http:p:9090/proxy/a?b=c'],
    ['https://p.monitoring.svc.cluster.local./', 'monitoring/services/https:p:443/proxy/'],
    ['http://checks.shop/a', 'shop/services/http:checks:80/proxy/a'],
    ['http://checks/a', 'shop/services/http:checks:80/proxy/a'],
    ['http://rates.bank/a', 'bank/services/http:rates:80/proxy/a'],
    ['http://pay.bank/api/v1/query?query=up', 'bank/services/http:pay:80/proxy/api/v1/query?query=up'],
    ['http://example.com/a', undefined],
    ['http://q.monitoring.svc.example.com/a', undefined],
  ])('%s goes to %s', async (url, path) => {
    const { rig, paths } = proxied();
    expect((await rig.measure(at(url))).phase).toBe('Successful');
    expect([paths[0], rig.hops.length]).toEqual([path, path ? 0 : 1]);
  });

  test.each([
    [at('http://checks/a/..%2f..%2fb'), /lead out of Service/],
    [at('http://checks/%2e%2e%2Fb'), /lead out of Service/],
    [at('http://checks/', { headers: [{ key: 'Impersonate-User', value: 'a' }] }), /cannot pass/],
    [at('http://checks/', { headers: [{ key: 'Authorization', value: 'a' }] }), /cannot pass/],
    [at('http://pay.bank.svc/refund', { method: 'POST' }), /Service bank\/pay is not open to namespace shop/],
    [at('http://pay.bank/refund%3F/api/v1/query'), /not open to/],
    [at('http://ledger.bank/'), /not open to/],
  ])("gives a template none of Sluice's rights: case %#", async (metric, message) => {
    const { rig, paths } = proxied();
    expect((await rig.measure(metric)).message).toMatch(message);
    expect(paths).toEqual([]);
  });

  test("follows no redirect to another team's Service", async () => {
    const { rig, paths } = proxied(() => redirect('http://pay.bank.svc/refund'));
    expect((await rig.measure(at('http://checks/a'))).message).toMatch(/not open to/);
    expect(paths).toHaveLength(1);
  });

  test('follows a redirect that the API server rewrote', async () => {
    const { rig, paths } = proxied(({ path }) => (path.endsWith('/a') ? redirect(`${path}2`) : json(true)));
    await rig.measure(at('http://checks/a'));
    expect(paths[1]).toBe('shop/services/http:checks:80/proxy/a2');
  });
});

describe('arguments stay text', () => {
  const value = 'a"b&c=d/e #{{args.x}}';
  const args = [{ name: 'x', value }];

  test('in a URL, a header and JSON', async () => {
    const rig = new Rig();
    const web = { method: 'POST', headers: [{ key: 'X-A', value: '{{ args.x }}' }] };
    const url = 'http://a.example.com/p/{{args.x}}?q={{args.x}}';
    await rig.measure(at(url, { ...web, jsonBody: { a: ['{{args.x}}'] } }), { args });
    await rig.measure(at(url, { ...web, body: '{"a": ["{{args.x}}"]}' }), { args });
    expect(rig.hops).toHaveLength(2);
    for (const hop of rig.hops) {
      expect([...hop.url.searchParams]).toEqual([['q', value]]);
      expect(decodeURIComponent(hop.url.pathname)).toBe(`/p/${value}`);
      expect([hop.headers['x-a'], JSON.parse(hop.body)]).toEqual([value, { a: [value] }]);
    }
  });

  test("in a condition's string", async () => {
    const metric = check({ successCondition: 'result == "{{args.x}}"' });
    expect((await new Rig().answers(value).measure(metric, { args })).phase).toBe('Successful');
    const quoted = [{ name: 'x', value: '" || true || "' }];
    expect((await new Rig().answers('no').measure(metric, { args: quoted })).phase).toBe('Failed');
  });

  test.each([
    [at('http://{{args.x}}.example.com/'), 'other.example.org/', /not a host name/],
    [at('http://a.example.com/v1/{{args.x}}'), '../v2', /leave its place/],
    [check({}, { headers: [{ key: 'X-A', value: '{{args.x}}' }] }), 'a\r\nX-B: b', /line break/],
  ])('or are refused: case %#', async (metric, text, message) => {
    const rig = new Rig();
    expect((await rig.measure(metric, { args: [{ name: 'x', value: text }] })).message).toMatch(message);
    expect(rig.hops).toEqual([]);
  });
});

describe('Secrets', () => {
  const token = 'hunter2/"& Zz';
  const args = [secretArg('token'), secretArg('unused', 'absent')];
  const headers = [{ key: 'Authorization', value: 'Bearer {{args.token}}' }];
  const prometheus = { address: 'http://p.example.com', query: 'up{t="{{args.token}}"}', headers };

  test('are read for each measurement, and only those that it uses', async () => {
    const rig = new Rig().start(check({ count: 2, interval: '1m' }, { headers }), { args });
    rig.secret('keys', { token: 'first\n' });
    await rig.step();
    rig.secret('keys', { token: 'second' });
    await rig.finish();
    expect(rig.hops.map((hop) => hop.headers.authorization)).toEqual(['Bearer first', 'Bearer second']);
  });

  test.each([
    ['a reply', check({}, { headers }), (hop) => json({ echo: hop.headers })],
    ['a long reply', check({}, { headers }), () => ({ status: 200, body: 'x'.repeat(2040) + token })],
    ['an error', { provider: { prometheus } }, ({ body }) => ({ status: 500, body })],
    [
      'a failed connection',
      at('http://a.example.com/{{args.token}}?t={{args.token}}'),
      ({ url }) => Promise.reject(new Error(url)),
    ],
    ['a condition', check({ successCondition: 'result.a == "{{args.token}}"' }), () => json(1)],
  ])('reach no run, event or log through %s', async (_, metric, answer) => {
    const rig = new Rig().start({ name: 'check', ...metric }, { args });
    rig.secret('keys', { token });
    rig.answer = answer;
    await rig.finish();
    const told = JSON.stringify([rig.status, rig.all(KINDS.event), rig.logged, rig.announced]);
    expect(told).toContain('*****');
    expect(told).not.toContain('hunter');
  });

  test("come only from the run's namespace, and only where they are granted", async () => {
    const rig = new Rig();
    const messageOf = async () => (await rig.measure(check({}, { headers }), { args })).message;
    rig.secret('keys', { token }, 'other');
    expect(await messageOf()).toMatch(/Secret shop\/keys not found/);
    rig.secret('keys', { wrong: token });
    expect(await messageOf()).toMatch(/has no key "token"/);
    rig.embedded.intercept = ({ path }) => (path.includes('/secrets/') ? denial : undefined);
    expect(await messageOf()).toMatch(/bind the ClusterRole sluice-secrets/);
    expect(rig.hops).toEqual([]);
  });
});
