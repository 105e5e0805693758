import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import {
  afterAll,
  afterEach,
  beforeAll,
  beforeEach,
  describe,
  expect,
  onTestFinished,
  test,
  vi,
} from 'vitest';
import { systemClock } from '../../../lib/cluster/clock.ts';
import { roleCredentials } from '../../../lib/cluster/eks/role.ts';
import { clusterFromKubeconfig } from '../../../lib/cluster/kubeconfig/kubeconfig.ts';
import { awsDeps } from '../../../lib/lambda/aws/deps.ts';
import { contextOf } from '../../../lib/lambda/context.ts';
import { localSettings } from '../../../lib/local/runner.ts';
import { alarmsAt } from '../../support/cloudwatch.ts';
import { findMoto, type Moto, startMoto } from '../../support/moto.ts';
import { scratchFolder } from '../../support/processes.ts';

const BANK = 'arn:aws:eks:eu-west-1:444455556666:cluster/bank';
const ROLE = 'arn:aws:iam::444455556666:role/sluice-access';

const statesOf = (alarms) => Object.fromEntries([...alarms].map(([name, { state }]) => [name, state]));

async function asFunctions(env, cluster: string, names: string[]) {
  const deps = awsDeps(env);
  const opened = await deps.clusters.open(cluster);
  return contextOf(deps, opened.until(new AbortController().signal)).alarms(names);
}

/** No request is made of this cluster. */
function clusterAt(name: string, server: string, user = {}) {
  const folder = scratchFolder('kubeconfig');
  onTestFinished(folder.remove);
  const path = join(folder.path, 'config');
  const config = {
    clusters: [{ name, cluster: { server } }],
    users: [{ name: 'me', user }],
    contexts: [{ name: 'prod', context: { cluster: name, user: 'me' } }],
  };
  writeFileSync(path, JSON.stringify(config));
  return clusterFromKubeconfig({ path, context: 'prod' }, systemClock);
}

afterEach(() => void vi.unstubAllEnvs());

describe.skipIf(!(await findMoto()))('on moto', () => {
  let moto: Moto;
  beforeAll(async () => {
    moto = await startMoto();
    vi.stubEnv('AWS_ENDPOINT_URL', moto.url);
    const own = alarmsAt(moto.url);
    await own.put('web-5xx');
    await own.put('quiet', 'INSUFFICIENT_DATA');
    await own.put('site, "health"', 'ALARM', 'ALARM(web-5xx)');
    await alarmsAt(moto.url, { region: 'eu-west-1' }).put('web-5xx', 'INSUFFICIENT_DATA');
    await alarmsAt(moto.url, { region: 'eu-west-1', credentials: roleCredentials(ROLE) }).put(
      'web-5xx',
      'ALARM',
    );
  });
  beforeEach(() => void vi.stubEnv('AWS_ENDPOINT_URL', moto.url));
  afterAll(() => moto?.stop());

  test('metric and composite alarms are read, and one that is missing is left out', async () => {
    const names = ['web-5xx', 'quiet', 'site, "health"', 'absent'];
    const alarms = await asFunctions({ SLUICE_CLUSTERS: 'prod' }, 'prod', names);
    expect(statesOf(alarms)).toEqual({
      'web-5xx': 'OK',
      quiet: 'INSUFFICIENT_DATA',
      'site, "health"': 'ALARM',
    });
    expect(alarms.get('site, "health"').reason).toBe('12 errors');
  });

  test("each cluster's alarms are those of its own account and region", async () => {
    const env = {
      SLUICE_CLUSTERS: `prod,eu=arn:aws:eks:eu-west-1:123456789012:cluster/prod,${BANK}`,
      SLUICE_CLUSTER_ROLES: ROLE,
    };
    const answers = await Promise.all(
      ['prod', 'eu', 'bank'].map((name) => asFunctions(env, name, ['web-5xx'])),
    );
    expect(answers.map((alarms) => alarms.get('web-5xx').state)).toEqual([
      'OK',
      'INSUFFICIENT_DATA',
      'ALARM',
    ]);
  });

  test("on a kubeconfig, another account's alarm of the same name is not taken for the cluster's", async () => {
    const ask = localSettings({}).alarms(await clusterAt(BANK, 'https://127.0.0.1:9'));
    await expect(ask(['web-5xx'])).rejects.toThrow(
      'the AWS credentials are for account 123456789012, and the cluster is in 444455556666',
    );
  });
});

test.each([
  [BANK, 'https://127.0.0.1:9', { region: 'eu-west-1', account: '444455556666' }],
  ['bank', 'https://0A1B.gr7.ap-southeast-2.eks.amazonaws.com', { region: 'ap-southeast-2' }],
  ['bank', 'https://0A1B.yl4.cn-north-1.eks.amazonaws.com.cn', { region: 'cn-north-1' }],
  ['kind', 'https://127.0.0.1:9', {}],
])(
  "a kubeconfig's cluster %s at %s has its home, and the profile that signs in to it",
  async (name, server, home) => {
    const exec = { command: 'false', env: [{ name: 'AWS_PROFILE', value: 'bank' }] };
    expect((await clusterAt(name, server, { exec })).home).toEqual({ ...home, profile: 'bank' });
  },
);

/** moto neither pages, nor heeds AlarmTypes, nor refuses. */
async function standIn(reply: (input) => [number, object]) {
  const inputs = [];
  const server = createServer(async (request, response) => {
    inputs.push(JSON.parse(await text(request)));
    const [status, body] = reply(inputs.at(-1));
    response.writeHead(status, { connection: 'close' }).end(JSON.stringify(body));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  vi.stubEnv('AWS_ENDPOINT_URL', `http://127.0.0.1:${server.address().port}`);
  return inputs;
}

test('both types are asked for, and every page is read', async () => {
  const inputs = await standIn(({ NextToken }) => [
    200,
    NextToken
      ? { CompositeAlarms: [{ AlarmName: 'site', StateValue: 'ALARM' }] }
      : { MetricAlarms: [{ AlarmName: 'web-5xx', StateValue: 'OK' }], NextToken: 'more' },
  ]);
  const alarms = await asFunctions({ SLUICE_CLUSTERS: 'prod' }, 'prod', ['web-5xx', 'site']);
  expect(statesOf(alarms)).toEqual({ 'web-5xx': 'OK', site: 'ALARM' });
  const asked = {
    AlarmNames: ['web-5xx', 'site'],
    AlarmTypes: ['MetricAlarm', 'CompositeAlarm'],
    MaxRecords: 100,
  };
  expect(inputs).toEqual([asked, { ...asked, NextToken: 'more' }]);
});

test('a refusal names the right that is missing', async () => {
  await standIn(() => [403, { __type: 'AccessDenied', message: 'not authorized' }]);
  await expect(asFunctions({ SLUICE_CLUSTERS: 'prod' }, 'prod', ['web-5xx'])).rejects.toThrow(
    'could not describe alarms: AccessDenied: not authorized; allow cloudwatch:DescribeAlarms on "*"',
  );
});
