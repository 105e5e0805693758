import * as z from 'zod';
import { nonEmpty, optionalText, textMap } from '../api/schema/fields.ts';
import { shapeProblems } from '../api/schema/problems.ts';
import { API_VERSION, SCHEMAS, schemaOf } from '../api/schema.ts';
import { isFields, withoutNulls } from '../kube/fields.ts';
import type { KubeObject } from '../kube/kube.ts';
import { fieldOf, type Problem, quoted, under, when } from '../kube/problem.ts';
import { nearestOf } from '../kube/spelling.ts';
import { OWN_ANNOTATIONS } from '../validate/annotations.ts';
import { labelProblems } from '../validate/pods.ts';
import { isOfPolicyApi } from '../validate/policy.ts';
import { problemsOf, warningsOf } from '../validate/validate.ts';
import { containerProblems } from './containers.ts';
import { type Entry, entriesOf } from './documents.ts';
import { declaredOf, isRouteMark } from './exported.ts';
import { type Finding, MOST_FINDINGS } from './finding.ts';
import { groupOf, RELEASE_KINDS, rankOf } from './kinds.ts';
import type { Manifest } from './manifest.ts';
import { nodePortWarnings, sharedNodePorts } from './node-ports.ts';
import { retiredProblems } from './retired.ts';
import { referenceFindings, soleNamespaceOf, withoutRepeats } from './together.ts';

export interface ManifestFile {
  /** Those of every kind. A document that is not a Kubernetes object gives only a problem. */
  manifests: Manifest[];
  problems: Finding[];
  warnings: Finding[];
  /** The one namespace that its routes allow, if it names none. */
  onlyIn?: string;
}

const typeMeta = z.lazy(() => z.object({ apiVersion: nonEmpty, kind: nonEmpty }));

const objectMeta = z.lazy(() => {
  const unchecked = z.unknown().optional();
  return z.strictObject({
    name: optionalText,
    generateName: optionalText,
    namespace: optionalText,
    labels: textMap.optional(),
    annotations: textMap.optional(),
    finalizers: z.array(z.string()).optional(),
    ownerReferences: unchecked,
    uid: unchecked,
    resourceVersion: unchecked,
    generation: unchecked,
    creationTimestamp: unchecked,
    deletionTimestamp: unchecked,
    deletionGracePeriodSeconds: unchecked,
    managedFields: unchecked,
    selfLink: unchecked,
  });
});

const NAME = /^[a-z\d]([a-z\d.-]{0,251}[a-z\d])?$/;
const NAMESPACE = /^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/;

const COMMON_KINDS = [
  ...RELEASE_KINDS,
  ...['ConfigMap', 'Secret', 'ServiceAccount', 'Namespace'].map((kind) => ({ apiVersion: 'v1', kind })),
];

/** A slip in the kind or the version would otherwise pass as some unrelated object, and go unchecked. */
function kindProblems(object: KubeObject): Problem[] {
  const { apiVersion, kind } = object;
  if (schemaOf(object)) return [];
  if (kind === 'List')
    return [{ path: ['items'], message: 'must be a list', remedy: 'put the objects under items' }];
  // Not by nearness, because UDPRoute is no slip for TCPRoute.
  const letters = kind.normalize('NFKC').replace(/\W/g, '').toLowerCase();
  const meant = COMMON_KINDS.find(
    (known) => known.kind.toLowerCase() === letters && groupOf(known) === groupOf(object),
  );
  const nearest = meant?.kind ?? nearestOf(kind, Object.keys(SCHEMAS));
  if (nearest !== kind) {
    const ours = meant || (nearest && apiVersion === API_VERSION);
    return when(ours, ['kind'], `cannot be ${quoted(kind)}`, `did you mean "${nearest}"?`);
  }
  if (meant && rankOf(meant) < 0) return [];
  // Other projects have kinds of the same names, in groups of their own.
  const slip =
    groupOf(object) === 'argoproj.io' ||
    !groupOf(object).includes('.') ||
    nearestOf(apiVersion, [API_VERSION]);
  return when(slip, ['apiVersion'], `cannot be ${quoted(apiVersion)} for a ${kind}`, `use ${API_VERSION}`);
}

function metadataProblems({ metadata }: KubeObject): Problem[] {
  const shape = shapeProblems(objectMeta, metadata);
  if (shape.length > 0) return shape;
  const { name, namespace, labels } = metadata;
  return [
    ...when(!name && !('generateName' in metadata), ['name'], 'is required', 'name the object'),
    ...when(
      name && !NAME.test(name),
      ['name'],
      'is not a valid name',
      'use lower-case letters, digits, "-" and "."',
    ),
    ...when(
      namespace && !NAMESPACE.test(namespace),
      ['namespace'],
      'is not a valid namespace',
      'use up to 63 lower-case letters, digits and "-"; if it is a variable, fill it in first',
    ),
    ...labelProblems(['labels'], labels),
  ];
}

const isChecked = (object: KubeObject): boolean =>
  rankOf(object) >= 0 || schemaOf(object) !== undefined || isOfPolicyApi(object);

/** What must hold before a value can be treated as an object at all. */
function envelopeProblems(value: unknown): Problem[] {
  if (!isFields(value)) {
    return [
      {
        path: [],
        message: 'this is not a Kubernetes object',
        remedy: 'give it apiVersion, kind and metadata',
      },
    ];
  }
  const untyped = shapeProblems(typeMeta, value);
  if (untyped.length > 0) return untyped;
  const object = value as unknown as KubeObject;
  return isChecked(object) ? under(['metadata'], metadataProblems(object)) : kindProblems(object);
}

/** A folder of manifests often holds some tool's settings too, such as a Kustomization. */
function namelessWarnings({ metadata }: KubeObject): Problem[] {
  return when(
    !isFields(metadata) || !(metadata.name || 'generateName' in metadata),
    ['metadata', 'name'],
    'is missing, so this cannot be applied',
    "name it; or if it is a tool's settings, leave it out with --skip-other-kinds",
  );
}

/** An overlay's patch reads as a Rollout that lacks a whole part. */
function mindingPatches(problem: Problem): Problem {
  const isPart =
    problem.message === 'is required' && /^spec\.(strategy|selector|template)$/.test(fieldOf(problem.path));
  return isPart
    ? { ...problem, remedy: `${problem.remedy}; or if this is a Kustomize patch, build it first` }
    : problem;
}

function locatorOf({ value, document, lineOf }: Entry): Manifest['locate'] {
  const { kind, metadata } = isFields(value) ? value : {};
  const parts = [kind, isFields(metadata) && metadata.name].filter((part) => typeof part === 'string');
  const object = parts.map((part) => (/^[\w.:-]{1,253}$/.test(part) ? part : quoted(part))).join('/');
  return ({ path, ...complaint }) => ({
    document,
    line: lineOf(path),
    ...(object && { object }),
    ...(path.length > 0 && { field: fieldOf(path) }),
    ...complaint,
  });
}

function declaredIn(written: KubeObject): KubeObject {
  const given = withoutNulls(written);
  if (isChecked(given))
    return declaredOf(
      given,
      schemaOf(given) ? (key: string): boolean => OWN_ANNOTATIONS.includes(key) : isRouteMark,
    );
  // In a ConfigMap, a key with no value is a key all the same.
  return isFields(given.metadata) ? declaredOf({ ...written, metadata: given.metadata }, () => false) : given;
}

/**
 * Reads and checks YAML or JSON. `namespace` is that of the objects that name none, if it is known. Throws
 * `ManifestRefusal` (400, 413) if the input cannot be read at all.
 */
export function readManifests(bytes: Uint8Array, namespace?: string): ManifestFile {
  const { entries, warnings } = entriesOf(bytes);
  const problems: Finding[] = [];
  if (entries.length === 0) {
    problems.push({
      document: 1,
      line: 1,
      message: 'there is no object here',
      remedy: 'give at least one manifest',
    });
  }
  const all: Manifest[] = [];
  const invalid = new Set<Manifest>();
  for (const entry of entries) {
    if (problems.length >= MOST_FINDINGS) break;
    const locate = locatorOf(entry);
    let found = envelopeProblems(withoutNulls(entry.value));
    if (found.length === 0) {
      const written = entry.value as KubeObject;
      const manifest = { object: declaredIn(written), owned: !!written.metadata?.ownerReferences, locate };
      all.push(manifest);
      found = [...retiredProblems(manifest.object), ...problemsOf(manifest.object).map(mindingPatches)];
      warnings.push(...namelessWarnings(manifest.object).map(locate));
      if (found.length === 0) found = containerProblems(manifest.object);
      if (found.length > 0) invalid.add(manifest);
    }
    problems.push(...found.slice(0, MOST_FINDINGS).map(locate));
  }
  const home = namespace ?? soleNamespaceOf(all.map(({ object }) => object));
  const repeats = withoutRepeats(all, home);
  const valid = repeats.manifests.filter((manifest) => !invalid.has(manifest) && isChecked(manifest.object));
  const references = referenceFindings(valid, home);
  for (const { object, locate } of valid) {
    if (warnings.length < MOST_FINDINGS)
      warnings.push(
        ...[...warningsOf(object), ...nodePortWarnings(object)].slice(0, MOST_FINDINGS).map(locate),
      );
  }
  return {
    manifests: repeats.manifests,
    onlyIn: references.onlyIn,
    problems: [
      ...problems,
      ...repeats.problems,
      ...references.problems,
      ...sharedNodePorts(valid).slice(0, MOST_FINDINGS),
    ],
    warnings: [...warnings, ...repeats.warnings, ...references.warnings].slice(0, MOST_FINDINGS),
  };
}
