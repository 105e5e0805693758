/** Asks IAM's policy simulator whether the caller may make the changes, before any is made. */
import {
  type EvaluationResult,
  GetRoleCommand,
  IAMClient,
  SimulatePrincipalPolicyCommand,
} from '@aws-sdk/client-iam';
import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import pMap from 'p-map';
import { callAws } from '../cluster/aws-call.ts';
import type { EksAddress } from '../cluster/eks/address.ts';
import { messageOf } from '../cluster/failures.ts';
import type { Change } from './changes.ts';
import { PATIENT, roleNameOf, type Site } from './site.ts';

export interface Need {
  actions: readonly string[];
  /** An ARN after its partition, in which HERE stands for the region and the account. */
  on: string;
}

/** The chief actions of each kind of change. CloudFormation makes other calls too, so passing is no guarantee. */
const KINDS: Record<string, { on: string } & Partial<Record<Change['action'], string>>> = {
  'AWS::S3::Bucket': { on: 's3:::NAME', add: 's3:CreateBucket', remove: 's3:DeleteBucket' },
  'AWS::IAM::Role': {
    on: 'iam::ACCOUNT:role/ROLE',
    add: 'iam:CreateRole iam:PutRolePolicy iam:PassRole',
    change: 'iam:PutRolePolicy',
    remove: 'iam:DeleteRole',
  },
  'AWS::Lambda::Function': {
    on: 'lambda:HERE:function:NAME',
    add: 'lambda:CreateFunction lambda:AddPermission',
    change: 'lambda:UpdateFunctionCode lambda:UpdateFunctionConfiguration',
    remove: 'lambda:DeleteFunction',
  },
  'AWS::Logs::LogGroup': {
    on: 'logs:HERE:log-group:NAME:*',
    add: 'logs:CreateLogGroup',
    change: 'logs:PutRetentionPolicy',
    remove: 'logs:DeleteLogGroup',
  },
  'AWS::SQS::Queue': {
    on: 'sqs:HERE:NAME',
    add: 'sqs:CreateQueue',
    change: 'sqs:SetQueueAttributes',
    remove: 'sqs:DeleteQueue',
  },
  'AWS::Events::Rule': {
    on: 'events:HERE:rule/NAME',
    add: 'events:PutRule events:PutTargets',
    change: 'events:PutRule',
    remove: 'events:DeleteRule',
  },
  'AWS::SNS::Topic': { on: 'sns:HERE:NAME', add: 'sns:CreateTopic', remove: 'sns:DeleteTopic' },
  'AWS::CloudWatch::Alarm': {
    on: 'cloudwatch:HERE:alarm:NAME',
    add: 'cloudwatch:PutMetricAlarm',
    change: 'cloudwatch:PutMetricAlarm',
    remove: 'cloudwatch:DeleteAlarms',
  },
  'AWS::ApiGatewayV2::Api': { on: 'apigateway:REGION::/apis', add: 'apigateway:POST' },
  'AWS::EKS::AccessEntry': { on: 'eks:HERE:cluster/NAME', add: 'eks:CreateAccessEntry' },
  'AWS::EC2::SecurityGroup': { on: 'ec2:HERE:security-group/*', add: 'ec2:CreateSecurityGroup' },
  'AWS::EC2::VPCEndpoint': { on: 'ec2:HERE:vpc-endpoint/*', add: 'ec2:CreateVpcEndpoint' },
};

export function needsOf(site: Site, changes: readonly Change[]): Need[] {
  return changes.flatMap(({ action, id, resource: { Type, Properties = {} } }) => {
    const kind = KINDS[Type];
    const actions = kind?.[action]?.split(' ');
    if (!kind || !actions) return [];
    const { FunctionName, LogGroupName, ClusterName, Name } = Properties;
    // The names that CloudFormation makes up begin like this.
    const name = String(FunctionName ?? LogGroupName ?? ClusterName ?? Name ?? `${site.stack}-${id}-0`);
    const names = { ROLE: roleNameOf(site), NAME: kind.on.startsWith('s3:') ? name.toLowerCase() : name };
    return [{ actions, on: kind.on.replace(/ROLE|NAME/, (word) => names[word as keyof typeof names]) }];
  });
}

export const onStack = ({ stack }: Site, ...actions: string[]): Need => ({
  actions: actions.map((action) => `cloudformation:${action}`),
  on: `cloudformation:HERE:stack/${stack}/0`,
});

export const toDismiss = (site: Site, { region, name }: EksAddress): Need => ({
  actions: ['eks:DeleteAccessEntry'],
  on: `eks:${region}:ACCOUNT:access-entry/${name}/role/ACCOUNT/${roleNameOf(site)}/0`,
});

/** Who the credentials stand for. */
export async function callerAt({ region }: Site): Promise<string> {
  const { Arn = '' } = await callAws({ action: 'sign in to AWS', permission: 'sts:GetCallerIdentity' }, () =>
    new STSClient({ ...PATIENT, region }).send(new GetCallerIdentityCommand()),
  );
  return Arn;
}

/** The simulator denies what depends on a condition that it was not given, and misjudges an organisation's policies. */
const isSurelyDenied = (result: EvaluationResult): boolean =>
  result.EvalDecision !== 'allowed' &&
  !result.MissingContextValues?.length &&
  result.OrganizationsDecisionDetail?.AllowedByOrganizations !== false;

async function deniedTo(caller: string, { region }: Site, needs: readonly Need[]): Promise<string[]> {
  const [, partition, , , account = '', resource = ''] = caller.split(':');
  if (resource === 'root') return [];
  const iam = new IAMClient({ ...PATIENT, region });
  const [kind, RoleName] = resource.split('/');
  // A session's ARN lacks its role's path.
  const PolicySourceArn =
    kind === 'assumed-role' ? (await iam.send(new GetRoleCommand({ RoleName }))).Role?.Arn : caller;
  const places = { HERE: `${region}:${account}`, REGION: region, ACCOUNT: account };
  async function denied({ actions, on }: Need): Promise<string[]> {
    const arn = `arn:${partition}:${on.replace(/HERE|REGION|ACCOUNT/g, (word) => places[word as keyof typeof places])}`;
    const { EvaluationResults = [] } = await iam.send(
      new SimulatePrincipalPolicyCommand({ PolicySourceArn, ActionNames: [...actions], ResourceArns: [arn] }),
    );
    return EvaluationResults.filter(isSurelyDenied).flatMap(({ EvalActionName }) => EvalActionName ?? []);
  }
  // One resource stands for all that need the same, since the simulator takes few requests a second.
  const distinct = new Map(needs.map((need) => [need.actions.join(), need]));
  return [...new Set((await pMap(distinct.values(), denied, { concurrency: 2 })).flat())];
}

/** Throws if a right is missing. Returns a warning if IAM cannot be asked, which many who may deploy cannot. */
export async function checkRights(caller: string, site: Site, needs: readonly Need[]): Promise<string[]> {
  let denied: string[];
  try {
    denied = await deniedTo(caller, site, needs);
  } catch (error) {
    return [
      `your AWS rights were not checked, which takes iam:GetRole and iam:SimulatePrincipalPolicy (${messageOf(error)})`,
    ];
  }
  if (denied.length === 0) return [];
  throw new Error(
    `${caller} lacks ${denied.join(', ')}; allow them for ${site.stack}, or use another AWS_PROFILE. ` +
      "If IAM's policy simulator is wrong, add --no-check-rights",
  );
}
