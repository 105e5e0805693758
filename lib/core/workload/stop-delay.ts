/**
 * A pod that goes while its revision serves must outlast the proxies by itself (law 2), so its containers sleep before
 * they are told to stop. The kubelet does the sleeping: that needs no shell, and is the same on Windows. Native
 * sidecars get no hook, because they are stopped only after the containers that have one.
 */
import { STOP_DELAY_SECONDS } from '../kube/keys.ts';
import type { KubeObject, ReplicaSet } from '../kube/kube.ts';
import { patchOf, setting } from '../kube/patch.ts';
import type { Write } from '../kube/write.ts';
import { numberIn, type Revision } from '../model/revision.ts';
import type { State } from '../model/state.ts';
import { addedDelayOn, containersIn, delayed, stopDelayOn, withheld } from '../model/template-hooks.ts';
import type { Facts } from '../snapshot/facts.ts';

const ABOUT_THE_HOOK = /pre.?stop|lifecycle|grace.?period/i;
const TURN_OFF = `set the annotation ${STOP_DELAY_SECONDS} to "0"`;

/** A Service that the Rollout does not name may select its pods too. A port or a readiness probe is the sign of that. */
function serves({ routeRefs }: Facts, { spec }: ReplicaSet): boolean {
  return (
    routeRefs.length > 0 ||
    containersIn(spec.template.spec).some(
      ({ ports, readinessProbe }) => readinessProbe || (Array.isArray(ports) && ports.length > 0),
    )
  );
}

const askedBy = (owner: KubeObject): number | undefined => numberIn(owner, STOP_DELAY_SECONDS);

export const stopSecondsOf = (facts: Facts, replicaSet: ReplicaSet): number =>
  askedBy(facts.rollout) ?? (serves(facts, replicaSet) ? facts.settleSeconds : 0);

/** Running pods are not touched: a ReplicaSet uses its template only for the pods that it makes next. */
export function templateWrite(before: ReplicaSet, after: ReplicaSet, reason: string): Write {
  const changes = [
    setting('/spec/template', after.spec.template),
    setting('/metadata/annotations', after.metadata.annotations ?? {}),
  ];
  return patchOf(before, changes, reason);
}

const isHooked = ({ replicaSet }: Revision): boolean =>
  containersIn(replicaSet.spec.template.spec).some(
    ({ name, lifecycle }) => lifecycle?.preStop?.sleep && addedDelayOn(replicaSet)?.containers.includes(name),
  );

/** The ReplicaSet was admitted with the hook, and its pods are not. */
const podRefusalOf = (revision: Revision): string | undefined =>
  revision.failure && !revision.failure.quota && isHooked(revision) ? revision.failure.message : undefined;

const inUse = ({ revisions }: Facts, { stable, candidate }: State): Revision[] =>
  revisions.filter(({ hash }) => hash === stable || hash === candidate);

/** Keeps the templates of stable and the candidate at the delay that is wanted now. */
export function stopDelayWrites(facts: Facts, state: State): Write[] {
  if (!facts.spec || facts.guest) return [];
  // A policy against the hook would leave stable unable to make pods. So a ReplicaSet that was made without it gets it
  // only once a pod has been admitted with it, or a person has asked.
  const safe =
    askedBy(facts.rollout) !== undefined || facts.revisions.some((one) => one.created > 0 && isHooked(one));
  return inUse(facts, state).flatMap((revision): Write[] => {
    const { replicaSet } = revision;
    const added = addedDelayOn(replicaSet);
    if (!added && (!safe || stopDelayOn(replicaSet))) return [];
    const refusal = (): Write =>
      templateWrite(replicaSet, withheld(replicaSet, 'refused'), 'the stop delay is refused');
    if (ABOUT_THE_HOOK.test(podRefusalOf(revision) ?? '')) return [refusal()];
    const wanted = delayed(replicaSet, stopSecondsOf(facts, replicaSet));
    const seconds = addedDelayOn(wanted)?.seconds;
    if (seconds === added?.seconds) return [];
    const write = templateWrite(replicaSet, wanted, `stop delay ${seconds ?? 0}s`);
    return [seconds ? { ...write, fallback: refusal() } : write];
  });
}

/** For `explain`: where the delay is wanted and cannot be had, or may be what keeps pods from being made. */
export function stopDelayCautions(facts: Facts, state: State): string[] {
  return inUse(facts, state).flatMap((revision) => {
    const { replicaSet, number } = revision;
    const record = stopDelayOn(replicaSet);
    if (!record || stopSecondsOf(facts, replicaSet) === 0) return [];
    if (podRefusalOf(revision))
      return `The pods of revision ${number} have a preStop hook and a longer grace period from Sluice. If that is why they are refused, ${TURN_OFF}.`;
    if (isHooked(revision)) return [];
    const lack = `Revision ${number} has no stop delay, so requests may fail when one of its pods stops`;
    return 'withheld' in record && record.withheld === 'released'
      ? `${lack}: \`sluice release\` took it off. The next revision will have one.`
      : `${lack}: the cluster did not take preStop.sleep, which needs Kubernetes 1.30 and no policy against it. Give each container a preStop hook of its own, or ${TURN_OFF}.`;
  });
}
