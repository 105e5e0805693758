import { type Env, settingOf } from '../../lambda/env.ts';
import { VERSION } from '../../operations/version.ts';
import { alarmsOf, alarmTopicOf } from './alarms.ts';
import { FUNCTION_GROUP, networkResources } from './network.ts';
import { type Options, optionsOf } from './options.ts';
import { accessEntriesOf, statementsOf } from './permissions.ts';
import { arnOf, localArn, type Resources, ROLE, ref, STACK_NAME, type Statement } from './template.ts';
import { bucketResources, noticesOf, queuesOf, routesOf } from './triggers.ts';

/** The settings that reach the functions as they were given. */
const PASSED_ON = [
  'SLUICE_CLUSTERS',
  'SLUICE_CLUSTER_ROLES',
  'SLUICE_INSTANCE_ID',
  'SLUICE_SETTLE_SECONDS',
  'SLUICE_METRIC_HOSTS',
  'SLUICE_METRIC_ROLES',
  'SLUICE_SHARED_SECRETS',
  'SLUICE_PROMETHEUS_ADDRESS',
  'SLUICE_SLACK_TOKEN',
  'SLUICE_SLACK_CHANNELS',
  'SLUICE_SLACK_API',
  'SLUICE_SLACK_WEBHOOK_URL',
  'SLUICE_WEBHOOK_URL',
  'SLUICE_WEBHOOK_SECRET',
  'SLUICE_WEBHOOK_RECORD',
];

function environmentOf(env: Env, { watchSeconds, eventBus, verifyAlb }: Options): object {
  return {
    ...Object.fromEntries(
      PASSED_ON.flatMap((name) => (settingOf(env, name) ? [[name, settingOf(env, name)]] : [])),
    ),
    SLUICE_WATCH_SECONDS: String(watchSeconds),
    SLUICE_VERIFY_ALB: String(verifyAlb),
    SLUICE_EVENT_BUS: eventBus,
    SLUICE_QUEUE_URL: ref('WakeQueue'),
    SLUICE_STACK: STACK_NAME,
    NODE_OPTIONS: '--enable-source-maps',
  };
}

function outputsOf(options: Options): Record<string, object> {
  const output = (Description: string, Value: unknown): object => ({ Description, Value });
  return {
    Version: output('The version of Sluice that was deployed', VERSION),
    RoleArn: output("The functions' role, for access entries and trust policies", arnOf(ROLE)),
    ApiArn: output(
      "The start of a route's ARN in an IAM policy",
      localArn('execute-api', ref('HttpApi'), '/$default'),
    ),
    AlarmTopicArn: output('Subscribe to this to be told of alarms', alarmTopicOf(options)),
    DeadLetterQueueUrl: output('Wakes and S3 events that failed for good', ref('DeadLetterQueue')),
    ...(options.bucket && {
      ManifestBucketName: output('Manifests put here are applied', ref('ManifestBucket')),
    }),
  };
}

/** Every part of serverless.yml that depends on the settings. */
export interface Parts
  extends Pick<Options, 'logDays' | 'tickMemory' | 'wakeConcurrency' | 'abortConcurrency'> {
  tickTimeout: number;
  environment: object;
  statements: Statement[];
  vpc?: { subnetIds: string[]; securityGroupIds: object[] };
  routes: Record<string, object[]>;
  resources: Resources;
  outputs: Record<string, object>;
}

export function stackOf(env: Env, region: string): Parts {
  const options = optionsOf(env);
  const { network, logDays, tickMemory, wakeConcurrency, abortConcurrency } = options;
  // The watch, the steps that are under way when it closes, and the time to queue what is left.
  const tickTimeout = Math.max(options.watchSeconds + 20, 65);
  return {
    ...{ logDays, tickMemory, tickTimeout, wakeConcurrency, abortConcurrency },
    environment: environmentOf(env, options),
    statements: statementsOf(options),
    vpc: network && { subnetIds: network.subnetIds, securityGroupIds: [FUNCTION_GROUP] },
    routes: {
      onManifestChange: routesOf('onManifestChange'),
      promote: routesOf('promote'),
      abort: routesOf('abort'),
    },
    resources: {
      ...queuesOf(tickTimeout),
      ...noticesOf(options.eks.map(({ alias }) => alias)),
      ...(options.bucket && bucketResources()),
      ...accessEntriesOf(options, region),
      ...alarmsOf(options),
      ...(network && networkResources(network)),
    },
    outputs: outputsOf(options),
  };
}
