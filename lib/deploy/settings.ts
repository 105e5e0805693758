/** A stack's settings, read back from its template, so that a deploy can name each one that it changes. */
import { type EksAddress, eksAddressesOf } from '../cluster/eks/address.ts';
import { type Env, listOf } from '../lambda/env.ts';
import { functionIdOf } from './stack/functions.ts';
import type { Template } from './stack/template.ts';

const TICK = functionIdOf('tick');

const at = (value: unknown, ...path: string[]): unknown =>
  path.reduce((inner, key) => (inner as Record<string, unknown> | undefined)?.[key], value);

/** Those that it gives to the functions. */
function passedOnIn(template: Template): Record<string, unknown> {
  const variables = at(template.Resources[TICK], 'Properties', 'Environment', 'Variables') ?? {};
  return Object.fromEntries(Object.entries(variables).filter(([name]) => name.startsWith('SLUICE_')));
}

/** Those that shape its resources. SLUICE_ACCESS_ENTRIES leaves no sure trace: its entries come and go by name. */
function shapingIn({ Resources, Outputs }: Template): Record<string, unknown> {
  const of = (id: string, ...path: string[]): unknown => at(Resources[id], 'Properties', ...path);
  const each = (type: string, ...path: string[]): unknown[] =>
    Object.keys(Resources).flatMap((id) => (Resources[id]?.Type === type ? (of(id, ...path) ?? []) : []));
  return {
    SLUICE_BUCKET: 'ManifestBucket' in Resources ? 'true' : undefined,
    SLUICE_ALARM_TOPIC: at(Outputs, 'AlarmTopicArn', 'Value'),
    SLUICE_LOG_DAYS: of('TickLogGroup', 'RetentionInDays'),
    SLUICE_TICK_MEMORY: of(TICK, 'MemorySize'),
    SLUICE_WAKE_CONCURRENCY: of('TickEventSourceMappingSQSWakeQueue', 'ScalingConfig', 'MaximumConcurrency'),
    SLUICE_ABORT_CONCURRENCY: of(functionIdOf('abort'), 'ReservedConcurrentExecutions'),
    SLUICE_VPC: of('FunctionSecurityGroup', 'VpcId'),
    SLUICE_SUBNETS: of(TICK, 'VpcConfig', 'SubnetIds'),
    SLUICE_CLUSTER_SECURITY_GROUPS: each('AWS::EC2::SecurityGroupIngress', 'GroupId'),
    // The last part of com.amazonaws.REGION.SERVICE.
    SLUICE_VPC_ENDPOINTS: each('AWS::EC2::VPCEndpoint', 'ServiceName', 'Fn::Join', '1', '2').map((part) =>
      String(part).slice(1),
    ),
    SLUICE_ROUTE_TABLES: each('AWS::EC2::VPCEndpoint', 'RouteTableIds'),
  };
}

/** A reference to one of the stack's own resources is no setting. */
function textOf(value: unknown): string {
  if (Array.isArray(value)) return value.join(',');
  return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
}

export function settingsIn(template: Template | undefined): Env {
  const settings = Object.entries(template ? { ...passedOnIn(template), ...shapingIn(template) } : {});
  return Object.fromEntries(
    settings.flatMap(([name, value]) => (textOf(value) ? [[name, textOf(value)]] : [])),
  );
}

export function clustersIn(template: Template | undefined): EksAddress[] {
  const settings = settingsIn(template);
  return eksAddressesOf(listOf(settings, 'SLUICE_CLUSTERS'), listOf(settings, 'SLUICE_CLUSTER_ROLES'));
}
