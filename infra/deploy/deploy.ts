import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { CLIENT_LIMITS, callAws } from '../../lib/cluster/aws-call.ts';
import type { EksAddress } from '../../lib/cluster/eks/address.ts';
import { messageOf } from '../../lib/cluster/failures.ts';
import { isLocal, optionsOf } from '../../lib/deploy/stack/options.ts';
import type { Env } from '../../lib/lambda/env.ts';
import { RBAC_GROUP } from '../../lib/operations/rbac.ts';
import { admit, checkCluster, installInto } from './clusters.ts';

export interface Deployment {
  env: Env;
  stage: string;
  /** That of the AWS profile, if absent. */
  region?: string;
  /** Whether to put the CRDs and RBAC into the clusters. */
  install: boolean;
  osls(args: readonly string[]): Promise<void>;
  say(line: string): void;
}

/** Tries every cluster, so that one error names all that are at fault. */
async function forEach(
  clusters: readonly EksAddress[],
  work: (address: EksAddress) => Promise<void>,
  outcome: string,
): Promise<void> {
  const results = await Promise.allSettled(clusters.map(work));
  const faults = results.flatMap((result) =>
    result.status === 'rejected' ? [messageOf(result.reason)] : [],
  );
  if (faults.length > 0) throw new Error([...faults, outcome].join('\n'));
}

async function outputsOf(stacks: CloudFormationClient, StackName: string): Promise<Env> {
  const call = { action: `read the outputs of ${StackName}`, permission: 'cloudformation:DescribeStacks' };
  const { Stacks } = await callAws(call, () => stacks.send(new DescribeStacksCommand({ StackName })));
  return Object.fromEntries((Stacks?.[0]?.Outputs ?? []).map((one) => [one.OutputKey, one.OutputValue]));
}

function stepsForAnotherAccount({ alias, name, region, roleArn }: EksAddress, ownRole?: string): string[] {
  const entry = `--principal-arn ${roleArn} --kubernetes-groups ${RBAC_GROUP}`;
  return [
    `${alias} is in another account. Unless it has been done, do this there:`,
    `  let ${ownRole} assume ${roleArn}, and allow that role eks:DescribeCluster`,
    `  aws eks create-access-entry --region ${region} --cluster-name ${name} ${entry}`,
    '  sluice install',
  ];
}

/** Checks the clusters, installs into them, deploys the stack and lets its role in. It is safe to run again. */
export async function deploy({ env, stage, install, osls, say, ...given }: Deployment): Promise<void> {
  const options = optionsOf(env);
  const stacks = new CloudFormationClient({ ...CLIENT_LIMITS, region: given.region });
  const region = await stacks.config.region().catch((cause) => {
    throw new Error('no AWS region is set; set AWS_REGION, or add -- --region NAME', { cause });
  });
  // The role for another account is the functions' to assume, and has no right to install.
  const own = options.eks.flatMap((address) =>
    address.roleArn ? [] : [{ ...address, region: address.region ?? region }],
  );

  await forEach(own, (address) => checkCluster(address, options), 'Nothing was changed.');
  // Before the stack, so that new code never runs under an older ClusterRole.
  await forEach(
    install ? own : [],
    (address) => installInto(address).then(() => say(`Installed the CRDs and RBAC in ${address.alias}.`)),
    'The stack was not deployed. Your own AWS identity must reach each cluster and be its administrator; ' +
      'or run `sluice install` as someone who is, and deploy with -- --no-install.',
  );
  await osls(['deploy', '--stage', stage, '--region', region]);

  const { HttpApiUrl, RoleArn = '', AlarmTopicArn } = await outputsOf(stacks, `sluice-${stage}`);
  await forEach(
    own.filter((address) => options.accessEntries && !isLocal(address, region)),
    (address) => admit(address, RoleArn),
    'The stack is deployed, but cannot sign in to the clusters above. Deploy again to finish.',
  );
  for (const address of options.eks.filter(({ roleArn }) => roleArn))
    say(stepsForAnotherAccount(address, RoleArn).join('\n'));
  if (!options.accessEntries) say(`In each cluster, put ${RoleArn} in the Kubernetes group "${RBAC_GROUP}".`);
  say(`To be told of alarms, subscribe to ${AlarmTopicArn}.`);
  say(
    `After the first sweep, check it: sluice doctor --api ${HttpApiUrl} --cluster ${options.eks[0]?.alias}`,
  );
}
