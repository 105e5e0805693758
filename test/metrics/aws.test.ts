import { createHash, createHmac } from 'node:crypto';
import { CloudWatchClient, PutMetricDataCommand } from '@aws-sdk/client-cloudwatch';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { metricAccess } from '../../lib/metrics/access.ts';
import { json, Rig } from '../support/analysis-rig.ts';
import { findMoto, type Moto, startMoto } from '../support/moto.ts';

const ROLE = 'arn:aws:iam::111122223333:role/metrics';
const WORKSPACE = 'https://aps-workspaces.eu-west-1.amazonaws.com/workspaces/ws-1';

describe.skipIf(!(await findMoto()))('on moto', () => {
  let moto: Moto;
  beforeAll(async () => {
    moto = await startMoto();
    vi.stubEnv('AWS_ENDPOINT_URL', moto.url);
    const point = (Value, minutesAgo, colour) => ({
      MetricName: 'Errors',
      Dimensions: [{ Name: 'Colour', Value: colour }],
      Timestamp: new Date(Date.now() - minutesAgo * 60_000),
      Value,
    });
    const MetricData = [point(0, 2, 'green'), point(50, 60, 'green'), point(9, 2, 'red')];
    await new CloudWatchClient().send(new PutMetricDataCommand({ Namespace: 'Shop', MetricData }));
  });
  afterAll(async () => {
    vi.unstubAllEnvs();
    await moto?.stop();
  });

  function errorsOf(colour: string, grants = 'shop=self', interval = '10m') {
    const metric = {
      namespace: 'Shop',
      metricName: 'Errors',
      dimensions: [{ name: 'Colour', value: '{{args.c}}' }],
    };
    const metricDataQueries = [{ id: 'errors', metricStat: { metric, period: '60', stat: 'Sum' } }];
    return Rig.live({ SLUICE_METRIC_ROLES: grants }).measure(
      {
        successCondition: 'all(result[0].Values, {# <= 1})',
        provider: { cloudWatch: { interval, metricDataQueries } },
      },
      { args: [{ name: 'c', value: colour }] },
    );
  }

  test('CloudWatch passes a good version and fails a bad one, within its interval', async () => {
    expect(await errorsOf('green')).toMatchObject({ phase: 'Successful', value: '[[0]]' });
    expect(await errorsOf('red')).toMatchObject({ phase: 'Failed', value: '[[9]]' });
    expect((await errorsOf('green', 'shop=self', '2h')).phase).toBe('Failed');
  });

  test('a series with no points is no pass', async () => {
    expect(await errorsOf('blue')).toMatchObject({
      phase: 'Error',
      message: expect.stringMatching(/no data/),
    });
  });

  test('a namespace reads only as it was granted', async () => {
    expect((await errorsOf('green', 'other=self')).message).toMatch(
      /add shop=ROLE_ARN to SLUICE_METRIC_ROLES/,
    );
    // The role is in another account, which has no such metric.
    expect((await errorsOf('green', `*=self,shop=${ROLE}`)).message).toMatch(/no data/);
  });
});

describe('SigV4, answered in process', () => {
  async function ask(address: string, sigv4: object) {
    const { awsGrants } = metricAccess({ SLUICE_METRIC_ROLES: 'shop=self' }, 'lambda');
    const rig = new Rig({ access: { awsGrants }, clock: Rig.live().clock });
    rig.answer = () => json({ status: 'success', data: { resultType: 'scalar', result: [0, '1'] } });
    const prometheus = { address, query: 'up', authentication: { sigv4 } };
    return { ...(await rig.measure({ provider: { prometheus } })), hops: rig.hops };
  }

  test('signs the request that is sent', async () => {
    const [{ url, method, headers, body }] = (await ask(WORKSPACE, { region: 'eu-west-1' })).hops;
    const [, scope, names, signature] =
      /Credential=testing\/(\S+), SignedHeaders=(\S+), Signature=(\w+)/.exec(headers.authorization);
    const sha = (text) => createHash('sha256').update(text).digest('hex');
    const lines = names.split(';').map((name) => `${name}:${headers[name]}`);
    const canonical = [method, url.pathname, '', ...lines, '', names, sha(body)].join('\n');
    const text = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, sha(canonical)].join('\n');
    const expected = [...scope.split('/'), text].reduce(
      (key, part) => createHmac('sha256', key).update(part).digest(),
      'AWS4testing',
    );
    expect(scope).toMatch(/^\d{8}\/eu-west-1\/aps\/aws4_request$/);
    expect(signature).toBe(expected.toString('hex'));
  });

  test.each([
    ['https://aps-workspaces.eu-west-1.amazonaws.com.example.com', { region: 'eu-west-1' }, /signs only for/],
    [WORKSPACE.replace('https', 'http'), { region: 'eu-west-1' }, /signs only for/],
    [WORKSPACE, { roleArn: ROLE }, /may not read AWS metrics as arn/],
  ])('refuses %s with %j', async (address, sigv4, message) => {
    expect(await ask(address, sigv4)).toMatchObject({ message: expect.stringMatching(message), hops: [] });
  });
});
