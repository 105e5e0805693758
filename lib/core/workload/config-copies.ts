/**
 * A revision's copies of its ConfigMaps and Secrets. Their owner must exist first, so a ReplicaSet is made with a mark,
 * then its copies, and it becomes a revision when the mark goes. A step may die anywhere between, and a source change:
 * what is left has no pod, and is deleted. So scaling and the way back never have to read a source or a copy.
 */
import { AWAITS_COPIES, CONFIG_COPY, EPOCH } from '../kube/keys.ts';
import { controllerOf, keyOf, type Labels, ownedBy, type ReplicaSet } from '../kube/kube.ts';
import { marked, merged, titleOf } from '../kube/metadata.ts';
import { patchOf, setting } from '../kube/patch.ts';
import { creation, removal, type Write } from '../kube/write.ts';
import { type ConfigObject, configRefOf, sameValues } from '../model/config.ts';
import { numberIn, type Revision } from '../model/revision.ts';
import type { State } from '../model/state.ts';
import { awaitsCopies, type Copy, copiesOf, onCopies, versionsIn } from '../model/template-config.ts';
import { objectIn } from '../snapshot/config.ts';
import type { Facts } from '../snapshot/facts.ts';

/** The source, if it was read at the copy's version. A copy is made from that very read, whatever the source is by now. */
function sourceOf({ config, spec }: Facts, { source, version, ref }: Copy): ConfigObject | undefined {
  const current = spec && versionsIn(spec.template).get(source) === version;
  return current ? objectIn(config?.readings, configRefOf(source, ref.namespace)) : undefined;
}

/**
 * It has none of the source's labels, annotations or type, on which Argo CD, a reflector or Kubernetes' token controller
 * would act.
 */
function copyCreation(facts: Facts, owner: ReplicaSet, copy: Copy): Write[] {
  const source = sourceOf(facts, copy);
  if (!source) return [];
  const { apiVersion, kind, namespace, name } = copy.ref;
  // To block its owner's deletion, some clusters would ask for one more right.
  const ownerReferences = [{ ...ownedBy(owner), blockOwnerDeletion: undefined }];
  const body: ConfigObject = {
    apiVersion,
    kind,
    metadata: { name, namespace, labels: { [CONFIG_COPY]: 'true' }, ownerReferences },
    immutable: true,
    data: source.data,
    binaryData: source.binaryData,
  };
  return [{ ...creation(body, `a copy of ${copy.source}`), together: true }];
}

/** One that an earlier ReplicaSet of the same name owns is about to be collected. A backup restores one with no owner. */
function isInPlace(facts: Facts, owner: ReplicaSet, copy: Copy): boolean {
  const [held, source] = [objectIn(facts.config?.readings, copy.ref), sourceOf(facts, copy)];
  if (!held || held.metadata.deletionTimestamp) return false;
  if (held.metadata.ownerReferences?.length) return controllerOf(held)?.uid === owner.metadata.uid;
  return held.immutable === true && source !== undefined && sameValues(held, source);
}

const unfinishedOf = ({ replicaSets, rollout }: Facts): ReplicaSet[] =>
  replicaSets.filter(
    (one) =>
      awaitsCopies(one) && controllerOf(one)?.uid === rollout.metadata.uid && !one.metadata.deletionTimestamp,
  );

interface Wanted {
  body: ReplicaSet;
  /** Its annotations that may have changed since it was made. */
  marks: Partial<Labels>;
  /**
   * A gate keeps it from becoming a revision. Its copies are made all the same: with none to compare, a new label on a
   * source would pass for new values, void an approval and lift an abort.
   */
  barred: boolean;
}

/** The next writes that make a revision. `create` makes a ReplicaSet, and tells of a revision. */
export function creationOnCopies(
  facts: Facts,
  { body, marks, barred }: Wanted,
  create: (body: ReplicaSet) => Write,
): Write[] {
  const { name } = body.metadata;
  const template = onCopies(body.spec.template, name);
  const whole = create({ ...body, spec: { ...body.spec, template } });
  const copies = copiesOf(body);
  if (copies.length === 0) return barred ? [] : [whole];
  if (!copies.every((copy) => sourceOf(facts, copy))) return [];

  const owner = unfinishedOf(facts).find(({ metadata }) => metadata.name === name);
  if (!owner) {
    const waiting = marked(body, 'annotations', { [AWAITS_COPIES]: 'true' });
    return [{ ...create({ ...waiting, spec: { ...body.spec, template } }), events: [] }];
  }
  const lacking = copies.filter((copy) => !isInPlace(facts, owner, copy));
  if (lacking.length > 0 || barred) return lacking.flatMap((copy) => copyCreation(facts, owner, copy));
  const epoch = Math.max(...[owner, body].map((one) => numberIn(one, EPOCH) ?? 0));
  const annotations = merged(owner.metadata.annotations, {
    ...marks,
    [EPOCH]: String(epoch),
    [AWAITS_COPIES]: undefined,
  });
  const patch = patchOf(owner, [setting('/metadata/annotations', annotations)], 'its copies are in place');
  return [{ ...patch, events: whole.events, unfenced: true }];
}

/** Those of stable and the candidate that somebody has deleted. */
const lostCopiesOf = ({ revisions, config }: Facts, { stable, candidate }: State): [Revision, Copy][] =>
  revisions
    .filter(({ hash }) => hash === stable || hash === candidate)
    .flatMap((revision) => copiesOf(revision.replicaSet).map((copy): [Revision, Copy] => [revision, copy]))
    .filter(([, { ref }]) => config?.readings.get(keyOf(ref)) === 'missing');

/** Makes a lost copy again if its source still has its values, and deletes a ReplicaSet that never became a revision. */
export function copyUpkeep(facts: Facts, state: State): Write[] {
  const wanted = `${facts.rollout.metadata.name}-${state.candidate}`;
  return [
    ...lostCopiesOf(facts, state).flatMap(([{ replicaSet }, copy]) => copyCreation(facts, replicaSet, copy)),
    ...unfinishedOf(facts)
      .filter(({ metadata }) => metadata.name !== wanted)
      .map((replicaSet) => removal(replicaSet, 'it was replaced before it had its copies')),
  ];
}

/** For `explain`. */
export function copyCautions(facts: Facts, state: State): string[] {
  return lostCopiesOf(facts, state)
    .filter(([, copy]) => !sourceOf(facts, copy))
    .map(
      ([{ number }, { ref, source }]) =>
        `New pods of revision ${number} will lack ${titleOf(ref)}, which was deleted, and ${source} no longer has its values. Create it again by that name.`,
    );
}
