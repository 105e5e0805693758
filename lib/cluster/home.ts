/** Where in AWS a cluster is, as far as that is known. What is not known is that of the caller's own credentials. */
export interface Home {
  region?: string;
  account?: string;
  /** Assumed to reach that account. */
  roleArn?: string;
  /** That of the AWS CLI, if a kubeconfig signs in with one. */
  profile?: string;
}

export function homeInArn(arn = ''): Home {
  const [, region, account] = /^arn:[a-z-]+:eks:([a-z0-9-]+):(\d{12}):cluster\//.exec(arn) ?? [];
  return { region, account };
}
