/** The functions, their role and tick's triggers, under the names that osls gives them. */
import { ALARM_TYPE } from '../../lambda/wakes/alarm.ts';
import type { Parts } from './stack.ts';
import {
  arnOf,
  CODE_BUCKET,
  capitalised,
  joined,
  permissionOf,
  type Resource,
  type Resources,
  ROLE,
  ref,
} from './template.ts';

export const FUNCTION_NAMES = ['onManifestChange', 'tick', 'promote', 'abort'] as const;

export type FunctionName = (typeof FUNCTION_NAMES)[number];

export const functionIdOf = (name: FunctionName): string => `${capitalised(name)}LambdaFunction`;

const TICK = functionIdOf('tick');

const joinedBy = (separator: string, ...parts: unknown[]): object => ({ 'Fn::Join': [separator, parts] });
const allow = (Action: unknown, Resource: unknown): object => ({ Effect: 'Allow', Action, Resource });

export function roleOf(stage: string, { statements, vpc }: Parts): Resource {
  const logs = (streams: string): object => ({
    'Fn::Sub': `arn:\${AWS::Partition}:logs:\${AWS::Region}:\${AWS::AccountId}:log-group:/aws/lambda/sluice-${stage}*:${streams}`,
  });
  const Statement = [
    allow(['logs:CreateLogStream', 'logs:CreateLogGroup', 'logs:TagResource'], [logs('*')]),
    allow(['logs:PutLogEvents'], [logs('*:*')]),
    ...statements,
    allow('sqs:SendMessage', arnOf('DeadLetterQueue')),
    allow(['sqs:ReceiveMessage', 'sqs:DeleteMessage', 'sqs:GetQueueAttributes'], [arnOf('WakeQueue')]),
  ];
  const trust = {
    Effect: 'Allow',
    Principal: { Service: ['lambda.amazonaws.com'] },
    Action: ['sts:AssumeRole'],
  };
  const inVpc = joined(
    'arn:',
    ref('AWS::Partition'),
    ':iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole',
  );
  return {
    Type: 'AWS::IAM::Role',
    Properties: {
      RoleName: joinedBy('-', 'sluice', stage, ref('AWS::Region'), 'lambdaRole'),
      Path: '/',
      AssumeRolePolicyDocument: { Version: '2012-10-17', Statement: [trust] },
      Policies: [
        {
          PolicyName: joinedBy('-', 'sluice', stage, 'lambda'),
          PolicyDocument: { Version: '2012-10-17', Statement },
        },
      ],
      ManagedPolicyArns: vpc && [inVpc],
    },
  };
}

/** What sets each function apart. serverless.yml gives the reasons. */
function traitsOf({ tickMemory, tickTimeout, abortConcurrency }: Parts): Record<FunctionName, object> {
  return {
    onManifestChange: {
      Description: 'Validates and applies manifests from HTTP or S3, and answers reads',
      Timeout: 250,
    },
    tick: {
      Description: 'Sweeps and watches on a schedule, and steps the Rollouts that a wake or an alarm names',
      MemorySize: tickMemory,
      Timeout: tickTimeout,
      RecursiveLoop: 'Allow',
    },
    promote: { Description: 'Promotes, approves, retries, resumes and restarts a Rollout' },
    abort: {
      Description: 'Aborts, rolls back, pauses and undoes a release',
      ReservedConcurrentExecutions: abortConcurrency,
    },
  };
}

export function functionOf(stack: string, name: FunctionName, parts: Parts, S3Key: string): Resources {
  const { logDays, environment, vpc } = parts;
  const logGroup = `${capitalised(name)}LogGroup`;
  return {
    [logGroup]: {
      Type: 'AWS::Logs::LogGroup',
      Properties: { LogGroupName: `/aws/lambda/${stack}-${name}`, RetentionInDays: logDays },
    },
    [functionIdOf(name)]: {
      Type: 'AWS::Lambda::Function',
      DependsOn: [logGroup],
      Properties: {
        FunctionName: `${stack}-${name}`,
        Code: { S3Bucket: ref(CODE_BUCKET), S3Key },
        Handler: `dist/functions/${name}.handler`,
        Runtime: 'nodejs24.x',
        Architectures: ['arm64'],
        MemorySize: 1024,
        Timeout: 29,
        Role: arnOf(ROLE),
        Environment: { Variables: environment },
        VpcConfig: vpc && { SecurityGroupIds: vpc.securityGroupIds, SubnetIds: vpc.subnetIds },
        ...traitsOf(parts)[name],
      },
    },
  };
}

/** What Lambda does when an event's invocation fails. */
export function retriesOf(): Resources {
  const config = (name: FunctionName, properties: object): Resource => ({
    Type: 'AWS::Lambda::EventInvokeConfig',
    Properties: { FunctionName: ref(functionIdOf(name)), Qualifier: '$LATEST', ...properties },
  });
  return {
    OnManifestChangeLambdaEvConf: config('onManifestChange', {
      DestinationConfig: { OnFailure: { Destination: arnOf('DeadLetterQueue') } },
    }),
    TickLambdaEvConf: config('tick', {
      DestinationConfig: {},
      MaximumEventAgeInSeconds: 60,
      MaximumRetryAttempts: 0,
    }),
  };
}

export function tickTriggersOf(stack: string, { wakeConcurrency }: Parts): Resources {
  const rule = (Id: string, properties: object): Resource => ({
    Type: 'AWS::Events::Rule',
    Properties: { State: 'ENABLED', Targets: [{ Arn: arnOf(TICK), Id }], ...properties },
  });
  const alarms = `${stack}-tick-rule-2`;
  const place = [ref('AWS::Partition'), 'events', ref('AWS::Region'), ref('AWS::AccountId')];
  return {
    TickEventsRuleSchedule1: rule('tickSchedule', { ScheduleExpression: 'rate(1 minute)' }),
    TickLambdaPermissionEventsRuleSchedule1: permissionOf(TICK, 'events', arnOf('TickEventsRuleSchedule1')),
    [`${capitalised(alarms.replaceAll('-', ''))}EventBridgeRule`]: rule(`${alarms}-target`, {
      Name: alarms,
      EventPattern: {
        source: ['aws.cloudwatch'],
        'detail-type': [ALARM_TYPE],
        detail: { alarmName: [{ 'anything-but': { prefix: 'TargetTracking-' } }] },
      },
    }),
    TickEventBridgeLambdaPermission2: permissionOf(
      TICK,
      'events',
      joinedBy(':', 'arn', ...place, joinedBy('/', 'rule', alarms)),
    ),
    TickEventSourceMappingSQSWakeQueue: {
      Type: 'AWS::Lambda::EventSourceMapping',
      DependsOn: [ROLE],
      Properties: {
        EventSourceArn: arnOf('WakeQueue'),
        FunctionName: arnOf(TICK),
        Enabled: true,
        BatchSize: 10,
        FunctionResponseTypes: ['ReportBatchItemFailures'],
        ScalingConfig: { MaximumConcurrency: wakeConcurrency },
      },
    },
  };
}
