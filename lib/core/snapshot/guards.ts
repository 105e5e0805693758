import type { ReleasePolicy } from '../api/policy.ts';
import { ALARMS, BEFORE_RELEASE } from '../kube/keys.ts';
import { instantOf, type KubeObject } from '../kube/kube.ts';
import { alarmsIn, type Guard } from '../model/guard.ts';
import { matches, rulesIn } from '../model/policy.ts';
import { wavesOf } from '../model/upstream.ts';
import type { Snapshot } from './snapshot.ts';

/** `anyApprovers` are those of every policy that matches. They stand in where a freeze lists none of its own. */
function guardsIn(object: ReleasePolicy, anyApprovers: readonly string[]): Guard[] {
  const policy = object.metadata.name;
  const { spec, problem = '' } = rulesIn(object);
  if (!spec) return [{ kind: 'policy', policy, problem }];
  const { freeze, windows, approvals } = spec;
  const { count = 1, approvers = anyApprovers } = approvals ?? { count: 0 };
  const guards: (Guard | false | undefined)[] = [
    count > 0 && { kind: 'approval', policy, count, approvers },
    freeze && { kind: 'freeze', policy, reason: freeze.reason, until: instantOf(freeze.until), approvers },
    windows && { kind: 'window', policy, windows, approvers },
  ];
  return guards.flatMap((guard) => guard || []);
}

/** Those of every policy that matches, and the Rollout's own. The hook is last, for it waits for all the others. */
export function guardsOf({
  rollout,
  policies,
}: Pick<Snapshot, 'policies'> & { rollout: KubeObject }): Guard[] {
  const matching = (policies?.value ?? []).filter((policy) => matches(policy, rollout));
  const specs = matching.flatMap((policy) => rulesIn(policy).spec ?? []);
  const approvers = [...new Set(specs.flatMap(({ approvals }) => approvals?.approvers ?? []))];
  const alarms = new Set([
    ...specs.flatMap((spec) => spec.alarms ?? []),
    ...alarmsIn(rollout.metadata.annotations?.[ALARMS]),
  ]);
  const template = rollout.metadata.annotations?.[BEFORE_RELEASE];
  const open = approvers.length === 0 && !policies?.failure;
  return [
    ...wavesOf(rollout).map(
      (wave): Guard => ({ kind: 'wave', ...wave, approvers: open ? ['*'] : approvers, open }),
    ),
    ...(policies?.failure ? [{ kind: 'policy', problem: policies.failure } as const] : []),
    ...matching.flatMap((policy) => guardsIn(policy, approvers)),
    ...[...alarms].map((alarm): Guard => ({ kind: 'alarm', alarm })),
    ...(template ? [{ kind: 'before-release', template } as const] : []),
  ];
}
