/** Making and ending a freeze, with the caller's own rights. */
import { randomUUID } from 'node:crypto';
import { ApiError, type Cluster } from '../cluster/cluster.ts';
import { POLICY, type PolicySpec, type ReleasePolicy } from '../core/api/policy.ts';
import { hasThawed } from '../core/gates/freeze.ts';
import { digestOf, sameData } from '../core/kube/digest.ts';
import { without } from '../core/kube/fields.ts';
import { instantOf, KINDS, type KubeObject, refOf, timestampOf } from '../core/kube/kube.ts';
import { describeProblem } from '../core/kube/problem.ts';
import { Refusal } from '../core/kube/refusal.ts';
import { matches, rulesIn } from '../core/model/policy.ts';
import { isReleasing, storedIn } from '../core/model/state.ts';
import { policyProblems } from '../core/validate/policy.ts';
import { readPolicies } from '../reconcile/policies.ts';

export type Scope = NonNullable<PolicySpec['match']>;

export interface Freeze extends Scope {
  policy: string;
  reason: string;
  until?: string;
}

/** A policy by its name, or else the one that is kept for a scope. */
export interface Choice {
  name?: string;
  scope: Scope;
  /** With neither a name nor a scope, a thaw is for the whole cluster's freeze, and not for the only one there is. */
  exact?: boolean;
}

/** Nothing changes until `write`, which is refused if the policy has changed since it was read. */
export interface Freezing {
  freeze: Freeze;
  replaced?: Freeze;
  policy: ReleasePolicy;
  write(): Promise<ReleasePolicy>;
}

/** As a `Freezing`. With no freeze to end, it has only `remaining`. */
export interface Thawing {
  ended?: Freeze;
  /** The freezes in force that may hold the same Rollouts. */
  remaining: Freeze[];
  write?(): Promise<ReleasePolicy>;
}

/** On a policy that was made only to hold a freeze, and so goes with it. */
const FOR_FREEZE = 'sluice.dev/for-freeze';

const isEverything = ({ namespaces, labels }: Scope): boolean => !namespaces && !labels;

/** The same for the same scope, so that the flags that made a freeze end it. */
function nameOf({ name, scope }: Choice): string {
  const { namespaces = [], labels } = scope;
  // No namespace has a dot, so a digest cannot be taken for one.
  const suffix = labels || namespaces.length > 1 ? `.${digestOf(scope)}` : '';
  return name ?? ['freeze', ...namespaces.slice(0, 1)].join('-') + suffix;
}

/** Refuses a policy that matches more, or less, than was asked for. */
function matchOf(policy: ReleasePolicy, { name, scope }: Choice): Scope {
  const { match } = rulesIn(policy);
  if ((name && isEverything(scope)) || sameData(match, scope)) return match;
  const remedy = 'name it with no namespace or label, or name another';
  throw new Refusal(409, `policy ${policy.metadata.name} matches other Rollouts than those; ${remedy}`);
}

function freezeIn(policy: ReleasePolicy | undefined): Freeze | undefined {
  const freeze = (policy?.spec as PolicySpec | undefined)?.freeze;
  return policy && freeze && { policy: policy.metadata.name, ...rulesIn(policy).match, ...freeze };
}

export const freezesIn = (policies: readonly ReleasePolicy[], now: number): Freeze[] =>
  policies
    .flatMap((policy) => freezeIn(policy) ?? [])
    .filter(({ until }) => !hasThawed(instantOf(until), now));

/** Whether one Rollout could be in both. */
export function overlap(one: Scope, other: Scope): boolean {
  return (
    (one.namespaces?.some((name) => other.namespaces?.includes(name) ?? true) ?? true) &&
    Object.entries(one.labels ?? {}).every(([key, value]) => (other.labels?.[key] ?? value) === value)
  );
}

async function policiesOn(cluster: Cluster): Promise<ReleasePolicy[]> {
  const { items, version } = await readPolicies(cluster);
  if (version !== undefined) return items;
  throw new Refusal(409, `${cluster.name} has no ReleasePolicy CRD; run \`sluice install\` first`);
}

function asOperator<T>(writing: Promise<T>): Promise<T> {
  return writing.catch((error) => {
    if (!(error instanceof ApiError)) throw error;
    if (error.conflict) throw new Refusal(409, 'the policy has just changed, and was left so; try again');
    if (error.status !== 403) throw error;
    throw new Refusal(
      403,
      `you may not write release policies on this cluster; have an administrator bind you to the ClusterRole sluice-policy-editor\n${error.message}`,
    );
  });
}

/** A policy that exists keeps its other rules, and what it matches. */
export async function freezingOf(
  cluster: Cluster,
  choice: Choice,
  termsAt: (now: number) => NonNullable<PolicySpec['freeze']>,
): Promise<Freezing> {
  const { scope } = choice;
  const name = nameOf(choice);
  const live = (await policiesOn(cluster)).find(({ metadata }) => metadata.name === name);
  const now = cluster.serverTime();
  const match = live ? matchOf(live, choice) : scope;
  const terms = termsAt(now);
  const base = live ?? { ...POLICY, metadata: { name, labels: { [FOR_FREEZE]: 'true' } }, spec: { match } };
  const wanted = { ...base, spec: { ...base.spec, freeze: terms } };
  const [problem] = policyProblems(wanted);
  if (problem) throw new Refusal(422, describeProblem(problem));
  const write = (): Promise<ReleasePolicy> =>
    asOperator(live ? cluster.update(wanted) : cluster.create(wanted));
  const [replaced] = freezesIn(live ? [live] : [], now);
  return { freeze: { policy: name, ...match, ...terms }, replaced, policy: wanted, write };
}

export async function thawingOf(cluster: Cluster, choice: Choice): Promise<Thawing> {
  const policies = await policiesOn(cluster);
  const freezes = freezesIn(policies, cluster.serverTime());
  const named = (name?: string): ReleasePolicy | undefined =>
    policies.find(({ metadata }) => metadata.name === name);
  if (choice.name && !named(choice.name))
    throw new Refusal(404, `there is no policy ${choice.name}; see \`kubectl get releasepolicies\``);
  const isOurs = (policy?: ReleasePolicy): boolean => policy?.metadata.labels?.[FOR_FREEZE] !== undefined;
  const ours = freezes.filter(
    ({ policy, namespaces, labels }) =>
      isOurs(named(policy)) && (isEverything(choice.scope) || sameData({ namespaces, labels }, choice.scope)),
  );
  const sole = !choice.name && !choice.exact && ours.length === 1 ? named(ours[0]?.policy) : undefined;
  const policy = sole ?? named(nameOf(choice));
  const ended = freezeIn(policy);
  const scope = policy
    ? matchOf(policy, { ...choice, name: sole?.metadata.name ?? choice.name })
    : choice.scope;
  const remaining = freezes.filter((other) => other.policy !== ended?.policy && overlap(scope, other));
  if (!policy || !ended) return { remaining };
  const write = async (): Promise<ReleasePolicy> => {
    const spec = without({ ...policy.spec }, ['freeze']);
    const spent = isOurs(policy) && Object.keys(spec).every((key) => key === 'match');
    const { uid, resourceVersion } = policy.metadata;
    await asOperator<unknown>(
      spent ? cluster.delete(refOf(policy), { uid, resourceVersion }) : cluster.update({ ...policy, spec }),
    );
    return policy;
  };
  return { ended, remaining, write };
}

/** The Rollouts that a policy matches, as `NAMESPACE/NAME`, and which of them have a release under way. */
export type Held = Record<'rollouts' | 'releasing', string[]>;

export async function heldBy(cluster: Cluster, policy: ReleasePolicy): Promise<Held> {
  const held: Held = { rollouts: [], releasing: [] };
  for (const namespace of rulesIn(policy).match.namespaces ?? [undefined]) {
    for await (const { items } of cluster.pages<KubeObject>({ ...KINDS.rollout, namespace })) {
      for (const rollout of items.filter((each) => matches(policy, each))) {
        const title = `${rollout.metadata.namespace}/${rollout.metadata.name}`;
        const { state } = storedIn(rollout);
        held.rollouts.push(title);
        if (state && isReleasing(state)) held.releasing.push(title);
      }
    }
  }
  return held;
}

/** Kubernetes keeps the Events of a cluster-scoped object in `default`. */
export async function record(
  cluster: Cluster,
  policy: KubeObject,
  reason: string,
  message: string,
): Promise<void> {
  const event = {
    ...KINDS.event,
    metadata: { namespace: 'default', name: `freeze.${randomUUID()}` },
    involvedObject: { ...refOf(policy), uid: policy.metadata.uid },
    lastTimestamp: timestampOf(cluster.serverTime()),
    type: 'Normal',
    reason,
    message,
  };
  await cluster.create(event);
}
