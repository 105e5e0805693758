import { describe, expect, test } from 'vitest';
import { callAws } from '../../../lib/cluster/aws-call.ts';
import { systemClock } from '../../../lib/cluster/clock.ts';
import { eksAddressesOf } from '../../../lib/cluster/eks/address.ts';
import { eksCluster } from '../../../lib/cluster/eks/eks.ts';
import { eksToken } from '../../../lib/cluster/eks/token.ts';
import { KINDS } from '../../../lib/core/kube/kube.ts';
import { clusterIn, eksForTest } from '../../support/loopback-cluster.ts';
import { ACCOUNT, OWN_ROLE } from '../../support/loopback-eks.ts';

const MINUTE = 60_000;
const FAR_ROLE = 'arn:aws:iam::444455556666:role/sluice-access';
const FAR_CLUSTER = 'arn:aws:eks:eu-west-1:444455556666:cluster/prod';
const KEY = { accessKeyId: 'testing', secretAccessKey: 'testing' };

async function given({ entry = 'prod', roles = [], principal = OWN_ROLE } = {}) {
  const eks = await eksForTest();
  const server = await clusterIn(eks, 'prod');
  const time = { now: Date.now() };
  eks.now = () => time.now;
  eks.entries.set(`prod ${principal}`, ['sluice']);
  const cluster = eksCluster(eksAddressesOf([entry], roles)[0], { ...systemClock, now: () => time.now });
  return { eks, server, time, list: () => cluster.list(KINDS.rollout) };
}

describe('the token', () => {
  test('is good for the cluster that it names, and no other', async () => {
    const eks = await eksForTest();
    for (const name of ['prod', 'test']) eks.entries.set(`${name} ${OWN_ROLE}`, ['sluice']);
    const { token } = await eksToken({ name: 'prod', region: 'us-east-1' }, KEY, Date.now());
    expect(eks.userOf(token, 'prod')).toEqual({ username: OWN_ROLE, groups: ['sluice'] });
    expect(eks.userOf(token, 'test')).toBeUndefined();
    expect(eks.refusals).toEqual(['bad signature']);
  });

  test('is kept, and renewed before it expires', async () => {
    const { eks, server, time, list } = await given();
    for (let minutes = 0; minutes < 60; minutes += 2, time.now += 2 * MINUTE) await list();
    expect(eks.refusals).toEqual([]);
    expect(server.tokens.size).toBe(6);
    expect(eks.calls).toEqual([`us-east-1 GET /clusters/prod as ${OWN_ROLE}`]);
  });

  test('is renewed before the credentials that signed it expire', async () => {
    const credentials = { ...KEY, expiration: new Date(3 * MINUTE) };
    const { renewAt } = await eksToken({ name: 'prod', region: 'us-east-1' }, credentials, 0);
    expect(renewAt).toBe(2 * MINUTE);
  });

  test('is signed again, within the request, when the cluster says it has expired', async () => {
    const { eks, time, list } = await given();
    await list();
    time.now += 9 * MINUTE;
    eks.now = () => time.now + 7 * MINUTE;
    expect(await list()).toEqual([]);
    expect(eks.refusals).toEqual(['expired']);
  });
});

describe('a cluster', () => {
  test('in another region is described there', async () => {
    const { eks, list } = await given({ entry: `arn:aws:eks:eu-west-1:${ACCOUNT}:cluster/prod` });
    await list();
    expect(eks.calls).toEqual([`eu-west-1 GET /clusters/prod as ${OWN_ROLE}`]);
  });

  test('in another account is reached as the role of that account', async () => {
    const { eks, list } = await given({ entry: `eu=${FAR_CLUSTER}`, roles: [FAR_ROLE], principal: FAR_ROLE });
    expect(await list()).toEqual([]);
    expect(eks.calls).toEqual([
      `us-east-1 AssumeRole as ${OWN_ROLE}`,
      `eu-west-1 GET /clusters/prod as ${FAR_ROLE}`,
    ]);
  });

  test('in another account is never mistaken for its namesake here', async () => {
    const { server, list } = await given({ entry: FAR_CLUSTER });
    await expect(list()).rejects.toThrow(/asked for .*444455556666.* add a role to SLUICE_CLUSTER_ROLES/);
    expect(server.embedded.requests).toBe(0);
  });

  test('that was made again is found at its new endpoint', async () => {
    const { eks, server, list } = await given();
    await list();
    server.close();
    const again = await clusterIn(eks, 'prod');
    await list().catch(list);
    expect(again.embedded.requests).toBe(1);
  });
});

describe('a fault names its cause and remedy, and the next call carries on', () => {
  test.each([
    [429, 'ThrottlingException', /describe EKS cluster prod: ThrottlingException.*next tick tries again/],
    [403, 'ExpiredTokenException', /ExpiredTokenException.*credentials are missing, wrong or expired; renew/],
    [403, 'AccessDeniedException', /AccessDeniedException.*allow eks:DescribeCluster/],
    [404, 'ResourceNotFoundException', /ResourceNotFoundException.*check SLUICE_CLUSTERS/],
  ])('%i %s', async (status, type, message) => {
    const { eks, list } = await given();
    eks.fault = { status, type };
    await expect(list()).rejects.toThrow(message);
    eks.fault = undefined;
    expect(await list()).toEqual([]);
  });

  test('a missing access entry', async () => {
    const { eks, list } = await given({ principal: 'someone else' });
    await expect(list()).rejects.toThrow(/cluster prod: .*HTTP 401.*give the role an access entry/);
    eks.entries.set(`prod ${OWN_ROLE}`, ['sluice']);
    expect(await list()).toEqual([]);
  });

  test('a cluster that is still being made', async () => {
    const { eks, list } = await given();
    eks.clusters.set('prod', { status: 'CREATING' });
    await expect(list()).rejects.toThrow('EKS cluster prod is CREATING and has no endpoint; wait');
  });

  test('an AWS service that does not answer', async () => {
    const timeout = Object.assign(new Error('the socket did not connect'), { name: 'TimeoutError' });
    const call = callAws({ action: 'send', permission: 'sqs:SendMessage' }, () => Promise.reject(timeout));
    await expect(call).rejects.toThrow(/TimeoutError.*add a NAT gateway or the sqs endpoint/);
  });
});

test.each([
  [['my cluster!'], [], /SLUICE_CLUSTERS: "my cluster!" is not/],
  [['prod', FAR_CLUSTER], [], /two clusters are called "prod"; write one as alias=ARN/],
  [['prod'], [FAR_ROLE], /no cluster is in the account/],
  [[FAR_CLUSTER], ['sluice'], /"sluice" is not the ARN of an IAM role/],
  [[FAR_CLUSTER], [FAR_ROLE, `${FAR_ROLE}-2`], /has two roles/],
])('clusters %j with roles %j are refused', (clusters, roles, message) => {
  expect(() => eksAddressesOf(clusters, roles)).toThrow(message);
});
