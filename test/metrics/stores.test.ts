/** New Relic, InfluxDB and Graphite, with replies in the shapes that their APIs document. */
import { describe, expect, test } from 'vitest';
import { KINDS } from '../../lib/core/kube/kube.ts';
import { providersOf } from '../../lib/operations/doctor/providers.ts';
import { json, Rig, secretArg } from '../support/analysis-rig.ts';

const KEY = 'a-private-key';
const PROFILES = {
  newrelic: { 'personal-api-key': `${KEY}\n`, 'account-id': '1234567\n' },
  influxdb: { address: 'https://influx.example.com/db/\n', authToken: `${KEY}\n`, org: 'shop & co' },
};
const PROVIDERS = {
  newRelic: { query: 'SELECT "x" FROM Transaction' },
  influxdb: { query: 'from(bucket: "web")' },
  graphite: { address: 'https://graphite.example.com/g/', query: 'target=web.errors' },
};

function rigWith(reply, profiles = {}, access = {}) {
  const rig = new Rig({ access });
  for (const [name, keys] of Object.entries({ ...PROFILES, ...profiles })) rig.secret(name, keys);
  rig.answer = () => reply;
  return rig;
}

const metricOf = (name, successCondition, fields = {}) => ({
  successCondition,
  provider: { [name]: { ...PROVIDERS[name], ...fields } },
});

const nrql = (...results) => json({ data: { actor: { account: { nrql: { results } } } } });
const csv = (...lines) => ({ status: 200, body: `${lines.join('\r\n')}\r\n\r\n` });
const table = (datatype, ...values) => [
  `#datatype,string,long,string,${datatype}`,
  '#default,_result,,,',
  ',result,table,host,_value',
  ...values.map((value) => `,,0,"a,""b""\nc",${value}`),
  '',
];
const series = (...values) => ({ target: 'a', datapoints: values.map((value, at) => [value, at]) });
const erred = (message) => ({ phase: 'Error', message: expect.stringMatching(message) });

describe('New Relic', () => {
  test('gets the NRQL as a variable, with the account and key of its profile', async () => {
    const rig = rigWith(nrql({ rate: 1 }), { other: { ...PROFILES.newrelic, 'account-id': '7' } });
    await rig.measure(metricOf('newRelic', 'true'));
    await rig.measure(metricOf('newRelic', 'true', { profile: 'other', timeout: 20 }));
    expect(rig.hops[0]).toMatchObject({ method: 'POST', headers: { 'api-key': KEY } });
    expect(rig.hops.map(({ body }) => JSON.parse(body).variables)).toEqual([
      { account: 1234567, nrql: PROVIDERS.newRelic.query, timeout: 5 },
      { account: 7, nrql: PROVIDERS.newRelic.query, timeout: 20 },
    ]);
    expect(rig.result.metadata).toEqual({ ResolvedNewRelicQuery: PROVIDERS.newRelic.query });
  });

  test.each([
    [{}, 'https://api.newrelic.com/graphql'],
    [{ region: 'EU\n' }, 'https://api.eu.newrelic.com/graphql'],
    [{ region: 'eu', 'base-url-nerdgraph': 'https://proxy.example.com/q' }, 'https://proxy.example.com/q'],
    [{ region: 'mars' }, /region in Secret newrelic must be one of us, eu/],
    [{ 'account-id': 'shop' }, /must have a number under "account-id"/],
  ])('a profile with %j gives %s', async (keys, expected) => {
    const rig = rigWith(nrql({ rate: 1 }), { newrelic: { ...PROFILES.newrelic, ...keys } });
    const { message } = await rig.measure(metricOf('newRelic', 'true'));
    expect(rig.hops[0]?.url.href ?? message).toMatch(expected);
  });

  test.each([
    [
      nrql({ z: 1, 'average.duration': 0.5 }),
      "result['average.duration'] < 1",
      { phase: 'Successful', value: '{"average.duration":0.5,"z":1}' },
    ],
    [
      nrql({ rate: 1 }, { rate: 0.5 }),
      'all(result, .rate > 0.9)',
      { phase: 'Failed', value: '[{"rate":1},{"rate":0.5}]' },
    ],
    [nrql(), 'len(result) == 0', erred(/^no results returned from NRQL query$/)],
    [nrql({}), 'true', erred(/no results/)],
    [nrql({ rate: null }), 'result.rate != 0', erred(/no data/)],
    [nrql({ rate: null }), 'default(result.rate, 1) > 0.9', { phase: 'Successful' }],
    [
      json({ data: { actor: { account: { nrql: null } } }, errors: [{ message: 'NRQL Syntax Error' }] }),
      'true',
      erred(/refused the query: NRQL Syntax Error/),
    ],
    [json({ data: { actor: { account: null } } }), 'true', erred(/malformed/)],
  ])('a reply is judged as in Argo: %#', async (reply, condition, expected) => {
    expect(await rigWith(reply).measure(metricOf('newRelic', condition))).toMatchObject(expected);
  });
});

describe('InfluxDB', () => {
  test('gets a Flux query at the address of its profile', async () => {
    const rig = rigWith(csv(...table('double', 1)));
    await rig.measure(metricOf('influxdb', 'true'));
    const [{ url, method, headers, body }] = rig.hops;
    expect([method, url.href, headers.authorization]).toEqual([
      'POST',
      'https://influx.example.com/db/api/v2/query?org=shop+%26+co',
      `Token ${KEY}`,
    ]);
    expect(JSON.parse(body)).toEqual({
      ...PROVIDERS.influxdb,
      type: 'flux',
      dialect: { annotations: ['datatype', 'default'] },
    });
  });

  const failure = ['#datatype,string,string', '#default,,', ',error,reference', ',out of memory,'];

  test.each([
    [
      csv(...table('double', 0.5, '+Inf'), ...table('long', 3)),
      'result[0] < 1 && result[2] == 3',
      { phase: 'Successful', value: '[0.5 +Inf 3]' },
    ],
    [
      csv(...table('boolean', false), ...table('string', 7)),
      'result == [false, "7"]',
      { phase: 'Successful' },
    ],
    [
      csv(...table('dateTime:RFC3339', '2020-02-17T22:19:49.747562847Z')),
      'result[0] < now()',
      { phase: 'Successful' },
    ],
    [
      csv('#default,,2', '#datatype,long,double', ',table,_value', ',0,'),
      'result[0] < 1',
      { phase: 'Failed', value: '[2]' },
    ],
    [csv(...table('double', '')), 'result[0] != 1', erred(/no data/)],
    [csv(''), 'len(result) == 0', erred(/^no results returned from flux query$/)],
    [
      csv(...table('double', 0.5), ...failure),
      'result[0] < 1',
      erred(/could not finish the query: out of memory/),
    ],
    [csv('<html>', '</html>'), 'true', erred(/not annotated CSV/)],
    [csv(...table('double', 1), ',,0,"cut'), 'true', erred(/not annotated CSV/)],
    [
      json({ code: 'invalid', message: 'compilation failed' }, 400),
      'true',
      erred(/answered 400.*compilation failed/),
    ],
  ])('a reply is judged by each record’s _value: %#', async (reply, condition, expected) => {
    expect(await rigWith(reply).measure(metricOf('influxdb', condition))).toMatchObject(expected);
  });

  test('a profile without a key names it', async () => {
    const rig = rigWith(csv(''), { influxdb: { ...PROFILES.influxdb, org: '' } });
    expect(await rig.measure(metricOf('influxdb', 'true'))).toMatchObject(erred(/influxdb has no key "org"/));
  });
});

describe('Graphite', () => {
  test('gets the query without its white space, and an argument cannot add a parameter', async () => {
    const rig = rigWith(json([series(1)]));
    const query = "target=summarize(\n  web.{{args.name}}.{a,b},\n  '5min'\n)\n&from=-5min&format=png\n";
    await rig.measure(metricOf('graphite', 'true', { query }), {
      args: [{ name: 'name', value: 'x &target=y' }],
    });
    const [{ url }] = rig.hops;
    expect([url.pathname, ...url.searchParams]).toEqual([
      '/g/render',
      ['target', "summarize(web.x&target=y.{a,b},'5min')"],
      ['from', '-5min'],
      ['format', 'json'],
    ]);
  });

  test.each([
    [
      json([series(null, 0.5, '2', 0), series(9)]),
      'max(result) == 2',
      { phase: 'Successful', value: '[0.500000,2.000000,0.000000]' },
    ],
    [{ status: 200, body: '[{"datapoints": [[1e9999, 0]]}]' }, 'result[0] < 1', { phase: 'Failed' }],
    [json([series(null)]), 'all(result, # < 1)', erred(/no data/)],
    [json([series(null)]), 'len(result) == 0', { phase: 'Successful', value: '[]' }],
    [json([]), 'len(result) == 0', erred(/^no values found$/)],
  ])('a reply is judged by its first series: %#', async (reply, condition, expected) => {
    expect(await rigWith(reply).measure(metricOf('graphite', condition))).toMatchObject(expected);
  });
});

describe.each([
  ['newRelic', nrql()],
  ['influxdb', csv('')],
  ['graphite', json([])],
])('%s', (name, empty) => {
  test('reaches only an allowed host', async () => {
    const rig = rigWith(empty, {}, { allowedHosts: ['other.example.com'] });
    expect([await rig.measure(metricOf(name, 'true')), rig.hops]).toMatchObject([
      erred(/not an allowed host/),
      [],
    ]);
  });

  test('shows no Secret that the server quotes back', async () => {
    const rig = rigWith(empty, { keys: { word: 'hush/now' } });
    rig.answer = ({ url, headers, body }) => json({ url, headers, body }, 401);
    const metric = metricOf(name, 'true', { query: 'target={{args.word}}' });
    expect(await rig.measure(metric, { args: [secretArg('word')] })).toMatchObject(erred(/401.*\*{5}/));
    expect(JSON.stringify([rig.status, rig.logged, rig.announced])).not.toMatch(/a-private-key|hush/);
  });

  test('is tried by doctor, for which an empty answer is an answer', async () => {
    const rig = rigWith(empty);
    const metrics = [{ name: 'rate', ...metricOf(name, 'true', { query: 'target={{args.x}}' }) }];
    rig.put(KINDS.analysisTemplate, 'rate', { spec: { args: [{ name: 'x' }], metrics } });
    const results = await rig.clock.run(providersOf(rig.context, 'shop'));
    expect([results, rig.hops.length]).toEqual([[{ state: 'ok', message: `${name}, for rate: answers` }], 1]);
  });
});
