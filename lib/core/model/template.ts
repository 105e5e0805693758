import { createHash } from 'node:crypto';
import type { PodMetadata } from '../api/schema/fields.ts';
import { type Fields, isFields, parsed, without } from '../kube/fields.ts';
import { EPHEMERAL_METADATA, HASH_LABEL, PAIR_LABEL } from '../kube/keys.ts';
import type { Hash, LabelSelector, Labels, PodTemplate, ReplicaSet } from '../kube/kube.ts';
import { memoOf } from '../kube/memo.ts';
import { onSources } from './template-config.ts';
import { undelayedPodOf } from './template-hooks.ts';
import { normalOf } from './template-normal.ts';

/** Kubernetes' alphabet for generated names: no vowels, so no words. */
const ALPHABET = 'bcdfghjklmnpqrstvwxz2456789';
const HASH_LENGTH = 10;

interface Injected {
  labels: string[];
  annotations: string[];
}

const NOTHING: Injected = { labels: [], annotations: [] };

/** The ephemeral metadata that was added to a ReplicaSet's template. Argo, too, reads a damaged record as none. */
export function ephemeralOn({ metadata }: ReplicaSet): PodMetadata {
  const record = parsed(metadata.annotations?.[EPHEMERAL_METADATA]);
  return isFields(record) ? record : {};
}

function injectedInto(replicaSet: ReplicaSet): Injected {
  const { labels, annotations } = ephemeralOn(replicaSet);
  return { labels: Object.keys(labels ?? {}), annotations: Object.keys(annotations ?? {}) };
}

/** The term that `antiAffinity` adds: keep away from the pods of one revision. */
function isInjectedTerm(entry: unknown): boolean {
  const term = isFields(entry) ? (entry.podAffinityTerm ?? entry) : undefined;
  if (!isFields(term) || term.topologyKey !== 'kubernetes.io/hostname') return false;
  const expressions = (term.labelSelector as LabelSelector | undefined)?.matchExpressions;
  return expressions?.length === 1 && expressions[0]?.key === HASH_LABEL && expressions[0].operator === 'In';
}

/** Sets a field, or removes it if nothing is left in it. */
function withField(fields: Fields, key: string, value: object): Fields {
  return Object.keys(value).length > 0 ? { ...fields, [key]: value } : without(fields, [key]);
}

export function withoutInjectedTerms(spec: Fields): Fields {
  const { affinity } = spec;
  if (!isFields(affinity) || !isFields(affinity.podAntiAffinity)) return spec;
  let modes = affinity.podAntiAffinity;
  for (const [mode, terms] of Object.entries(modes)) {
    if (Array.isArray(terms))
      modes = withField(
        modes,
        mode,
        terms.filter((term) => !isInjectedTerm(term)),
      );
  }
  return withField(spec, 'affinity', withField(affinity, 'podAntiAffinity', modes));
}

/** Without the labels by which a Service selects two revisions. */
export const unpaired = (labels: Labels | undefined): Labels =>
  Object.fromEntries(Object.entries(labels ?? {}).filter(([key]) => !key.startsWith(PAIR_LABEL)));

const undelayedOf = (replicaSet: ReplicaSet): PodTemplate => ({
  ...replicaSet.spec.template,
  spec: undelayedPodOf(replicaSet),
});

function bareOf({ metadata = {}, spec }: PodTemplate, injected: Injected): PodTemplate {
  const labels = without(unpaired(metadata?.labels), [HASH_LABEL, ...injected.labels]);
  const annotations = without(metadata?.annotations, injected.annotations);
  const rest = without(metadata, ['creationTimestamp']);
  return {
    metadata: withField(withField(rest, 'labels', labels), 'annotations', annotations),
    spec: withoutInjectedTerms(spec ?? {}),
  };
}

const identityIn = memoOf((json: string): string => {
  const [template, injected]: [PodTemplate, Injected] = JSON.parse(json);
  const { metadata, spec } = bareOf(template, injected);
  // The API server copies each of these two names to the other.
  const serviceAccountName = spec?.serviceAccountName || spec?.serviceAccount;
  return JSON.stringify(
    normalOf({ metadata, spec: { ...spec, serviceAccountName, serviceAccount: undefined } }),
  );
});

/** Each plan of a release asks for the same few. */
const identityTextOf = (template: PodTemplate, injected: Injected): string =>
  identityIn(JSON.stringify([template, injected]));

const hashIn = memoOf((json: string): Hash => {
  const digest = createHash('sha256')
    .update(identityTextOf(JSON.parse(json), NOTHING))
    .digest();
  return Array.from(digest.subarray(0, HASH_LENGTH), (byte) => ALPHABET[byte % ALPHABET.length]).join('');
});

/** The same for every way of writing the same template: key order, defaults and units make no difference. */
export const hashOf = (template: PodTemplate): Hash => hashIn(JSON.stringify(template));

/** The template that a ReplicaSet was made from. It shares parts with the ReplicaSet, so copy before editing. */
export function templateOf(replicaSet: ReplicaSet): PodTemplate {
  return bareOf(onSources(undelayedOf(replicaSet)), injectedInto(replicaSet));
}

/** Whether a ReplicaSet, made by Sluice or by Argo, runs this template. */
export function sameTemplate(wanted: PodTemplate, replicaSet: ReplicaSet): boolean {
  // The label decides first: a webhook may have changed the template, or the server dropped a field it lacks.
  if (replicaSet.metadata.labels?.[HASH_LABEL] === hashOf(wanted)) return true;
  // Ephemeral metadata may hide the template's own value for a key, so those keys count on neither side.
  const injected = injectedInto(replicaSet);
  // The kubectl plugin's undo copies a ReplicaSet's template into the spec, with the stop delay in it.
  const identity = identityTextOf(wanted, injected);
  return [undelayedOf(replicaSet), replicaSet.spec.template].some(
    (template) => identityTextOf(onSources(template), injected) === identity,
  );
}
