import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { optionsOf } from '../../lib/deploy/stack/options.ts';
import { stackOf } from '../../lib/deploy/stack/stack.ts';
import { templateOf } from '../../lib/deploy/stack/whole.ts';
import { settingsOf } from '../../lib/lambda/settings.ts';
import { ALARM_TYPE } from '../../lib/lambda/wakes/alarm.ts';
import { listen } from '../support/loopback-eks.ts';
import { pythonWith } from '../support/pypi.ts';
import { projectForFile, run, templateIn, templatePathIn } from './package.ts';

const EVERYTHING = {
  SLUICE_CLUSTERS:
    'prod-1, eu=arn:aws:eks:eu-west-1:111122223333:cluster/prod, arn:aws:eks:us-east-1:444455556666:cluster/far',
  SLUICE_CLUSTER_ROLES: 'arn:aws:iam::444455556666:role/sluice',
  SLUICE_METRIC_ROLES: 'shop=self,bank=arn:aws:iam::111122223333:role/metrics',
  SLUICE_BUCKET: 'true',
  SLUICE_EVENT_BUS: 'releases',
  SLUICE_ABORT_CONCURRENCY: '5',
  SLUICE_WAKE_CONCURRENCY: '20',
  SLUICE_WATCH_SECONDS: '130',
  SLUICE_LOG_DAYS: '7',
  SLUICE_ALARM_TOPIC: 'arn:aws:sns:us-east-1:111122223333:pager',
  SLUICE_VPC: 'vpc-0123456789abcdef0',
  SLUICE_SUBNETS: 'subnet-0123456789abcdef0,subnet-0123456789abcdef1',
  SLUICE_CLUSTER_SECURITY_GROUPS: 'sg-0123456789abcdef0',
  SLUICE_VPC_ENDPOINTS: 'all',
  SLUICE_ROUTE_TABLES: 'rtb-0123456789abcdef0',
};

const awsCalls = [];
const aws = await listen((request, response) => {
  awsCalls.push(request.url);
  response.writeHead(400).end();
});
const project = projectForFile();
const folders = { full: join(project.path, 'full'), plain: join(project.path, '.serverless') };
const offline = { AWS_ENDPOINT_URL: aws.url };
await project.npm(['run', 'package', '--', '--package', folders.full], { ...offline, ...EVERYTHING });
await project.npm(['exec', '--no', '--', 'osls', 'package'], { ...offline, SLUICE_CLUSTERS: 'prod' });
aws.close();
const [plain, full] = [templateIn(folders.plain), templateIn(folders.full)];
const python = await pythonWith('cfn-lint==1.64.0');

/** An intrinsic as text, with `<Id>` for what it refers to. */
function textOf(value) {
  if (typeof value === 'string') return value;
  if (value['Fn::Join']) return value['Fn::Join'][1].map(textOf).join(value['Fn::Join'][0]);
  return value['Fn::Sub']?.replace(/\$\{(.*?)\}/g, '<$1>') ?? `<${value.Ref ?? value['Fn::GetAtt'][0]}>`;
}

const all = ({ Resources }, type) =>
  Object.values(Resources).flatMap(({ Type, Properties }) => (Type === `AWS::${type}` ? [Properties] : []));
const one = ({ Resources }, id) => Resources[id].Properties;

/** Every right of the functions' role, as `action resource`. */
function rightsOf(template) {
  const { Policies } = one(template, 'IamRoleLambdaExecution');
  return Policies.flatMap(({ PolicyDocument }) => PolicyDocument.Statement)
    .flatMap(({ Action, Resource }) =>
      [Action].flat().flatMap((action) => [Resource].flat().map((arn) => `${action} ${textOf(arn)}`)),
    )
    .map((right) => right.replace(/arn:<AWS::Partition>:\w+:<AWS::Region>:<AWS::AccountId>:/, ''))
    .sort();
}

test('packaging asks nothing of AWS', () => {
  expect(awsCalls).toEqual([]);
});

test.each([
  ['no option', plain, { SLUICE_CLUSTERS: 'prod' }],
  ['every option', full, EVERYTHING],
])('with %s, `sluice deploy` sends the template that osls makes of serverless.yml', (_, template, env) => {
  const keys = all(template, 'Lambda::Function').map(({ Code }) => Code.S3Key);
  const keyOf = (name) => keys.find((key) => key.endsWith(`/${name}.zip`));
  expect(templateOf({ env, stage: 'prod', region: 'us-east-1', keyOf })).toEqual(template);
});

test.skipIf(!python)('cfn-lint finds no error, with no option or with all', async () => {
  const lint = [
    '-c',
    'from cfnlint.runner import main; main()',
    '--non-zero-exit-code',
    'error',
    '-f',
    'json',
  ];
  const templates = Object.values(folders).map(templatePathIn);
  const env = { ...process.env, ...python.env };
  const { stdout } = await run(python.program, [...lint, '-t', ...templates], { env }).catch(
    (error) => error,
  );
  const findings = JSON.parse(stdout).map(({ Rule, Message }) => `${Rule.Id} ${Message}`);
  // osls repeats, in DependsOn, what a reference already says.
  expect(findings.filter((finding) => !finding.startsWith('W3005'))).toEqual([]);
});

describe('with only SLUICE_CLUSTERS', () => {
  test.each(['onManifestChange', 'tick', 'promote', 'abort'])(
    '%s is its own bundle and source map',
    (name) => {
      const found = all(plain, 'Lambda::Function').find(({ FunctionName }) =>
        FunctionName.endsWith(`-${name}`),
      );
      expect(found).toMatchObject({
        Runtime: 'nodejs24.x',
        Architectures: ['arm64'],
        Handler: `dist/functions/${name}.handler`,
      });
      expect(found.VpcConfig ?? found.ReservedConcurrentExecutions).toBeUndefined();
      const zip = readFileSync(join(folders.plain, `${name}.zip`), 'latin1');
      expect(new Set(zip.match(/dist\/[\w/]+\.mjs(\.map)?/g))).toEqual(
        new Set([`dist/functions/${name}.mjs`, `dist/functions/${name}.mjs.map`]),
      );
    },
  );

  test('every route needs IAM, and abort answers only what stops harm', () => {
    const routes = all(plain, 'ApiGatewayV2::Route');
    expect(new Set(routes.map(({ AuthorizationType }) => AuthorizationType))).toEqual(new Set(['AWS_IAM']));
    const wiring = routes.map(({ RouteKey, Target }) => {
      const { IntegrationUri, PayloadFormatVersion } = one(plain, /<(\w+)>/.exec(textOf(Target))[1]);
      expect(PayloadFormatVersion).toBe('2.0');
      const route = RouteKey.replace('/clusters/{cluster}/namespaces/{namespace}/', '');
      return `${route} ${textOf(IntegrationUri).replace('LambdaFunction', '')}`;
    });
    expect(wiring).toEqual([
      'POST manifests <OnManifestChange>',
      'POST snapshot <OnManifestChange>',
      'GET checks <OnManifestChange>',
      'GET clusters <OnManifestChange>',
      'GET rollouts <OnManifestChange>',
      'GET rollouts/{name} <OnManifestChange>',
      'POST rollouts/{name}/image <OnManifestChange>',
      'POST rollouts/{name}/notice <OnManifestChange>',
      'POST rollouts/{name}/promote <Promote>',
      'POST rollouts/{name}/retry <Promote>',
      'POST rollouts/{name}/resume <Promote>',
      'POST rollouts/{name}/restart <Promote>',
      'POST rollouts/{name}/approve <Promote>',
      'POST rollouts/{name}/abort <Abort>',
      'POST rollouts/{name}/rollback <Abort>',
      'POST rollouts/{name}/pause <Abort>',
      'POST rollouts/{name}/undo <Abort>',
    ]);
  });

  test("tick hears of each alarm's change of state, but for Auto Scaling's", () => {
    const rule = all(plain, 'Events::Rule').find(
      ({ EventPattern }) => EventPattern?.source?.[0] === 'aws.cloudwatch',
    );
    expect(rule.EventPattern).toEqual({
      source: ['aws.cloudwatch'],
      'detail-type': [ALARM_TYPE],
      detail: { alarmName: [{ 'anything-but': { prefix: 'TargetTracking-' } }] },
    });
    expect(textOf(rule.Targets[0].Arn)).toBe('<TickLambdaFunction>');
  });

  test('tick runs each minute, and watches into the next', () => {
    const schedule = all(plain, 'Events::Rule').find(({ ScheduleExpression }) => ScheduleExpression);
    expect(schedule).toMatchObject({ ScheduleExpression: 'rate(1 minute)', State: 'ENABLED' });
    expect(textOf(schedule.Targets[0].Arn)).toBe('<TickLambdaFunction>');
    const { Environment, Timeout } = one(plain, 'TickLambdaFunction');
    const settings = settingsOf({ ...Environment.Variables, SLUICE_QUEUE_URL: '', SLUICE_STACK: '' });
    expect(settings).toMatchObject({ eks: [{ name: 'prod' }], watchSeconds: 70, verifyAlb: true });
    expect(Timeout).toBe(90);
  });

  test('the wake queue feeds tick, which may feed it again', () => {
    const [mapping] = all(plain, 'Lambda::EventSourceMapping');
    expect([mapping.EventSourceArn, mapping.FunctionName].map(textOf)).toEqual([
      '<WakeQueue>',
      '<TickLambdaFunction>',
    ]);
    expect(mapping).toMatchObject({
      FunctionResponseTypes: ['ReportBatchItemFailures'],
      ScalingConfig: { MaximumConcurrency: 10 },
    });
    expect(one(plain, 'TickLambdaFunction').RecursiveLoop).toBe('Allow');
    for (const { Environment } of all(plain, 'Lambda::Function'))
      expect(Environment.Variables.SLUICE_QUEUE_URL).toEqual({ Ref: 'WakeQueue' });
  });

  test('wakes and events that fail for good reach the dead-letter queue', () => {
    expect(textOf(one(plain, 'WakeQueue').RedrivePolicy.deadLetterTargetArn)).toBe('<DeadLetterQueue>');
    const { OnFailure } = one(plain, 'OnManifestChangeLambdaEvConf').DestinationConfig;
    expect(textOf(OnFailure.Destination)).toBe('<DeadLetterQueue>');
  });

  test('the role has these rights and no others', () => {
    expect(rightsOf(plain)).toEqual([
      'cloudwatch:DescribeAlarms *',
      'cloudwatch:GetMetricData *',
      'eks:DescribeCluster cluster/prod',
      'elasticloadbalancing:DescribeListeners *',
      'elasticloadbalancing:DescribeRules *',
      'elasticloadbalancing:DescribeTags *',
      'elasticloadbalancing:DescribeTargetGroups *',
      'elasticloadbalancing:DescribeTargetHealth *',
      'events:PutEvents event-bus/default',
      'logs:CreateLogGroup log-group:/aws/lambda/sluice-prod*:*',
      'logs:CreateLogStream log-group:/aws/lambda/sluice-prod*:*',
      'logs:PutLogEvents log-group:/aws/lambda/sluice-prod*:*:*',
      'logs:TagResource log-group:/aws/lambda/sluice-prod*:*',
      'sqs:DeleteMessage <WakeQueue>',
      'sqs:GetQueueAttributes <WakeQueue>',
      'sqs:ReceiveMessage <WakeQueue>',
      'sqs:SendMessage <DeadLetterQueue>',
      'sqs:SendMessage <WakeQueue>',
    ]);
    expect(one(plain, 'IamRoleLambdaExecution').ManagedPolicyArns).toBeUndefined();
  });

  test("the access entry gives the role Sluice's group, and no policy of EKS's", () => {
    const PrincipalArn = { 'Fn::GetAtt': ['IamRoleLambdaExecution', 'Arn'] };
    expect(all(plain, 'EKS::AccessEntry')).toEqual([
      { ClusterName: 'prod', PrincipalArn, Type: 'STANDARD', KubernetesGroups: ['sluice'] },
    ]);
  });

  test('alarms watch the sweep, the wakes and the dead letters, and silence is a missed sweep', () => {
    const alarms = all(plain, 'CloudWatch::Alarm').map((alarm) => {
      const { MetricName, Dimensions, TreatMissingData, AlarmActions } = alarm;
      return [MetricName, textOf(Dimensions.at(-1).Value), TreatMissingData, textOf(AlarmActions[0])].join(
        ' ',
      );
    });
    expect(alarms).toEqual([
      'ApproximateNumberOfMessagesVisible <DeadLetterQueue> notBreaching <AlarmTopic>',
      'ApproximateNumberOfMessagesVisible <WakeQueue> notBreaching <AlarmTopic>',
      'Sweeps prod breaching <AlarmTopic>',
      'WakeLateSeconds prod notBreaching <AlarmTopic>',
    ]);
  });
});

describe('with every option', () => {
  test('the role gains only what the options need', () => {
    expect(rightsOf(full).filter((right) => !rightsOf(plain).includes(right))).toEqual([
      'aps:QueryMetrics workspace/*',
      'eks:DescribeCluster arn:aws:eks:eu-west-1:111122223333:cluster/prod',
      'eks:DescribeCluster cluster/prod-1',
      'events:PutEvents event-bus/releases',
      's3:GetObject <ManifestBucket>/clusters/*',
      's3:ListBucket <ManifestBucket>',
      'sts:AssumeRole arn:aws:iam::111122223333:role/metrics',
      'sts:AssumeRole arn:aws:iam::444455556666:role/sluice',
    ]);
  });

  test('only a cluster of this account and region gets its access entry from the stack', () => {
    expect(all(full, 'EKS::AccessEntry').map(({ ClusterName }) => ClusterName)).toEqual(['prod-1']);
  });

  test('the functions join the VPC, are let into the cluster, and have an endpoint for each service', () => {
    for (const { VpcConfig } of all(full, 'Lambda::Function')) {
      expect(VpcConfig.SubnetIds.join()).toBe(EVERYTHING.SLUICE_SUBNETS);
      expect(VpcConfig.SecurityGroupIds.map(textOf)).toEqual(['<FunctionSecurityGroup>']);
    }
    const [ingress] = all(full, 'EC2::SecurityGroupIngress');
    expect(ingress).toMatchObject({ GroupId: EVERYTHING.SLUICE_CLUSTER_SECURITY_GROUPS, FromPort: 443 });
    expect(textOf(ingress.SourceSecurityGroupId)).toBe('<FunctionSecurityGroup>');
    const services = all(full, 'EC2::VPCEndpoint').map(
      ({ ServiceName }) => textOf(ServiceName).split('.')[3],
    );
    expect(services.join(' ')).toBe('eks sqs events monitoring sts elasticloadbalancing s3');
  });

  test('the bucket keeps versions, outlives the stack and tells onManifestChange', () => {
    expect(full.Resources.ManifestBucket).toMatchObject({
      DeletionPolicy: 'Retain',
      Properties: {
        VersioningConfiguration: { Status: 'Enabled' },
        NotificationConfiguration: { EventBridgeConfiguration: { EventBridgeEnabled: true } },
      },
    });
    const { EventPattern, Targets } = one(full, 'ManifestRule');
    expect(EventPattern.detail.bucket.name).toEqual([{ Ref: 'ManifestBucket' }]);
    expect(textOf(Targets[0].Arn)).toBe('<OnManifestChangeLambdaFunction>');
    expect(textOf(one(full, 'ManifestPermission').SourceArn)).toBe('<ManifestRule>');
  });

  test('the numbers reach their resources', () => {
    expect(one(full, 'AbortLambdaFunction').ReservedConcurrentExecutions).toBe(5);
    expect(all(full, 'Lambda::EventSourceMapping')[0].ScalingConfig.MaximumConcurrency).toBe(20);
    expect(all(full, 'Logs::LogGroup').map(({ RetentionInDays }) => RetentionInDays)).toEqual([7, 7, 7, 7]);
    expect(one(full, 'TickLambdaFunction').Timeout).toBe(150);
    expect(one(full, 'WakeQueue').VisibilityTimeout).toBe(6 * 150);
    expect(all(full, 'SNS::Topic')).toEqual([]);
  });
});

test('the watch and the check of ALBs can be turned off', () => {
  const env = { SLUICE_CLUSTERS: 'prod', SLUICE_WATCH_SECONDS: '0', SLUICE_VERIFY_ALB: 'false' };
  const { environment, statements } = stackOf(env, 'us-east-1');
  expect(environment).toMatchObject(env);
  expect(JSON.stringify(statements)).not.toContain('elasticloadbalancing');
});

test.each([
  [{ SLUICE_CLUSTERS: '' }, 'set SLUICE_CLUSTERS'],
  [{ SLUICE_WATCH_SECONDS: '900' }, 'SLUICE_WATCH_SECONDS: "900" is not a whole number from 0 to 840'],
  [{ SLUICE_LOG_DAYS: '31' }, 'SLUICE_LOG_DAYS: "31" is not one of'],
  [{ SLUICE_BUCKET: 'my-bucket' }, 'SLUICE_BUCKET: "my-bucket" is not true or false'],
  [{ SLUICE_WAKE_CONCURRENCY: '1' }, 'SLUICE_WAKE_CONCURRENCY'],
  [{ SLUICE_SUBNETS: 'subnet-1' }, 'SLUICE_SUBNETS needs SLUICE_VPC'],
  [{ SLUICE_VPC: 'vpc-1' }, 'SLUICE_VPC needs SLUICE_SUBNETS'],
  [{ SLUICE_VPC: 'vpc-1', SLUICE_SUBNETS: 'subnet-1', SLUICE_VPC_ENDPOINTS: 's3' }, 'SLUICE_ROUTE_TABLES'],
  [{ SLUICE_METRIC_ROLES: 'shop' }, 'SLUICE_METRIC_ROLES'],
])('%j is refused before anything is packaged', (env, message) => {
  expect(() => optionsOf({ SLUICE_CLUSTERS: 'prod', ...env })).toThrow(message);
});
