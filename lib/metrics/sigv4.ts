import { Sha256 } from '@smithy/core/checksum';
import { SignatureV4 } from '@smithy/signature-v4';
import { Fault } from '../core/analysis/fault.ts';
import type { Authentication } from '../core/api/analysis.ts';
import { credentialsOf } from './aws-identity.ts';
import type { HttpRequest } from './exchange.ts';
import type { Inquiry } from './inquiry.ts';

const WORKSPACE_HOST =
  /^(?:vpce-[a-z0-9-]+\.)?aps-workspaces(?:-fips)?\.([a-z]{2}(?:-[a-z]+)+-\d+)\.(?:(?:vpce\.)?amazonaws\.com(?:\.cn)?|api\.aws)$/;

/** Signs for Amazon Managed Service for Prometheus only, so that no other host sees a signature or a token. */
export async function signed(
  request: HttpRequest,
  { region, roleArn }: NonNullable<Authentication['sigv4']>,
  inquiry: Inquiry,
): Promise<HttpRequest> {
  const { url, method, body } = request;
  const [, hostRegion] = WORKSPACE_HOST.exec(url.hostname) ?? [];
  if (!hostRegion || url.protocol !== 'https:' || request.insecure)
    throw new Fault(
      'sigv4 signs only for https://aps-workspaces.REGION.amazonaws.com, and not with insecure',
    );
  const credentials = await credentialsOf(inquiry, roleArn)();
  inquiry.secrets.hide(credentials.sessionToken ?? '');
  const signer = new SignatureV4({
    service: 'aps',
    region: region || hostRegion,
    credentials,
    sha256: Sha256,
  });
  const { headers } = await signer.sign({
    method,
    protocol: url.protocol,
    hostname: url.hostname,
    path: url.pathname,
    query: Object.fromEntries(url.searchParams),
    headers: { ...request.headers, host: url.host },
    body,
  });
  return { ...request, headers };
}
