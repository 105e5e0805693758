/** What each resource of the CloudFormation stack must look like in Terraform's state. */
import { expect } from 'vitest';
import { resolved } from '../../infra/terraform-stack.ts';

const snake = (name: string) => name.replace(/(?<=[a-zK])[A-Z]/g, '_$&').toLowerCase();
/** The properties whose names differ only in case. */
const alike = (one, names: string) =>
  Object.fromEntries(names.split(' ').flatMap((name) => (name in one ? [[snake(name), one[name]]] : [])));
const sorted = (list = []) => list.toSorted();
const functionName = (arn: string) => arn.split(':').at(-1);
const set = (list) =>
  expect.toSatisfy((actual) => String(sorted(actual ?? [])) === String(sorted(list)), `the set ${list}`);

/** A policy as lines, whatever its order and grouping. */
export function linesOf({ Statement }) {
  const lines = Statement.flatMap(({ Effect, Action, Resource = '', Principal = '', Condition = '' }) =>
    [Action]
      .flat()
      .flatMap((action) =>
        [Resource]
          .flat()
          .map((arn) =>
            [Effect, action, arn, Object.entries(Principal).flat(2), JSON.stringify(Condition)].join(' '),
          ),
      ),
  );
  return sorted(lines);
}

const HTTPS = { ip_protocol: 'tcp', from_port: 443, to_port: 443 };

/** For each type, its counterparts as `[type, attributes]`. */
const COUNTERPARTS = {
  'Logs::LogGroup': (one) => [
    ['cloudwatch_log_group', { name: one.LogGroupName, ...alike(one, 'RetentionInDays') }],
  ],
  'IAM::Role': (one) => [
    ['iam_role', { assume_role_policy: linesOf(one.AssumeRolePolicyDocument) }],
    ...one.Policies.map(({ PolicyDocument }) => ['iam_role_policy', { policy: linesOf(PolicyDocument) }]),
    ...(one.ManagedPolicyArns ?? []).map((policy_arn) => ['iam_role_policy_attachment', { policy_arn }]),
  ],
  'Lambda::Function': (one) => [
    [
      'lambda_function',
      {
        ...alike(one, 'FunctionName Description Handler Runtime Architectures MemorySize Timeout Role'),
        reserved_concurrent_executions: one.ReservedConcurrentExecutions ?? -1,
        environment: [
          { variables: expect.toSatisfy((all) => expect(all).toEqual(one.Environment.Variables) ?? true) },
        ],
        vpc_config: one.VpcConfig
          ? [{ subnet_ids: set(one.VpcConfig.SubnetIds), security_group_ids: one.VpcConfig.SecurityGroupIds }]
          : [],
      },
    ],
    ...(one.RecursiveLoop
      ? [['lambda_function_recursion_config', alike(one, 'FunctionName RecursiveLoop')]]
      : []),
  ],
  'Lambda::EventInvokeConfig': ({ DestinationConfig: { OnFailure }, ...one }) => [
    [
      'lambda_function_event_invoke_config',
      {
        function_name: functionName(one.FunctionName),
        maximum_retry_attempts: one.MaximumRetryAttempts ?? 2,
        ...alike(one, 'MaximumEventAgeInSeconds'),
        ...(OnFailure && { destination_config: [{ on_failure: [alike(OnFailure, 'Destination')] }] }),
      },
    ],
  ],
  'Lambda::Permission': (one) => [
    [
      'lambda_permission',
      { function_name: functionName(one.FunctionName), ...alike(one, 'Action Principal SourceArn') },
    ],
  ],
  'Lambda::EventSourceMapping': (one) => [
    [
      'lambda_event_source_mapping',
      {
        ...alike(one, 'EventSourceArn BatchSize Enabled FunctionResponseTypes'),
        function_arn: one.FunctionName,
        scaling_config: [alike(one.ScalingConfig, 'MaximumConcurrency')],
      },
    ],
  ],
  'Events::Rule': (one, arn) => [
    ['cloudwatch_event_rule', { arn, state: 'ENABLED', ...alike(one, 'ScheduleExpression EventPattern') }],
    ...one.Targets.map(({ Arn }) => ['cloudwatch_event_target', { rule: arn.split('/').at(-1), arn: Arn }]),
  ],
  'ApiGatewayV2::Api': (one) => [['apigatewayv2_api', alike(one, 'ProtocolType')]],
  'ApiGatewayV2::Stage': (one) => [
    ['apigatewayv2_stage', { name: one.StageName, ...alike(one, 'AutoDeploy') }],
  ],
  'ApiGatewayV2::Integration': (one) => [
    [
      'apigatewayv2_integration',
      {
        timeout_milliseconds: one.TimeoutInMillis,
        ...alike(one, 'IntegrationType IntegrationUri PayloadFormatVersion'),
      },
    ],
  ],
  'ApiGatewayV2::Route': (one) => [
    ['apigatewayv2_route', alike(one, 'ApiId RouteKey Target AuthorizationType')],
  ],
  'SQS::Queue': (one, arn) => [
    [
      'sqs_queue',
      {
        arn,
        visibility_timeout_seconds: one.VisibilityTimeout ?? 30,
        message_retention_seconds: one.MessageRetentionPeriod,
        ...alike(one, 'SqsManagedSseEnabled RedrivePolicy'),
      },
    ],
  ],
  'S3::Bucket': (one) => [
    ['s3_bucket', { force_destroy: false }],
    ['s3_bucket_versioning', { versioning_configuration: [alike(one.VersioningConfiguration, 'Status')] }],
    [
      's3_bucket_notification',
      { eventbridge: one.NotificationConfiguration.EventBridgeConfiguration.EventBridgeEnabled },
    ],
    [
      's3_bucket_public_access_block',
      alike(one.PublicAccessBlockConfiguration, Object.keys(one.PublicAccessBlockConfiguration).join(' ')),
    ],
  ],
  'S3::BucketPolicy': (one) => [
    ['s3_bucket_policy', { bucket: one.Bucket, policy: linesOf(one.PolicyDocument) }],
  ],
  'EKS::AccessEntry': (one) => [
    ['eks_access_entry', alike(one, 'ClusterName PrincipalArn Type KubernetesGroups')],
  ],
  'SNS::Topic': () => [['sns_topic', {}]],
  'CloudWatch::Alarm': ({ Dimensions, ...one }) => [
    [
      'cloudwatch_metric_alarm',
      {
        ...alike(one, Object.keys(one).join(' ')),
        dimensions: Object.fromEntries(Dimensions.map(({ Name, Value }) => [Name, Value])),
      },
    ],
  ],
  'EC2::SecurityGroup': (one, id) => [
    ['security_group', { description: one.GroupDescription, ...alike(one, 'VpcId') }],
    ...(one.SecurityGroupIngress?.map(({ CidrIp }) => [
      'vpc_security_group_ingress_rule',
      { security_group_id: id, cidr_ipv4: CidrIp, ...HTTPS },
    ]) ?? [
      [
        'vpc_security_group_egress_rule',
        { security_group_id: id, cidr_ipv4: '0.0.0.0/0', ip_protocol: '-1' },
      ],
    ]),
  ],
  'EC2::SecurityGroupIngress': (one) => [
    [
      'vpc_security_group_ingress_rule',
      {
        security_group_id: one.GroupId,
        referenced_security_group_id: one.SourceSecurityGroupId,
        ...alike(one, 'IpProtocol FromPort ToPort'),
      },
    ],
  ],
  'EC2::VPCEndpoint': (one) => [
    [
      'vpc_endpoint',
      {
        // The emulator keeps neither an endpoint's private DNS nor its groups.
        ...alike(one, 'VpcId ServiceName VpcEndpointType RouteTableIds'),
        subnet_ids: set(one.SubnetIds),
      },
    ],
  ],
};

/** Where the module keeps what the template refers to. */
function addressOf(id: string, { Type, Properties }) {
  const name = id
    .replace(/LambdaFunction$|^HttpApiIntegration/, '')
    .replace(/^./, (first) => first.toLowerCase());
  const event = Properties?.EventPattern?.['detail-type'][0].toLowerCase().replaceAll(' ', '-');
  return {
    'AWS::IAM::Role': 'iam_role.functions',
    'AWS::Lambda::Function': `lambda_function.this["${name}"]`,
    'AWS::ApiGatewayV2::Api': 'apigatewayv2_api.this',
    'AWS::ApiGatewayV2::Integration': `apigatewayv2_integration.this["${name}"]`,
    'AWS::Events::Rule': `cloudwatch_event_rule.this["${event ?? 'schedule'}"]`,
    'AWS::SQS::Queue': `sqs_queue.${id === 'WakeQueue' ? 'wakes' : 'dead_letters'}`,
    'AWS::S3::Bucket': 's3_bucket.manifests[0]',
    'AWS::SNS::Topic': 'sns_topic.alarms[0]',
    'AWS::EC2::SecurityGroup': `security_group.${id.startsWith('Function') ? 'functions' : 'endpoints'}[0]`,
  }[Type];
}

const DOCUMENTS = {
  policy: linesOf,
  assume_role_policy: linesOf,
  event_pattern: (pattern) => pattern,
  redrive_policy: (policy) => policy,
};

/** Each resource as `[type, attributes]`, with its documents parsed. */
export const attributesOf = (resources) =>
  resources.map(({ type, values }) => [
    type.replace('aws_', ''),
    Object.fromEntries(
      Object.entries(values).map(([key, value]) => [
        key,
        value && DOCUMENTS[key] ? DOCUMENTS[key](JSON.parse(value)) : value,
      ]),
    ),
  ]);

/** The template's resources, with its references filled in from the state. */
export function counterpartsOf({ Resources }, resources, pseudo: Record<string, string>) {
  // The module sends its zips straight to Lambda.
  const kept = Object.entries(Resources).filter(([id]) => !id.startsWith('ServerlessDeploymentBucket'));
  const valuesOf = (id: string) =>
    resources.find(({ address }) => address.endsWith(`aws_${addressOf(id, Resources[id])}`))?.values ?? {};
  const nameOf = (id: string, attribute = 'Ref') =>
    pseudo[id] ?? valuesOf(id)[{ Ref: 'id', GroupId: 'id', Arn: 'arn', QueueName: 'name' }[attribute]];
  return kept.flatMap(([id, { Type, Properties = {} }]) => {
    const own = nameOf(id, Type.includes('EC2') ? 'Ref' : 'Arn');
    // osls names one rule, and spells out its ARN.
    const text = JSON.stringify(resolved(Properties, nameOf)).replace(
      /tick-rule-2(?=")/,
      'cloudwatch-alarm-state-change',
    );
    return COUNTERPARTS[Type.replace('AWS::', '')](JSON.parse(text), own);
  });
}

/** Pairs them off, so that neither side has anything over. */
export function expectSame(actual, expected) {
  const typesOf = (all) => sorted(all.map(([type]) => type));
  expect(typesOf(actual)).toEqual(typesOf(expected));
  const left = new Set(actual);
  for (const wanted of expected) {
    const candidates = [...left].filter(([type]) => type === wanted[0]);
    const likeness = ([, values]) =>
      Object.entries(wanted[1]).filter(
        ([key, value]) => String(JSON.stringify(values[key])) === JSON.stringify(value),
      ).length;
    const [nearest] = candidates.sort((a, b) => likeness(b) - likeness(a));
    expect.soft(nearest).toMatchObject(wanted);
    left.delete(nearest);
  }
}
