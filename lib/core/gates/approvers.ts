/** Whose word counts for a release. */
import { createHash } from 'node:crypto';
import { RE2JS } from 're2js';
import { canonical } from '../kube/digest.ts';
import type { PodTemplate } from '../kube/kube.ts';
import type { Approach } from './answer.ts';

/** A revision's hash has 32 bits, so a second template with the same one can be found in minutes. */
export const templateDigestOf = (template: PodTemplate): string =>
  createHash('sha256').update(canonical(template)).digest('hex');

export const isListed = (approvers: readonly string[], name: string): boolean =>
  approvers.some((pattern) => RE2JS.matches(pattern.split('*').map(RE2JS.quote).join('.*'), name));

/** The listed approvers, other than the release's author, who have approved this template or overridden for this revision. */
export function signersOf(
  { facts: { rollout, resolved, approvals }, state }: Approach,
  approvers: readonly string[],
  grant: 'approval' | 'override',
): string[] {
  if (!resolved.spec || !approvals?.value?.length) return [];
  const digest = templateDigestOf(resolved.spec.template);
  const names = approvals.value
    .map(({ spec }) => spec)
    .filter((given) => given.rollout.uid === rollout.metadata.uid && given.template === digest)
    .filter(({ override, revision }) =>
      grant === 'override' ? override && revision === state.revision : !override,
    )
    .map(({ approver }) => approver);
  return [...new Set(names)].filter((name) => name !== state.author && isListed(approvers, name));
}

export function overrideRemedyOf({ facts }: Approach, approvers: readonly string[]): string | undefined {
  const { name, namespace } = facts.rollout.metadata;
  return approvers.length > 0
    ? `an approver can let this revision pass with \`sluice approve ${name} -n ${namespace} --override --reason TEXT\``
    : undefined;
}
