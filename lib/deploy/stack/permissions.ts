import { OWN_IDENTITY } from '../../metrics/policy.ts';
import { RBAC_GROUP } from '../../operations/rbac.ts';
import { isLocal, type Options } from './options.ts';
import { arnOf, idOf, joined, localArn, type Resources, ROLE, type Statement } from './template.ts';

const LOAD_BALANCER_READS = ['Listeners', 'Rules', 'TargetGroups', 'TargetHealth', 'Tags'];

function allow(Action: string[], Resource: unknown[]): Statement[] {
  return Resource.length > 0 ? [{ Effect: 'Allow', Action, Resource: [...new Set(Resource)] }] : [];
}

/** osls adds the rights to write logs, read the wake queue, send to the dead-letter queue and join a VPC. */
export function statementsOf({ eks, eventBus, metricGrants, bucket, verifyAlb }: Options): Statement[] {
  const clusters = eks.flatMap(({ name, arn, roleArn }) =>
    roleArn ? [] : [arn ?? localArn('eks', `cluster/${name}`)],
  );
  const metricRoles = metricGrants.map(({ role }) => role);
  const roles = [...eks.map(({ roleArn }) => roleArn), ...metricRoles].filter((role) =>
    role?.startsWith('arn:'),
  );
  return [
    ...allow(['eks:DescribeCluster'], clusters),
    ...allow(['sts:AssumeRole'], roles),
    ...allow(['sqs:SendMessage'], [arnOf('WakeQueue')]),
    ...allow(
      ['events:PutEvents'],
      [eventBus.startsWith('arn:') ? eventBus : localArn('events', `event-bus/${eventBus}`)],
    ),
    ...allow(['s3:GetObject'], bucket ? [joined(arnOf('ManifestBucket'), '/clusters/*')] : []),
    // Without this, S3 answers 403 for a file that was deleted since its event.
    ...allow(['s3:ListBucket'], bucket ? [arnOf('ManifestBucket')] : []),
    ...allow(
      ['aps:QueryMetrics'],
      metricRoles.includes(OWN_IDENTITY) ? [localArn('aps', 'workspace/*')] : [],
    ),
    // Neither service lets these reads be limited to a resource. `doctor` reads the time of the last sweep.
    ...allow(['cloudwatch:GetMetricData'], ['*']),
    // Under any narrower resource, CloudWatch does not return composite alarms.
    ...allow(['cloudwatch:DescribeAlarms'], ['*']),
    ...allow(
      LOAD_BALANCER_READS.map((noun) => `elasticloadbalancing:Describe${noun}`),
      verifyAlb ? ['*'] : [],
    ),
  ];
}

/** An entry only names a group. What the group may do is in the ClusterRole that `sluice install` applies. */
export function accessEntriesOf({ eks, accessEntries }: Options, region: string): Resources {
  const local = eks.filter((address) => accessEntries && isLocal(address, region));
  return Object.fromEntries(
    local.map(({ name }) => [
      `AccessEntry${idOf(name)}`,
      {
        Type: 'AWS::EKS::AccessEntry',
        Properties: {
          ClusterName: name,
          PrincipalArn: arnOf(ROLE),
          Type: 'STANDARD',
          KubernetesGroups: [RBAC_GROUP],
        },
      },
    ]),
  );
}
