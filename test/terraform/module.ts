/** The Terraform module under OpenTofu and the real AWS provider, against the emulator. */
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { CreateClusterCommand, EKSClient, ListAccessEntriesCommand } from '@aws-sdk/client-eks';
import { afterAll, describe, expect, test } from 'vitest';
import { templateOf } from '../../lib/deploy/stack/whole.ts';
import { ACCOUNT } from '../support/loopback-eks.ts';
import { startMinistack } from '../support/ministack.ts';
import { scratchFolder } from '../support/processes.ts';
import { attributesOf, counterpartsOf, expectSame } from './counterparts.ts';
import { copyModule, tofuIn } from './tofu.ts';

const [OWN, BANK] = [ACCOUNT, '444455556666'];
const arnOf = (name: string, account = OWN, region = 'us-east-1') =>
  `arn:aws:eks:${region}:${account}:cluster/${name}`;
const roleOf = (name: string, account = BANK) => `arn:aws:iam::${account}:role/${name}`;

const aws = await startMinistack();
const scratch = scratchFolder('terraform');
afterAll(() => aws.stop().then(scratch.remove));

const eks = (accessKeyId = OWN, region = 'us-east-1') =>
  new EKSClient({ endpoint: aws.url, region, credentials: { accessKeyId, secretAccessKey: 'testing' } });
const createCluster = (name: string, { client = eks(), authenticationMode = 'API', reach = {} } = {}) =>
  client.send(
    new CreateClusterCommand({
      name,
      roleArn: roleOf('eks', OWN),
      resourcesVpcConfig: reach,
      accessConfig: { authenticationMode, bootstrapClusterCreatorAdminPermissions: false },
    }),
  );
const entriesOf = async (clusterName: string, client = eks()) =>
  (await client.send(new ListAccessEntriesCommand({ clusterName }))).accessEntries;

await createCluster('prod');
await createCluster('prod', { client: eks(OWN, 'eu-west-1') });
await createCluster('bank', { client: eks(BANK) });
await createCluster('old', { authenticationMode: 'CONFIG_MAP' });
await createCluster('private', { reach: { endpointPublicAccess: false } });
await createCluster('listed', { reach: { publicAccessCidrs: ['192.0.2.0/24'] } });

/** What CloudFormation would make of the same settings. */
function expectedOf(stage: string, variables: object, resources) {
  const env = Object.fromEntries(
    Object.entries(variables).map(([name, value]) => [`SLUICE_${name.toUpperCase()}`, String(value)]),
  );
  return counterpartsOf(templateOf({ env, stage, region: 'us-east-1', keyOf: String }), resources, {
    'AWS::Partition': 'aws',
    'AWS::Region': 'us-east-1',
    'AWS::AccountId': OWN,
    'AWS::StackName': `sluice-${stage}`,
  });
}

describe('the module alone', async () => {
  const folder = join(scratch.path, 'alone');
  copyModule(folder);
  const { tofu, attempt, set, state, close } = await tofuIn(folder, aws.url);
  afterAll(() => close());

  test('is formatted and valid', async () => {
    expect(await tofu('fmt', '-check', '-diff', '-recursive')).toBe('');
    expect(await tofu('validate')).toMatch(/^Success! The configuration is valid\.\s*$/);
  });

  const SECRET = '{{resolve:secretsmanager:sluice}}';
  const vpc = { id: 'vpc-1', subnets: ['subnet-1'] };
  // OpenTofu reports one fault for each variable.
  test.each([
    [
      'a bad value for each variable',
      {
        stage: ['Prod', 'Give stage up to 20'],
        zip_dir: ['nowhere', 'run `npm run build`'],
        permissions_boundary: ['admin', 'Give permissions_boundary as the ARN'],
        clusters: [[], 'Set clusters to the names'],
        instance_id: ['a b', 'Give instance_id as'],
        vpc: [{ ...vpc, id: 'main' }, 'Give vpc.id as'],
        settle_seconds: [1.5, 'Set settle_seconds to a whole number'],
        watch_seconds: [900, 'from 0 to 840'],
        event_bus: ['a b', 'Give event_bus as'],
        prometheus_address: ['prometheus:9090', 'Give prometheus_address as'],
        metric_hosts: [['https://example.test'], 'Write each of metric_hosts'],
        metric_roles: [['shop'], 'Write each of metric_roles'],
        shared_secrets: [['key'], 'Write each of shared_secrets'],
        slack_token: [SECRET, 'Set slack_token to the token itself'],
        slack_api: ['slack', 'Give slack_api as'],
        slack_webhook_url: [SECRET, 'Give slack_webhook_url as'],
        webhook_secret: [SECRET, 'openssl rand'],
        alarm_topics: [['pager'], 'Set alarm_topics'],
        log_days: [31, 'a period that CloudWatch offers'],
        tick_memory: [128, 'from 256 to 10240'],
        wake_concurrency: [1, 'from 2 to 1000'],
        abort_concurrency: [0, 'from 1 to 1000'],
      },
    ],
    [
      'bad entries',
      {
        clusters: [['a b'], 'Write each of clusters'],
        vpc: [{ ...vpc, cluster_security_groups: ['eks'] }, 'Write each of vpc.cluster_security_groups'],
        webhook_url: [SECRET, 'Give webhook_url as'],
      },
    ],
    [
      'bad roles and services',
      {
        cluster_roles: [['admin'], 'Write each of cluster_roles'],
        vpc: [{ ...vpc, endpoints: ['E K S'] }, 'Set vpc.endpoints'],
        webhook_url: [aws.url, 'Set both webhook_url and webhook_secret'],
      },
    ],
    [
      'a setting without one that it needs',
      {
        cluster_roles: [[roleOf('a')], 'No cluster is in the account'],
        vpc: [{ ...vpc, endpoints: ['s3'] }, 'Set vpc.route_tables'],
        slack_channels: [['releases'], 'Set slack_token, which slack_channels needs'],
      },
    ],
    [
      'two roles for an account',
      {
        cluster_roles: [[roleOf('a'), roleOf('b')], 'An account has two of cluster_roles'],
        vpc: [{ ...vpc, subnets: [] }, 'Set vpc.subnets'],
      },
    ],
    [
      'one name twice',
      {
        clusters: [['prod', arnOf('prod', OWN, 'eu-west-1')], 'Two clusters have one name'],
        shared_secrets: [['a/key', 'b/key'], 'Two of shared_secrets'],
      },
    ],
    [
      'clusters that Sluice could not manage',
      {
        clusters: [
          ['prod', 'absent', 'old', 'private', 'listed', arnOf('bank', BANK)],
          "EKS Cluster (absent): couldn't find",
          'Cluster old takes no access entries',
          'Cluster private has a private or restricted endpoint',
          'Cluster listed has a private or restricted endpoint',
          'Cluster bank is in another account',
        ],
      },
    ],
  ])('refuses %s, names the remedy and makes nothing', async (_, faults) => {
    const values = Object.entries(faults).map(([name, [value]]) => [name, value]);
    set({ clusters: ['prod'], ...Object.fromEntries(values) });
    const { code, out, err } = await attempt('apply', '-auto-approve');
    expect(code).toBe(1);
    const remedies = Object.values(faults).flatMap(([, ...words]) => words);
    expect(
      remedies.filter((words) => !err.includes(words)),
      err,
    ).toEqual([]);
    expect(out + err).not.toContain(SECRET);
    expect(state().resources).toEqual([]);
  });

  test("with only clusters, makes CloudFormation's stack", async () => {
    set({ clusters: ['prod'] });
    await tofu('apply', '-auto-approve');
    const { resources, outputs } = state();
    expectSame(attributesOf(resources), expectedOf('prod', { clusters: 'prod' }, resources));
    expect(await entriesOf('prod')).toEqual([outputs.role_arn.value]);
  });

  test('whose API answers from the zip, and refuses an unsigned call', async () => {
    const [id] = new URL(state().outputs.api_url.value).host.split('.');
    const url = `${aws.url}/_aws/execute-api/${id}/$default/clusters/-/namespaces/-/clusters`;
    expect((await fetch(url)).status).toBe(403);
    // The emulator reads the key, and verifies no signature.
    const authorization = 'AWS4-HMAC-SHA256 Credential=testing/20270101/us-east-1/execute-api/aws4_request';
    expect(await (await fetch(url, { headers: { authorization } })).json()).toEqual({ clusters: ['prod'] });
  });

  test('and then has nothing to change', async () => {
    await tofu('plan', '-detailed-exitcode');
  });

  test('takes other settings in place', async () => {
    const variables = {
      clusters: ['old', 'prod'],
      access_entries: false,
      verify_alb: false,
      watch_seconds: 0,
    };
    set(variables);
    await tofu('apply', '-auto-approve');
    const { resources } = state();
    expectSame(attributesOf(resources), expectedOf('prod', variables, resources));
  });

  test('is destroyed', async () => {
    await tofu('destroy', '-auto-approve');
    expect([state().resources, await entriesOf('prod')]).toEqual([[], []]);
  });
});

describe('the module with every option', async () => {
  const folder = join(scratch.path, 'estate');
  copyModule(join(folder, 'sluice'));
  cpSync(join(import.meta.dirname, 'estate.tf'), join(folder, 'estate.tf'));
  const { tofu, set, state, close } = await tofuIn(folder, aws.url);
  afterAll(() => close());
  const secrets = {
    slack_token: 'xoxb-hidden',
    slack_webhook_url: `${aws.url}/hidden/slack`,
    webhook_url: `${aws.url}/hidden/hook`,
    webhook_secret: `whsec_${'hidden'.repeat(6)}`,
  };
  const settings = {
    clusters: [arnOf('bank', BANK), `eu=${arnOf('prod', OWN, 'eu-west-1')}`, 'prod'],
    cluster_roles: [roleOf('sluice-access')],
    instance_id: 'sluice',
    settle_seconds: 0,
    watch_seconds: 130,
    event_bus: 'releases',
    bucket: true,
    prometheus_address: aws.url,
    metric_hosts: ['*.example.test', 'prometheus:9090'],
    metric_roles: ['shop=self', `bank=${roleOf('metrics')}`],
    shared_secrets: ['argo-rollouts/datadog'],
    slack_channels: ['releases', 'ops'],
    slack_api: aws.url,
    webhook_record: true,
    log_days: 7,
    tick_memory: 512,
    wake_concurrency: 20,
    abort_concurrency: 5,
    ...secrets,
  };
  set({ settings });

  test("makes CloudFormation's stack, and shows no secret", async () => {
    const shown = await tofu('apply', '-auto-approve');
    expect(shown).not.toMatch(/[-/_]hidden/);
    const { resources } = state();
    const ids = (prefix: string) =>
      resources.flatMap(({ address, values }) => (address.startsWith(prefix) ? [values.id] : []));
    const made = {
      vpc: ids('aws_vpc'),
      subnets: ids('aws_subnet'),
      cluster_security_groups: ids('aws_security_group'),
      route_tables: ids('aws_route_table'),
      vpc_endpoints: 'all',
      alarm_topic: ids('aws_sns_topic'),
    };
    const own = resources.filter(({ address }) => address.startsWith('module.sluice.'));
    // `sluice deploy` makes this one itself, since a stack cannot reach another region.
    const abroad = [
      'eks_access_entry',
      { region: 'eu-west-1', cluster_name: 'prod', kubernetes_groups: ['sluice'] },
    ];
    expectSame(attributesOf(own), [abroad, ...expectedOf('full', { ...settings, ...made }, own)]);
  });

  test('and, in the other account, a role that only the functions may assume', async () => {
    const there = state().resources.filter(({ address }) => address.startsWith('module.bank.'));
    const { iam_role, iam_role_policy } = Object.fromEntries(attributesOf(there));
    expect(iam_role.assume_role_policy).toEqual([
      expect.stringContaining(roleOf('sluice-full-us-east-1-functions', OWN)),
    ]);
    expect(iam_role_policy.policy.map((line) => line.split(' ').slice(1, 3).join(' '))).toEqual([
      'cloudwatch:DescribeAlarms *',
      `eks:DescribeCluster ${arnOf('bank', BANK)}`,
      ...['Listeners', 'Rules', 'Tags', 'TargetGroups', 'TargetHealth'].map(
        (noun) => `elasticloadbalancing:Describe${noun} *`,
      ),
    ]);
    expect(await entriesOf('bank', eks(BANK))).toEqual(settings.cluster_roles);
  });

  test('is destroyed', async () => {
    await tofu('destroy', '-auto-approve');
    expect([state().resources, await entriesOf('bank', eks(BANK))]).toEqual([[], []]);
  });
});
