/** Whose word counts for a release. */
import { createHash } from 'node:crypto';
import { RE2JS } from 're2js';
import type { ReleaseApproval } from '../api/policy.ts';
import { canonical } from '../kube/digest.ts';
import type { PodTemplate } from '../kube/kube.ts';
import type { Guard } from '../model/guard.ts';
import type { Approach } from './answer.ts';

export type Grant = 'approval' | 'override' | 'skip';
export type Release = Pick<Approach, 'facts' | 'state'>;
export type Signable = Extract<Guard, { approvers: unknown }>;

/** A revision's hash has 47 bits, so two templates with the same one can be found in minutes. */
export const templateDigestOf = (template: PodTemplate): string =>
  createHash('sha256').update(canonical(template)).digest('hex');

export const isListed = (approvers: readonly string[], name: string): boolean =>
  approvers.some((pattern) => RE2JS.matches(pattern.split('*').map(RE2JS.quote).join('.*'), name));

/** A session name that a tool made up: it ends in the time, or is that of `aws eks get-token`. */
const NAMELESS = /^(arn:[^:]*:sts::\d*:assumed-role\/[^/]+)\/(.*\d{10}|EKSGetTokenAuth)$/;

/**
 * One person has many names: `user/ann`, `assumed-role/Developer/ann` and `assumed-role/ReleaseManager/ann`. And the
 * session `ann@example.com` is `ann-example.com` to EKS. All the nameless sessions of a role are one person. To take
 * two people for one only holds a release.
 */
export function personOf(name: string): string {
  const [, role] = NAMELESS.exec(name) ?? [];
  if (role) return role;
  const own = /^arn:[^:]*:(iam|sts)::/.test(name) ? name.slice(name.lastIndexOf('/') + 1) : name;
  return own.toLowerCase().replaceAll('@', '-');
}

export const isAuthor = ({ state: { author } }: Release, name: string): boolean =>
  author !== undefined && personOf(author) === personOf(name);

export const grantOf = ({ spec }: ReleaseApproval): Grant =>
  spec.override ? (spec.skipWaves ? 'skip' : 'override') : 'approval';

const GRANTS: Record<Signable['kind'], Grant> = {
  approval: 'approval',
  freeze: 'override',
  window: 'override',
  wave: 'skip',
};

/** The guards that such a grant counts towards. */
export const guardsFor = (guards: readonly Guard[], grant: Grant): Signable[] =>
  guards.flatMap((guard) => ('approvers' in guard && GRANTS[guard.kind] === grant ? guard : []));

export const needsSecondPerson = ({ facts }: Release, grant: Grant): boolean =>
  !guardsFor(facts.guards, grant).some((guard) => guard.kind === 'wave' && guard.open);

/** The approvals of this template and the overrides for this revision, other than by the release's author. */
export function approvalsOf(release: Release): ReleaseApproval[] {
  const { rollout, resolved, approvals } = release.facts;
  if (!resolved.spec || !approvals?.value?.length) return [];
  const digest = templateDigestOf(resolved.spec.template);
  return approvals.value.filter((approval) => {
    const { spec } = approval;
    return (
      spec.rollout.uid === rollout.metadata.uid &&
      spec.template === digest &&
      (!spec.override || spec.revision === release.state.revision) &&
      !(isAuthor(release, spec.approver) && needsSecondPerson(release, grantOf(approval)))
    );
  });
}

/** Those of the listed approvers whose word counts, by one name each. */
export function signersOf(release: Release, approvers: readonly string[], grant: Grant): string[] {
  const names = approvalsOf(release)
    .filter((approval) => grantOf(approval) === grant && isListed(approvers, approval.spec.approver))
    .map(({ spec }) => spec.approver);
  return [...new Map(names.map((name) => [personOf(name), name])).values()];
}

/** It names the revision, for it may be read in a chat a day later. */
export function approveCommandOf({ facts, state }: Release): string {
  const { name, namespace } = facts.rollout.metadata;
  return `sluice approve ${name} -n ${namespace} --revision ${state.revision}`;
}

export const overrideRemedyOf = (release: Release, approvers: readonly string[]): string | undefined =>
  approvers.length > 0
    ? `an approver can let this revision pass with \`${approveCommandOf(release)} --override --reason TEXT\``
    : undefined;
