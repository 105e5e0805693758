/** How a deploy or a removal ends: the checks, and what is left for a person to do. */
import type { EksAddress } from '../../cluster/eks/address.ts';
import type { Removal } from '../../deploy/remove.ts';
import type { Site } from '../../deploy/site.ts';
import type { Options } from '../../deploy/stack/options.ts';
import type { Env } from '../../lambda/env.ts';
import { type Diagnosis, NO_SWEEP } from '../../operations/doctor/diagnosis.ts';
import { RBAC_GROUP } from '../../operations/rbac.ts';
import { VERSION } from '../../operations/version.ts';
import { checkLines, checksAt } from '../commands/doctor.ts';
import { warningOf } from '../failure.ts';
import type { Shell } from '../shell.ts';
import { type Line, toned } from '../terminal/text.ts';

/** A new role, route or access entry takes some seconds to be honoured. */
const RETRY_DELAYS_MS = [3000, 7000, 15_000];

const FIRST_SWEEP: Diagnosis = {
  name: 'sweep',
  state: 'unknown',
  message: `${NO_SWEEP}; a new stack shows its first within three minutes`,
};

const hasFailed = ({ state }: Diagnosis): boolean => state === 'failed';

async function checksOn(
  shell: Shell,
  api: string,
  { alias: cluster, roleArn }: EksAddress,
): Promise<Diagnosis[]> {
  let checks = await checksAt(shell, { api, cluster });
  // Another account's cluster waits for a person, not for AWS.
  for (const delayMs of roleArn ? [] : RETRY_DELAYS_MS) {
    if (!checks.some((check) => check.name === 'access' && hasFailed(check))) break;
    await shell.clock.sleep(delayMs);
    checks = await checksAt(shell, { api, cluster });
  }
  return checks.map((check) => (check.message === NO_SWEEP ? FIRST_SWEEP : check));
}

/** A check that fails is no failure of the deploy: Argo's controller may be meant to run for now. */
export async function checkDeployed(
  shell: Shell,
  api: string,
  clusters: readonly EksAddress[],
): Promise<void> {
  const { terminal } = shell;
  terminal.print(['Asking the functions to check each cluster.']);
  const results = await Promise.all(
    clusters.map(async (address) => ({ alias: address.alias, checks: await checksOn(shell, api, address) })),
  );
  for (const { alias, checks } of results) {
    terminal.print(['', toned('bold', alias), ...checkLines(checks)]);
    if (checks.some(hasFailed))
      terminal.note([warningOf(`the stack is deployed, but a check of ${alias} failed`)]);
  }
}

function stepsForAnotherAccount({ alias, name, region, roleArn }: EksAddress, ownRole?: string): string[] {
  const entry = `--principal-arn ${roleArn} --kubernetes-groups ${RBAC_GROUP}`;
  return [
    `${alias} is in another account. Unless it has been done, do this there:`,
    `  let ${ownRole} assume ${roleArn}, and allow that role eks:DescribeCluster`,
    `  \`aws eks create-access-entry --region ${region} --cluster-name ${name} ${entry}\``,
    '  `sluice install`',
  ];
}

export function nextSteps({ stack }: Site, { eks, accessEntries }: Options, outputs: Env): Line[] {
  const { HttpApiUrl, RoleArn, AlarmTopicArn } = outputs;
  return [
    '',
    toned('green', `${stack} has Sluice ${VERSION}.`),
    `API: ${HttpApiUrl}`,
    ...eks.flatMap((address) => (address.roleArn ? stepsForAnotherAccount(address, RoleArn) : [])),
    ...(accessEntries ? [] : [`In each cluster, put ${RoleArn} in the Kubernetes group "${RBAC_GROUP}".`]),
    `To be told of alarms, subscribe to ${AlarmTopicArn}.`,
    `Next: \`sluice list -A --api ${HttpApiUrl} --cluster ${eks[0]?.alias}\``,
  ];
}

export function removedLines({ stack }: Site, { live, clusters }: Removal): Line[] {
  const { ManifestBucketName } = live.outputs;
  return [
    '',
    toned('green', `${stack} is removed.`),
    ...(ManifestBucketName ? [`The bucket ${ManifestBucketName} is kept.`] : []),
    ...clusters.flatMap(({ alias, roleArn }) =>
      roleArn ? [`In the account of ${alias}, delete the role ${roleArn} and its access entry.`] : [],
    ),
    'The clusters keep their Rollouts, pods, CRDs and roles. Never delete the CRDs: the pods would go with them.',
  ];
}
