export interface EksAddress {
  /** What routes and messages call it. */
  alias: string;
  name: string;
  /** The functions' own, if absent. */
  region?: string;
  /** Absent for a cluster given by its bare name. */
  arn?: string;
  /** Assumed to reach a cluster in another account. */
  roleArn?: string;
}

const NAME = '[0-9A-Za-z][\\w-]{0,99}';
const ENTRY = new RegExp(`^(?:(${NAME})=)?(arn:[a-z-]+:eks:([a-z0-9-]+):(\\d{12}):cluster/)?(${NAME})$`);
const ROLE = /^arn:[a-z-]+:iam::(\d{12}):role\/[\w+=.@/-]+$/;

function rolesByAccount(roles: readonly string[]): Map<string, string> {
  const byAccount = new Map<string, string>();
  for (const role of roles) {
    const [, account] = ROLE.exec(role) ?? [];
    if (!account) throw new Error(`SLUICE_CLUSTER_ROLES: "${role}" is not the ARN of an IAM role`);
    if (byAccount.has(account))
      throw new Error(`SLUICE_CLUSTER_ROLES: account ${account} has two roles; keep one`);
    byAccount.set(account, role);
  }
  return byAccount;
}

/** Reads the entries of SLUICE_CLUSTERS. A role serves the clusters whose ARNs are in its account. */
export function eksAddressesOf(clusters: readonly string[], roles: readonly string[]): EksAddress[] {
  const byAccount = rolesByAccount(roles);
  const addresses: EksAddress[] = [];
  for (const entry of clusters) {
    const [, label, prefix, region, account = '', name] = ENTRY.exec(entry) ?? [];
    if (!name)
      throw new Error(`SLUICE_CLUSTERS: "${entry}" is not an EKS cluster's name, its ARN or alias=ARN`);
    const alias = label ?? name;
    if (addresses.some((other) => other.alias === alias)) {
      throw new Error(`SLUICE_CLUSTERS: two clusters are called "${alias}"; write one as alias=ARN`);
    }
    addresses.push({ alias, name, region, arn: prefix && prefix + name, roleArn: byAccount.get(account) });
  }
  const unused = roles.find((role) => !addresses.some(({ roleArn }) => roleArn === role));
  if (unused) {
    throw new Error(
      `SLUICE_CLUSTER_ROLES: no cluster is in the account of ${unused}; give that cluster by its ARN`,
    );
  }
  return addresses;
}
