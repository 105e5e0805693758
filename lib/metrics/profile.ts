/**
 * A provider's own Secret, which an operator may share with every namespace. It holds the address as well as the keys,
 * so no template can send them elsewhere. An argument's `secretKeyRef` could, and never reads a shared Secret.
 */
import { Fault } from '../core/analysis/fault.ts';
import { profileOf } from '../core/analysis/provider-needs.ts';
import type { MetricProvider } from '../core/api/analysis.ts';
import type { Inquiry } from './inquiry.ts';

export const isShareable = (provider: MetricProvider): boolean => !provider.datadog?.secretRef?.namespaced;

/**
 * The inquiry in the namespace that has the provider's Secret. A team's own comes first. A short address in a shared
 * one, such as `influxdb`, then names the operator's Service, and not one that the team has made.
 */
export async function atProfile(provider: MetricProvider, inquiry: Inquiry): Promise<Inquiry> {
  const { access, secrets } = inquiry;
  const name = profileOf(provider)?.name;
  const shared = isShareable(provider) && access.sharedSecrets?.find((secret) => secret.name === name);
  if (!shared) return inquiry;
  const own = await secrets.dataOf(shared.name).catch((error) => {
    if (!(error instanceof Fault)) throw error;
  });
  return own ? inquiry : { ...inquiry, namespace: shared.namespace, secrets: secrets.in(shared.namespace) };
}
