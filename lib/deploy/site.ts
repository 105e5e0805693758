import { CloudFormationClient } from '@aws-sdk/client-cloudformation';
import type { Clock } from '../cluster/clock.ts';
import { stackNameOf } from './stack/whole.ts';

/** Which stack is meant, and how the work on it is told. */
export interface Site {
  stage: string;
  stack: string;
  region: string;
  clock: Clock;
  say(line: string): void;
  warn(text: string): void;
}

/** More patient than the functions' clients: a zip takes time to send, and CloudFormation throttles early. */
export const PATIENT = {
  maxAttempts: 6,
  requestHandler: { connectionTimeout: 10_000, requestTimeout: 300_000, throwOnRequestTimeout: true },
};

const LONGEST_ROLE_NAME = 64;

export const roleNameOf = ({ stack, region }: Site): string => `${stack}-${region}-lambdaRole`;

/** With no region given, it is that of the environment or the AWS profile. */
export async function siteOf(
  given: Pick<Site, 'stage' | 'clock' | 'say' | 'warn'> & { region?: string },
): Promise<Site> {
  const region = await new CloudFormationClient({ region: given.region }).config.region().catch((cause) => {
    throw new Error('no AWS region is set; set AWS_REGION, or add --region NAME', { cause });
  });
  const site = { ...given, region, stack: stackNameOf(given.stage) };
  const excess = roleNameOf(site).length - LONGEST_ROLE_NAME;
  if (excess <= 0) return site;
  throw new Error(
    `--stage is too long for the name of the functions' role; in ${region} it can have ${given.stage.length - excess} characters`,
  );
}
