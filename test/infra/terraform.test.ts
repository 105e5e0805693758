/** That the Terraform module and the stack agree, without OpenTofu. `npm run test:terraform` compares what they make. */
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { moduleStackOf, STACK_FILE, TARGETS } from '../../infra/terraform-stack.ts';
import { optionsOf } from '../../lib/deploy/stack/options.ts';
import { templateOf } from '../../lib/deploy/stack/whole.ts';

const textIn = (folder: URL) =>
  readdirSync(folder)
    .flatMap((name) => (name.endsWith('.tf') ? [readFileSync(new URL(name, folder), 'utf8')] : []))
    .join('\n')
    .replace(/^\s*#.*/gm, '');
const module = textIn(new URL('.', STACK_FILE));
const otherAccount = textIn(new URL('modules/other-account/', STACK_FILE));
const found = (pattern: RegExp, text = module) =>
  [...text.matchAll(pattern)].map((match) => match.slice(1).join('.')).sort();
const block = (start: string) => new RegExp(`^${start} \\{$.*?^\\}$`, 'ms').exec(module)?.[0] ?? '';

const EVERYTHING = {
  SLUICE_CLUSTERS: 'prod',
  SLUICE_BUCKET: 'true',
  SLUICE_ABORT_CONCURRENCY: '5',
  SLUICE_VPC: 'vpc-0',
  SLUICE_SUBNETS: 'subnet-0',
  SLUICE_CLUSTER_SECURITY_GROUPS: 'sg-0',
  SLUICE_VPC_ENDPOINTS: 'all',
  SLUICE_ROUTE_TABLES: 'rtb-0',
};
const templateWith = (env) => templateOf({ env, stage: 'prod', region: 'us-east-1', keyOf: String });

/** Each type of the stack: the module's resources for it, and the properties that those stand for. */
const COUNTERPARTS = {
  'ApiGatewayV2::Api': ['apigatewayv2_api.this', 'Name ProtocolType'],
  'ApiGatewayV2::Integration': [
    'apigatewayv2_integration.this',
    'ApiId IntegrationType IntegrationUri PayloadFormatVersion TimeoutInMillis',
  ],
  'ApiGatewayV2::Route': ['apigatewayv2_route.this', 'ApiId AuthorizationType RouteKey Target'],
  'ApiGatewayV2::Stage': ['apigatewayv2_stage.this', 'ApiId AutoDeploy DefaultRouteSettings StageName'],
  'CloudWatch::Alarm': [
    'cloudwatch_metric_alarm.this',
    'AlarmActions AlarmDescription ComparisonOperator Dimensions EvaluationPeriods MetricName Namespace OKActions Period Statistic Threshold TreatMissingData',
  ],
  'EC2::SecurityGroup': [
    'security_group.functions security_group.endpoints vpc_security_group_egress_rule.functions vpc_security_group_ingress_rule.endpoints',
    'GroupDescription SecurityGroupIngress VpcId',
  ],
  'EC2::SecurityGroupIngress': [
    'vpc_security_group_ingress_rule.clusters',
    'Description FromPort GroupId IpProtocol SourceSecurityGroupId ToPort',
  ],
  'EC2::VPCEndpoint': [
    'vpc_endpoint.this',
    'PrivateDnsEnabled RouteTableIds SecurityGroupIds ServiceName SubnetIds VpcEndpointType VpcId',
  ],
  'EKS::AccessEntry': ['eks_access_entry.this', 'ClusterName KubernetesGroups PrincipalArn Type'],
  'Events::Rule': [
    'cloudwatch_event_rule.this cloudwatch_event_target.this',
    'EventPattern Name ScheduleExpression State Targets',
  ],
  'IAM::Role': [
    'iam_role.functions iam_role_policy.functions iam_role_policy_attachment.vpc',
    'AssumeRolePolicyDocument ManagedPolicyArns Path Policies RoleName',
  ],
  'Lambda::EventInvokeConfig': [
    'lambda_function_event_invoke_config.this',
    'DestinationConfig FunctionName MaximumEventAgeInSeconds MaximumRetryAttempts Qualifier',
  ],
  'Lambda::EventSourceMapping': [
    'lambda_event_source_mapping.wakes',
    'BatchSize Enabled EventSourceArn FunctionName FunctionResponseTypes ScalingConfig',
  ],
  'Lambda::Function': [
    'lambda_function.this lambda_function_recursion_config.this',
    'Architectures Code Description Environment FunctionName Handler MemorySize RecursiveLoop ReservedConcurrentExecutions Role Runtime Timeout VpcConfig',
  ],
  'Lambda::Permission': [
    'lambda_permission.api lambda_permission.rules',
    'Action FunctionName Principal SourceArn',
  ],
  'Logs::LogGroup': ['cloudwatch_log_group.this', 'LogGroupName RetentionInDays'],
  'S3::Bucket': [
    's3_bucket.manifests s3_bucket_notification.manifests s3_bucket_public_access_block.manifests s3_bucket_versioning.manifests',
    'BucketEncryption NotificationConfiguration PublicAccessBlockConfiguration VersioningConfiguration',
  ],
  'S3::BucketPolicy': ['s3_bucket_policy.manifests', 'Bucket PolicyDocument'],
  'SNS::Topic': ['sns_topic.alarms', ''],
  'SQS::Queue': [
    'sqs_queue.dead_letters sqs_queue.wakes',
    'MessageRetentionPeriod RedrivePolicy SqsManagedSseEnabled VisibilityTimeout',
  ],
};

test("stack.json has the stack's routes, rights, rules, functions and alarms", () => {
  expect(JSON.parse(readFileSync(STACK_FILE, 'utf8')), 'run `npm run terraform`').toEqual(moduleStackOf());
});

test('the stack has no type or property that the module lacks', () => {
  const properties = {};
  for (const { Type, Properties = {} } of Object.values(templateWith(EVERYTHING).Resources)) {
    const type = Type.slice('AWS::'.length);
    properties[type] = { ...properties[type], ...Properties };
  }
  expect(
    Object.entries(properties)
      .map(([type, all]) => [type, Object.keys(all).sort().join(' ')])
      .sort(),
  ).toEqual(
    Object.entries(COUNTERPARTS)
      .map(([type, [, names]]) => [type, names])
      .sort(),
  );
});

test('the module has no resource that the stack lacks', () => {
  const resources = /^resource "aws_(\w+)" "(\w+)"/gm;
  expect(found(resources)).toEqual(
    Object.values(COUNTERPARTS)
      .flatMap(([names]) => names.split(' '))
      .sort(),
  );
  expect(found(resources, otherAccount)).toEqual([
    'eks_access_entry.this',
    'iam_role.this',
    'iam_role_policy.this',
  ]);
});

test('the module has no route of its own, and each needs IAM', () => {
  const route = block('resource "aws_apigatewayv2_route" "this"');
  expect(route).toMatch(/for_each += local\.stack\.routes\n/);
  expect(route).toMatch(/authorization_type += "AWS_IAM"\n/);
});

test('the module names no right of its own, but for trust, invocation and TLS', () => {
  const actions = /"([a-z0-9-]+:[A-Z*][\w*]*)"(?! =)/g;
  expect(found(actions)).toEqual([
    'lambda:InvokeFunction',
    'lambda:InvokeFunction',
    's3:*',
    'sts:AssumeRole',
  ]);
  expect(found(actions, otherAccount)).toEqual(['sts:AssumeRole']);
  expect(found(/Action += ([^"\s,][^,\n]*)/g, module + otherAccount)).toEqual([
    'right.actions',
    'right.actions',
  ]);
  const targets = /targets = \{\n([\s\S]*?)\n {2}\}/.exec(module)[1];
  expect(found(/^ {4}(\w+) +=/gm, targets)).toEqual(Object.values(TARGETS).sort());
  expect(found(/(\w+) += \["\*"\]/g, targets)).toEqual(['anything']);
});

test('each setting of the stack is a variable, and reaches the functions from it', () => {
  // settings.test.ts holds this page to the code.
  const page = readFileSync(new URL('../../docs/settings.md', import.meta.url), 'utf8');
  const tables = page.slice(0, page.indexOf('## The CLI')).replace(/The stack sets two more[^#]*/, '');
  const read = new Set(found(/^\| `(SLUICE_\w+)`/gm, tables));
  const { Variables } = templateWith(EVERYTHING).Resources.TickLambdaFunction.Properties.Environment;
  const renamed = {
    alarm_topic: 'alarm_topics',
    subnets: 'vpc',
    route_tables: 'vpc',
    vpc_endpoints: 'vpc',
    cluster_security_groups: 'vpc',
  };
  const variableOf = (setting: string) => setting.slice('SLUICE_'.length).toLowerCase();
  const settings = [...read].map(variableOf);
  const own = ['stage', 'zip_dir', 'permissions_boundary'];
  expect(new Set(found(/^variable "(\w+)"/gm))).toEqual(
    new Set([...own, ...settings.map((name) => renamed[name] ?? name)]),
  );

  const passed = found(/^ +(SLUICE_\w+) +=/gm);
  expect(passed).toEqual(
    expect.arrayContaining(Object.keys(Variables).filter((name) => name.startsWith('SLUICE_'))),
  );
  for (const name of passed.filter((one) => read.has(one)))
    expect(module).toMatch(new RegExp(`${name} += (join\\(",", )?var\\.${variableOf(name)}\\b`));
  // What the stack takes for itself is in the functions' environment in neither.
  const forStack = [
    'access_entries',
    'bucket',
    'log_days',
    'tick_memory',
    'wake_concurrency',
    'abort_concurrency',
    'vpc',
  ];
  expect(settings.filter((name) => !passed.map(variableOf).includes(name)).sort()).toEqual(
    [...forStack, ...Object.keys(renamed)].sort(),
  );
});

test.each([
  'watchSeconds',
  'verifyAlb',
  'eventBus',
  'accessEntries',
  'bucket',
  'logDays',
  'tickMemory',
  'wakeConcurrency',
])('the default of %s is the same', (option) => {
  const variable = block(`variable "${option.replace(/[A-Z]/g, '_$&').toLowerCase()}"`);
  expect(JSON.parse(/default += (.*)/.exec(variable)[1])).toBe(
    optionsOf({ SLUICE_CLUSTERS: 'prod' })[option],
  );
});
