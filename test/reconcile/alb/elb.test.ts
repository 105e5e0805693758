import * as sdk from '@aws-sdk/client-elastic-load-balancing-v2';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { awsElb } from '../../../lib/reconcile/alb/elb.ts';
import { findMoto, type Moto, startMoto } from '../../support/moto.ts';

/** Not the region of the environment, so that a read succeeds only if it follows the ARN. */
const REGION = 'eu-west-1';

describe.skipIf(!(await findMoto()))('ELBv2, on an emulator', () => {
  const elb = awsElb();
  let moto: Moto;
  let balancer: string;
  let stable: string;
  let canary: string;

  /** The emulator takes the region from a signature that it does not check. */
  async function defaultSubnets() {
    const reply = await fetch(moto.url, {
      method: 'POST',
      headers: { authorization: `AWS4-HMAC-SHA256 Credential=testing/20300101/${REGION}/ec2/aws4_request` },
      body: new URLSearchParams({ Action: 'DescribeSubnets', Version: '2016-11-15' }),
    });
    const text = await reply.text();
    return { VpcId: /vpc-\w+/.exec(text)[0], Subnets: [...new Set(text.match(/subnet-\w+/g))] };
  }

  beforeAll(async () => {
    moto = await startMoto();
    vi.stubEnv('AWS_ENDPOINT_URL', moto.url);
    const client = new sdk.ElasticLoadBalancingV2Client({ region: REGION });
    const { VpcId, Subnets } = await defaultSubnets();
    const made = await client.send(new sdk.CreateLoadBalancerCommand({ Name: 'shop', Subnets }));
    balancer = made.LoadBalancers[0].LoadBalancerArn;
    const group = async (Name, TargetType, Key) => {
      const Tags = [{ Key, Value: `shop/web-${Name}:80` }];
      const input = { Name, TargetType, Tags, VpcId, Protocol: 'HTTP', Port: 80 };
      return (await client.send(new sdk.CreateTargetGroupCommand(input))).TargetGroups[0].TargetGroupArn;
    };
    stable = await group('web-stable', 'ip', 'ingress.k8s.aws/resource');
    canary = await group('web-canary', 'instance', 'ingress.eks.amazonaws.com/resource');
    const { Listeners } = await client.send(
      new sdk.CreateListenerCommand({
        LoadBalancerArn: balancer,
        Protocol: 'HTTP',
        Port: 80,
        DefaultActions: [{ Type: 'forward', TargetGroupArn: stable }],
      }),
    );
    const TargetGroups = [
      { TargetGroupArn: stable, Weight: 100 },
      { TargetGroupArn: canary, Weight: 0 },
    ];
    await client.send(
      new sdk.CreateRuleCommand({
        ListenerArn: Listeners[0].ListenerArn,
        Priority: 1,
        Conditions: [
          { Field: 'http-header', HttpHeaderConfig: { HttpHeaderName: 'x-beta', Values: ['yes'] } },
        ],
        Actions: [{ Type: 'forward', ForwardConfig: { TargetGroups } }],
      }),
    );
    await client.send(
      new sdk.RegisterTargetsCommand({ TargetGroupArn: stable, Targets: [{ Id: '10.0.0.7' }] }),
    );
  });

  afterAll(() => moto?.stop());

  test('a group tells its kind of target, its balancers and what it was made for', async () => {
    expect(await elb.group(stable)).toEqual({
      arn: stable,
      name: 'web-stable',
      ofPods: true,
      balancers: expect.arrayContaining([balancer]),
      resource: 'shop/web-web-stable:80',
    });
    expect(await elb.group(canary)).toMatchObject({ ofPods: false, resource: 'shop/web-web-canary:80' });
  });

  test('rules keep a weight of 0, their headers and the default action', async () => {
    expect(await elb.rules(balancer)).toEqual([
      { weights: { [stable]: 100, [canary]: 0 }, headers: [{ HttpHeaderName: 'x-beta', Values: ['yes'] }] },
      { weights: { [stable]: 1 }, headers: [] },
    ]);
  });

  test('targets come with their address and state', async () => {
    expect(await elb.targets(stable)).toMatchObject([{ address: '10.0.0.7', state: 'healthy' }]);
  });

  test('a group that is gone names the remedy', async () => {
    await expect(elb.targets(`${stable}0`)).rejects.toThrow(/TargetGroupNotFound.*TargetGroupBinding/);
  });
});
