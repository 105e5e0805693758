/** What a deployment does to a cluster, as the person who deploys. */
import {
  CreateAccessEntryCommand,
  DeleteAccessEntryCommand,
  EKSClient,
  ResourceInUseException,
  ResourceNotFoundException,
} from '@aws-sdk/client-eks';
import { CLIENT_LIMITS, callAws } from '../cluster/aws-call.ts';
import { systemClock } from '../cluster/clock.ts';
import type { EksAddress } from '../cluster/eks/address.ts';
import { eksCluster } from '../cluster/eks/eks.ts';
import { describeCluster } from '../cluster/eks/session.ts';
import { messageOf } from '../cluster/failures.ts';
import { isGranted, type Right } from '../cluster/rights.ts';
import { install } from '../operations/install.ts';
import { RBAC_GROUP } from '../operations/rbac.ts';
import { rulesFor } from '../operations/rules.ts';
import { isLocal, type Options } from './stack/options.ts';

const RBAC = 'rbac.authorization.k8s.io';
const TO_INSTALL: Right[] = [
  { verb: 'create', group: 'apiextensions.k8s.io', resource: 'customresourcedefinitions' },
  { verb: 'escalate', group: RBAC, resource: 'clusterroles' },
  { verb: 'patch', group: RBAC, resource: 'clusterrolebindings' },
  { verb: 'patch', group: 'admissionregistration.k8s.io', resource: 'validatingadmissionpolicies' },
];

/** Those of this account, each with its region. The role for another is the functions' to assume, and cannot install. */
export function ownOf(clusters: readonly EksAddress[], region: string): EksAddress[] {
  return clusters.flatMap((address) =>
    address.roleArn ? [] : [{ ...address, region: address.region ?? region }],
  );
}

/** Those of this account in other regions, whose access entries the stack can neither make nor delete. */
export const elsewhereOf = (clusters: readonly EksAddress[], region: string): EksAddress[] =>
  ownOf(clusters, region).filter((address) => !isLocal(address, region));

/** Tries every cluster, so that one error names all that are at fault. */
export async function forEach(
  clusters: readonly EksAddress[],
  work: (address: EksAddress) => Promise<void>,
  ...outcome: string[]
): Promise<void> {
  const results = await Promise.allSettled(clusters.map(work));
  const faults = results.flatMap((result) =>
    result.status === 'rejected' ? [messageOf(result.reason)] : [],
  );
  if (faults.length > 0) throw new Error([...faults, ...outcome].join('\n'));
}

const eksOf = ({ region }: EksAddress): EKSClient => new EKSClient({ ...CLIENT_LIMITS, region });

/** Throws for what would fail the stack minutes later, or leave it deployed and unable to work. */
export async function checkCluster(address: EksAddress, { accessEntries, network }: Options): Promise<void> {
  const { alias, name, region } = address;
  const { accessConfig, resourcesVpcConfig: reach } = await describeCluster(eksOf(address), address);
  if (accessEntries && accessConfig?.authenticationMode === 'CONFIG_MAP') {
    const enable = `aws eks update-cluster-config --region ${region} --name ${name} --access-config authenticationMode=API_AND_CONFIG_MAP`;
    throw new Error(
      `cluster ${alias} takes no access entries; run \`${enable}\`, which cannot be undone, or set SLUICE_ACCESS_ENTRIES=false and use aws-auth`,
    );
  }
  // Outside a VPC, a function has no fixed address to put on a list.
  const open =
    reach?.endpointPublicAccess !== false && (reach?.publicAccessCidrs?.includes('0.0.0.0/0') ?? true);
  if (!open && !network) {
    const settings = `SLUICE_VPC=${reach?.vpcId} SLUICE_CLUSTER_SECURITY_GROUPS=${reach?.clusterSecurityGroupId}`;
    throw new Error(
      `cluster ${alias} has a private or restricted endpoint, which the functions reach only from a VPC; set ${settings} and SLUICE_SUBNETS`,
    );
  }
}

export async function checkInstaller(address: EksAddress): Promise<void> {
  const cluster = eksCluster(address, systemClock);
  for (const right of TO_INSTALL) {
    if ((await isGranted(cluster, right)) === false)
      throw new Error(`in cluster ${address.alias}, you may not ${right.verb} ${right.resource}`);
  }
}

export async function installInto(address: EksAddress): Promise<void> {
  const cluster = eksCluster(address, systemClock);
  await install(cluster, systemClock, await rulesFor(cluster));
}

/** For a cluster in another region, where the stack cannot make the entry. */
export async function admit(address: EksAddress, principalArn: string): Promise<void> {
  const call = {
    action: `give Sluice an access entry in ${address.alias}`,
    permission: 'eks:CreateAccessEntry',
  };
  const entry = { clusterName: address.name, principalArn, kubernetesGroups: [RBAC_GROUP] };
  await callAws(call, () =>
    eksOf(address)
      .send(new CreateAccessEntryCommand(entry))
      .catch((error) => {
        if (!(error instanceof ResourceInUseException)) throw error;
      }),
  );
}

/** An entry outlives its role, and would shut out a later stack's role of the same name. */
export async function dismiss(address: EksAddress, principalArn: string): Promise<void> {
  const call = {
    action: `delete Sluice's access entry in ${address.alias}`,
    permission: 'eks:DeleteAccessEntry',
  };
  const request = new DeleteAccessEntryCommand({ clusterName: address.name, principalArn });
  await callAws(call, () =>
    eksOf(address)
      .send(request)
      .catch((error) => {
        if (!(error instanceof ResourceNotFoundException)) throw error;
      }),
  );
}
