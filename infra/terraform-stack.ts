// `npm run terraform` writes what the Terraform module takes from the CloudFormation stack.
import { writeFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { FUNCTION_NAMES, functionIdOf } from '../lib/deploy/stack/functions.ts';
import { optionsOf } from '../lib/deploy/stack/options.ts';
import { ROLE } from '../lib/deploy/stack/template.ts';
import { templateOf } from '../lib/deploy/stack/whole.ts';
import type { Env } from '../lib/lambda/env.ts';
import { RBAC_GROUP } from '../lib/operations/rbac.ts';

// biome-ignore lint/suspicious/noExplicitAny: CloudFormation's properties differ with each type.
type Properties = Record<string, any>;
type Named = [id: string, properties: Properties];

const ALIAS = 'specimen';
const METRIC_ROLE = 'arn:aws:iam::111122223333:role/metrics';
const NETWORK = { SLUICE_VPC: 'vpc-0', SLUICE_SUBNETS: 'subnet-0', SLUICE_VPC_ENDPOINTS: 'all' };

/** Settings that bring out every right and rule. */
const SPECIMEN = {
  SLUICE_CLUSTERS: ALIAS,
  SLUICE_METRIC_ROLES: `a=self,b=${METRIC_ROLE}`,
  SLUICE_BUCKET: 'true',
  SLUICE_WATCH_SECONDS: '0',
};

/** The module's `local.enabled`. */
const SWITCHES = { bucket: 'SLUICE_BUCKET', verify_alb: 'SLUICE_VERIFY_ALB' };

/** The module's `local.targets`, by the resource that the specimen names. */
export const TARGETS: Record<string, string> = {
  '*': 'anything',
  '{ManifestBucket}': 'bucket',
  [`eks:cluster/${ALIAS}`]: 'clusters',
  '{DeadLetterQueue}': 'dead_letters',
  'events:event-bus/default': 'event_bus',
  'logs:log-group:/aws/lambda/sluice-prod*:*': 'log_groups',
  'logs:log-group:/aws/lambda/sluice-prod*:*:*': 'log_streams',
  '{ManifestBucket}/clusters/*': 'manifests',
  [METRIC_ROLE]: 'roles',
  '{WakeQueue}': 'wakes',
  'aps:workspace/*': 'workspaces',
};

/** What the functions do with the credentials of a cluster's role. */
const IN_OTHER_ACCOUNTS = /^(eks:|elasticloadbalancing:|cloudwatch:DescribeAlarms)/;

/** The value with each of CloudFormation's intrinsics turned into text. */
export function resolved<T>(value: T, nameOf: (id: string, attribute?: string) => string): T {
  return JSON.parse(JSON.stringify(value), (_, part) => {
    if (part?.Ref) return nameOf(part.Ref);
    if (part?.['Fn::GetAtt']) return nameOf(...(part['Fn::GetAtt'] as [string, string]));
    if (part?.['Fn::Join']) return part['Fn::Join'][1].join(part['Fn::Join'][0]);
    return part?.['Fn::Sub']?.replace(/\$\{(.*?)\}/g, (_: string, id: string) => nameOf(id)) ?? part;
  });
}

class Stack {
  private readonly resources: Record<string, Properties>;

  constructor(changes: Env = {}) {
    const target = { env: { ...SPECIMEN, ...changes }, stage: 'prod', region: 'us-east-1', keyOf: String };
    this.resources = resolved(templateOf(target).Resources, (id) => `{${id}}`);
  }

  one(id: string): Properties {
    return this.resources[id.replace(/^.*\{|\}$/g, '')]?.Properties;
  }

  all(type: string): Named[] {
    return Object.entries(this.resources).flatMap(([id, { Type, Properties }]): Named[] =>
      Type === `AWS::${type}` ? [[id, Properties]] : [],
    );
  }

  statements(): Properties[] {
    return this.one(ROLE).Policies.flatMap((policy: Properties) => policy.PolicyDocument.Statement);
  }
}

function known<T>(found: T | undefined, what: string): T {
  if (found !== undefined) return found;
  throw new Error(`the Terraform module has no counterpart of ${what}; add it there, and to this file`);
}

const functionIn = (reference: string): string =>
  known(
    FUNCTION_NAMES.find((name) => reference === `{${functionIdOf(name)}}`),
    reference,
  );

/** The switches without which the stack lacks something. */
const needsOf = (has: (stack: Stack) => unknown): string[] =>
  Object.entries(SWITCHES).flatMap(([name, setting]) =>
    has(new Stack({ [setting]: 'false' })) ? [] : [name],
  );

function rightsOf(stack: Stack): { actions: string[]; on: string; needs: string[] }[] {
  return stack.statements().flatMap((statement) => {
    const { Effect, Action, Resource, ...rest } = statement;
    if (Effect !== 'Allow' || Object.keys(rest).length > 0) known(undefined, JSON.stringify(statement));
    const needs = needsOf((other) => other.statements().some((one) => isDeepStrictEqual(one, statement)));
    return [Resource].flat().map((arn: string) => {
      const short = arn.replace(/^arn:\{AWS::Partition\}:(\w+):\{AWS::Region\}:\{AWS::AccountId\}/, '$1');
      return { actions: [Action].flat(), on: known(TARGETS[short], `a right on ${short}`), needs };
    });
  });
}

function functionsOf(stack: Stack): object {
  const entries = stack.all('Lambda::Function').map(([id, one]) => {
    const name = functionIn(`{${id}}`);
    const size = name === 'tick' ? {} : { memory: one.MemorySize, timeout: one.Timeout };
    const code = { handler: one.Handler, runtime: one.Runtime, architectures: one.Architectures };
    return [name, { description: one.Description, ...code, ...size, loops: one.RecursiveLoop === 'Allow' }];
  });
  return Object.fromEntries(entries);
}

function retriesOf(stack: Stack): object {
  const entries = stack.all('Lambda::EventInvokeConfig').map(([, one]) => [
    functionIn(one.FunctionName),
    {
      attempts: one.MaximumRetryAttempts ?? null,
      age_seconds: one.MaximumEventAgeInSeconds ?? null,
      dead_letters: one.DestinationConfig.OnFailure !== undefined,
    },
  ]);
  return Object.fromEntries(entries);
}

function rulesOf(stack: Stack): object {
  const entries = stack.all('Events::Rule').map(([id, { ScheduleExpression, EventPattern, Targets }]) => {
    const pattern = JSON.stringify(EventPattern ?? null)
      .replace(ALIAS, '{cluster}')
      .replace('{ManifestBucket}', '{bucket}');
    return [
      EventPattern?.['detail-type'][0].toLowerCase().replace(/\W+/g, '-') ?? 'schedule',
      {
        function: functionIn(Targets[0].Arn),
        schedule: ScheduleExpression ?? null,
        pattern: JSON.parse(pattern),
        needs: needsOf((other) => other.one(id)),
      },
    ];
  });
  return Object.fromEntries(entries);
}

function alarmsOf(stack: Stack, ofCluster: boolean): object {
  const watching = new Stack({ SLUICE_WATCH_SECONDS: '60' });
  const chosen = stack.all('CloudWatch::Alarm').filter(([id]) => id.endsWith(ALIAS) === ofCluster);
  const entries = chosen.map(([id, one]) => [
    id.replace(/Alarm.*/, ''),
    {
      description: one.AlarmDescription.replaceAll(ALIAS, '{cluster}'),
      namespace: one.Namespace,
      metric: one.MetricName,
      statistic: one.Statistic,
      comparison: one.ComparisonOperator,
      threshold: one.Threshold,
      period_seconds: one.Period,
      periods: one.EvaluationPeriods,
      missing_data: one.TreatMissingData,
      ...(ofCluster
        ? { waits_for_watch: watching.one(id).EvaluationPeriods > one.EvaluationPeriods }
        : { queue: known(TARGETS[one.Dimensions[0].Value], id) }),
    },
  ]);
  return Object.fromEntries(entries);
}

export const STACK_FILE = new URL('terraform/stack.json', import.meta.url);

export function moduleStackOf(): object {
  const stack = new Stack();
  const rights = rightsOf(stack);
  const wakes = stack.one('WakeQueue');
  const variables = Object.entries(stack.one(functionIdOf('tick')).Environment.Variables);
  const routes = stack
    .all('ApiGatewayV2::Route')
    .map(([, { RouteKey, Target }]) => [RouteKey, functionIn(stack.one(Target).IntegrationUri)]);
  return {
    group: RBAC_GROUP,
    environment: Object.fromEntries(variables.filter(([name]) => !name.startsWith('SLUICE_'))),
    functions: functionsOf(stack),
    retries: retriesOf(stack),
    routes: Object.fromEntries(routes),
    rules: rulesOf(stack),
    rights,
    other_account_rights: rights.filter(({ actions }) => actions.every((one) => IN_OTHER_ACCOUNTS.test(one))),
    wakes: {
      retention_seconds: wakes.MessageRetentionPeriod,
      attempts: wakes.RedrivePolicy.maxReceiveCount,
      batch_size: stack.one('TickEventSourceMappingSQSWakeQueue').BatchSize,
    },
    dead_letters: { retention_seconds: stack.one('DeadLetterQueue').MessageRetentionPeriod },
    queue_alarms: alarmsOf(stack, false),
    cluster_alarms: alarmsOf(stack, true),
    endpoints: optionsOf({ SLUICE_CLUSTERS: ALIAS, SLUICE_VERIFY_ALB: 'false', ...NETWORK }).network
      ?.endpoints,
  };
}

if (process.argv[1] === import.meta.filename)
  writeFileSync(STACK_FILE, `${JSON.stringify(moduleStackOf(), null, 2)}\n`);
