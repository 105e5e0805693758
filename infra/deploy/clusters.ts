/** What a deployment does to a cluster, as the person who deploys. */
import { CreateAccessEntryCommand, EKSClient, ResourceInUseException } from '@aws-sdk/client-eks';
import { CLIENT_LIMITS, callAws } from '../../lib/cluster/aws-call.ts';
import { systemClock } from '../../lib/cluster/clock.ts';
import type { EksAddress } from '../../lib/cluster/eks/address.ts';
import { eksCluster } from '../../lib/cluster/eks/eks.ts';
import { describeCluster } from '../../lib/cluster/eks/session.ts';
import type { Options } from '../../lib/deploy/stack/options.ts';
import { install } from '../../lib/operations/install.ts';
import { RBAC_GROUP } from '../../lib/operations/rbac.ts';
import { rulesFor } from '../../lib/operations/rules.ts';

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
