/** What stops a Rollout from changing controllers with no pod restarted and no traffic moved. */
import { unsettled } from '../analysis/check/check.ts';
import { CONFIG_COPIES, STANDBY_REPLICAS, TRACK_CONFIG } from '../kube/keys.ts';
import { type Revision, withHash } from '../model/revision.ts';
import { sameValue } from '../model/route.ts';
import { isSettled } from '../model/state.ts';
import { hashOf, templateOf } from '../model/template.ts';
import { versionsIn } from '../model/template-config.ts';
import type { Plan } from '../plans/plan.ts';
import type { Situation } from '../release/situation.ts';
import { namesCopies } from '../snapshot/config.ts';
import type { Facts } from '../snapshot/facts.ts';

const when = (condition: unknown, obstacle: string): string[] => (condition ? [obstacle] : []);

/** By the word of the controller that has it now. */
function unrestOf({ rollout: { metadata, status }, checkObjects }: Facts): string[] {
  if (metadata.deletionTimestamp) return ['it is being deleted'];
  if (status?.observedGeneration !== String(metadata.generation))
    return ['its controller has not answered the latest spec; wait until it is Healthy'];
  if (status.phase === 'Healthy')
    return when(unsettled(checkObjects), 'an analysis or experiment has not ended; wait until it has');
  const remedy = status.abort
    ? 'undo the aborted release or retry it'
    : status.phase === 'Paused'
      ? 'promote it, or undo the release'
      : 'wait until it is Healthy';
  return [`it is ${status.phase}${status.message ? ` (${status.message})` : ''}; ${remedy}`];
}

/** What Sluice's own next step would do to a Rollout that is said to be at rest. */
function disturbancesOf({ revisions }: Facts, { state, intent, routes, restart }: Situation): string[] {
  const stable = withHash(revisions, state.stable);
  if (!stable || !isSettled(state))
    return ['its pod template differs from that of its stable ReplicaSet, so a release would start'];
  const misled = [...routes.values()].filter(({ id, role, value }) => {
    const wanted = intent.routes[id];
    return (role === 'main' || role === 'stable') && wanted && !sameValue(wanted, value);
  });
  return [
    ...misled.map(({ id }) => `${id} does not lead to the stable revision alone, so traffic would move`),
    ...when(restart.pending, 'a restart is under way; wait until it ends'),
    ...when(
      !restart.pending && stable.size !== state.replicas,
      `its stable ReplicaSet has ${stable.size} replicas, not ${state.replicas}; wait until it is scaled`,
    ),
  ];
}

export function adoptionObstacles({ facts, situation, status }: Plan): string[] {
  const obstacles = [...facts.problems, ...unrestOf(facts)];
  if (obstacles.length > 0) return obstacles;
  return situation
    ? disturbancesOf(facts, situation)
    : [status().message || 'it has ReplicaSets to adopt first'];
}

/** The stable revision if Sluice named it. Argo can find such a one only by comparing templates. */
export function renamedIn({ facts: { spec, revisions } }: Plan): Revision | undefined {
  return spec && withHash(revisions, hashOf(spec.template));
}

/** Those that name copies of their ConfigMaps and Secrets. */
export const onCopiesIn = ({ revisions }: Facts): Revision[] =>
  revisions.filter(({ replicaSet }) => versionsIn(replicaSet.spec.template).size > 0);

/** Argo knows nothing of copies: it would see another template, and in time delete the ReplicaSet that owns them. */
function configObstacles(facts: Facts, stable: string | undefined): string[] {
  return [
    ...when(
      onCopiesIn(facts).some(({ hash, size }) => size > 0 || hash === stable),
      `its pods run on copies of their ConfigMaps and Secrets; remove the annotation ${TRACK_CONFIG}, and wait until those pods have gone`,
    ),
    ...when(
      namesCopies(facts),
      `the kubectl plugin's undo has put the names of copies in its pod template; apply the template again, and remove its annotation ${CONFIG_COPIES}`,
    ),
  ];
}

export function releaseObstacles(plan: Plan): string[] {
  const { facts, situation } = plan;
  const { blueGreen, canary } = facts.spec?.strategy ?? {};
  const renamed = renamedIn(plan);
  const leaving = [...(situation?.routes.values() ?? [])].filter(({ named }) => !named);
  const standby = withHash(facts.revisions, situation?.state.standby);
  return [
    ...adoptionObstacles(plan),
    ...configObstacles(facts, situation?.state.stable),
    ...leaving.map(({ id }) => `Sluice is still letting go of ${id}; wait until it has`),
    ...when(
      standby && situation?.intent.sizes[standby.hash],
      `Argo would stop the standby pods; remove the annotation ${STANDBY_REPLICAS} first`,
    ),
    ...when(
      canary?.dynamicStableScale && canary.scaleDownDelaySeconds !== undefined,
      'Argo refuses scaleDownDelaySeconds beside dynamicStableScale; remove one of them',
    ),
    ...when(
      renamed && hashOf(templateOf(renamed.replicaSet)) !== renamed.hash,
      "Argo would start a release, because the stable ReplicaSet's template is not the Rollout's: a webhook " +
        'changed it, or ephemeral metadata covers one of its keys; make the two the same',
    ),
    ...when(
      renamed && (blueGreen ?? canary)?.antiAffinity?.requiredDuringSchedulingIgnoredDuringExecution,
      "Argo would forbid the stable revision's new pods to share a node with each other; make antiAffinity " +
        "preferred until Argo's next release",
    ),
  ];
}
