import type { EksAddress } from '../../cluster/eks/address.ts';
import { type Env, flagOf, listOf, matching, wholeNumberOf } from '../../lambda/env.ts';
import { type Settings, settingsOf } from '../../lambda/settings.ts';
import { metricAccess } from '../../metrics/access.ts';
import type { AwsGrant } from '../../metrics/policy.ts';

export interface Network {
  vpcId: string;
  subnetIds: string[];
  clusterGroupIds: string[];
  /** The services that get an endpoint. */
  endpoints: string[];
  routeTableIds: string[];
}

/** What shapes the stack: the functions' own settings, and those that only a deployment reads. */
export interface Options extends Settings {
  eventBus: string;
  metricGrants: readonly AwsGrant[];
  accessEntries: boolean;
  bucket: boolean;
  alarmTopic?: string;
  logDays: number;
  tickMemory: number;
  wakeConcurrency: number;
  abortConcurrency?: number;
  network?: Network;
}

/** Longer than the schedule, so that one watch is still open while the next tick sweeps. */
const WATCH_SECONDS = 70;
const LOG_DAYS = [
  1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653,
];
const NETWORK_SETTINGS = [
  'SLUICE_SUBNETS',
  'SLUICE_CLUSTER_SECURITY_GROUPS',
  'SLUICE_VPC_ENDPOINTS',
  'SLUICE_ROUTE_TABLES',
];

function idsOf(env: Env, name: string, prefix: string): string[] {
  const ids = listOf(env, name);
  const bad = ids.find((id) => !new RegExp(`^${prefix}-[0-9a-f]+$`).test(id));
  if (bad) throw new Error(`${name}: "${bad}" is not an id that starts with ${prefix}-`);
  return ids;
}

/** The AWS services that the functions call. */
function servicesOf({ eks, metricGrants, verifyAlb, bucket }: Options): string[] {
  const assumes =
    eks.some(({ roleArn }) => roleArn) || metricGrants.some(({ role }) => role.startsWith('arn:'));
  const optional = { sts: assumes, elasticloadbalancing: verifyAlb, s3: bucket };
  const chosen = Object.entries(optional).flatMap(([service, needed]) => (needed ? [service] : []));
  return ['eks', 'sqs', 'events', 'monitoring', ...chosen];
}

function networkOf(env: Env, options: Options): Network | undefined {
  const vpcId = matching(env, 'SLUICE_VPC', /^vpc-[0-9a-f]+$/, "a VPC's id");
  if (!vpcId) {
    const stray = NETWORK_SETTINGS.find((name) => listOf(env, name).length > 0);
    if (stray) throw new Error(`${stray} needs SLUICE_VPC`);
    return undefined;
  }
  const subnetIds = idsOf(env, 'SLUICE_SUBNETS', 'subnet');
  if (subnetIds.length === 0)
    throw new Error('SLUICE_VPC needs SLUICE_SUBNETS: private subnets, one in each zone');
  matching(env, 'SLUICE_VPC_ENDPOINTS', /^[a-z0-9,\s-]+$/, '"all" or a list of services such as eks,sqs');
  const asked = listOf(env, 'SLUICE_VPC_ENDPOINTS');
  const endpoints = asked.flatMap((service) => (service === 'all' ? servicesOf(options) : [service]));
  const routeTableIds = idsOf(env, 'SLUICE_ROUTE_TABLES', 'rtb');
  if (endpoints.includes('s3') && routeTableIds.length === 0) {
    throw new Error("an endpoint for s3 needs SLUICE_ROUTE_TABLES: the subnets' route tables");
  }
  const clusterGroupIds = idsOf(env, 'SLUICE_CLUSTER_SECURITY_GROUPS', 'sg');
  return { vpcId, subnetIds, clusterGroupIds, endpoints, routeTableIds };
}

/** Throws an error that names the variable at fault, so no function is deployed with a setting it would refuse. */
export function optionsOf(env: Env): Options {
  const settings = settingsOf({
    ...env,
    SLUICE_WATCH_SECONDS: env.SLUICE_WATCH_SECONDS || String(WATCH_SECONDS),
  });
  if (settings.eks.length === 0)
    throw new Error('set SLUICE_CLUSTERS to the names or ARNs of your EKS clusters');
  const days = new RegExp(`^(${LOG_DAYS.join('|')})$`);
  const options: Options = {
    ...settings,
    eventBus: settings.eventBus ?? 'default',
    verifyAlb: flagOf(env, 'SLUICE_VERIFY_ALB') ?? true,
    metricGrants: metricAccess(env, 'lambda').awsGrants,
    accessEntries: flagOf(env, 'SLUICE_ACCESS_ENTRIES') ?? true,
    bucket: flagOf(env, 'SLUICE_BUCKET') ?? false,
    alarmTopic: matching(env, 'SLUICE_ALARM_TOPIC', /^arn:[a-z-]+:sns:\S+$/, "an SNS topic's ARN"),
    logDays: Number(matching(env, 'SLUICE_LOG_DAYS', days, `one of ${LOG_DAYS.join(', ')}`) ?? 30),
    tickMemory: wholeNumberOf(env, 'SLUICE_TICK_MEMORY', 256, 10_240) ?? 320,
    wakeConcurrency: wholeNumberOf(env, 'SLUICE_WAKE_CONCURRENCY', 2, 1000) ?? 10,
    abortConcurrency: wholeNumberOf(env, 'SLUICE_ABORT_CONCURRENCY', 1, 1000),
  };
  return { ...options, network: networkOf(env, options) };
}

/** CloudFormation can make an access entry only in the stack's own account and region. */
export function isLocal({ region, roleArn }: EksAddress, stackRegion: string): boolean {
  return !roleArn && (region ?? stackRegion) === stackRegion;
}
