import * as z from 'zod';
// As `z.core` it would bring all of zod's languages into the bundle.
import { $ZodString } from 'zod/v4/core';
import type { Fields } from '../kube/fields.ts';
import type { Condition, Kind, KubeObject } from '../kube/kube.ts';
import { type Defined, policyKinds } from './policy-crds.ts';
import { innerOf } from './schema/unknown.ts';
import { API_VERSION, type OwnKind, SCHEMAS } from './schema.ts';

/** Marks a CRD as Sluice's. Raise the number with every change to the schema, so that `install` upgrades it. */
export const CRD_REVISION = { key: 'sluice/crd-revision', value: 2 };

type Version = Fields & { schema: { openAPIV3Schema: Fields } };

export interface Crd extends KubeObject {
  spec: Fields & {
    names: Fields & { plural: string };
    versions: Version[];
  };
  status?: { conditions?: Condition[] };
}

const KEEP_UNKNOWN = { 'x-kubernetes-preserve-unknown-fields': true };

/**
 * Types only. Unknown fields are kept and nothing is required, so a misspelt or invalid spec is stored whole and
 * marked InvalidSpec. Pruning would drop a misspelt `steps` without a word from Helm or Argo CD, and release at once.
 */
function structureOf(schema: z.core.$ZodType): Fields {
  const inner = innerOf(schema);
  if (inner instanceof z.ZodObject) {
    const fields = Object.entries(inner.shape).map(([key, field]) => [key, structureOf(field)]);
    // The server drops an empty `properties`, so a printed CRD would never equal the stored one.
    return {
      type: 'object',
      ...(fields.length > 0 && { properties: Object.fromEntries(fields) }),
      ...KEEP_UNKNOWN,
    };
  }
  if (inner instanceof z.ZodRecord) {
    return inner.valueType instanceof z.ZodUnknown
      ? { type: 'object', ...KEEP_UNKNOWN }
      : { type: 'object', additionalProperties: structureOf(inner.valueType) };
  }
  if (inner instanceof z.ZodArray) return { type: 'array', items: structureOf(inner.element) };
  if (inner instanceof z.ZodUnion) return { 'x-kubernetes-int-or-string': true };
  if (inner instanceof z.ZodUnknown) return KEEP_UNKNOWN;
  if (inner instanceof z.ZodNumber) return { type: 'integer' };
  if (inner instanceof z.ZodBoolean) return { type: 'boolean' };
  if (inner instanceof z.ZodEnum || inner instanceof $ZodString) return { type: 'string' };
  throw new Error(`a CRD cannot describe a schema of type ${inner._zod.def.type}`);
}

const column = (name: string, type: string, jsonPath: string): Fields => ({ name, type, jsonPath });
const AGE = column('Age', 'date', '.metadata.creationTimestamp');
const STATUS = column('Status', 'string', '.status.phase');

/** Runs and Experiments have no status subresource, because Argo's clients write their status with the object. */
const SERVED: Record<OwnKind, { shortName: string; columns: Fields[]; subresources?: Fields }> = {
  Rollout: {
    shortName: 'ro',
    // Argo's columns keep their places, for scripts that count them.
    columns: [
      column('Desired', 'integer', '.spec.replicas'),
      column('Current', 'integer', '.status.replicas'),
      column('Up-to-date', 'integer', '.status.updatedReplicas'),
      column('Available', 'integer', '.status.availableReplicas'),
      AGE,
      STATUS,
      { ...column('Message', 'string', '.status.message'), priority: 1 },
    ],
    subresources: {
      status: {},
      scale: {
        specReplicasPath: '.spec.replicas',
        statusReplicasPath: '.status.HPAReplicas',
        labelSelectorPath: '.status.selector',
      },
    },
  },
  AnalysisTemplate: { shortName: 'at', columns: [AGE] },
  ClusterAnalysisTemplate: { shortName: 'cat', columns: [AGE] },
  AnalysisRun: { shortName: 'ar', columns: [STATUS, AGE] },
  Experiment: { shortName: 'exp', columns: [STATUS, AGE] },
};

function crdOf({ apiVersion, kind }: Kind, names: Crd['spec']['names'], scope: string, served: Version): Crd {
  const [group, version] = apiVersion.split('/');
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: {
      name: `${names.plural}.${group}`,
      annotations: { [CRD_REVISION.key]: String(CRD_REVISION.value) },
    },
    spec: {
      group,
      scope,
      names: { kind, listKind: `${kind}List`, singular: kind.toLowerCase(), ...names },
      versions: [{ name: version, served: true, storage: true, ...served }],
    },
  };
}

function rolloutCrdOf(kind: OwnKind): Crd {
  const { shortName, columns, subresources } = SERVED[kind];
  const { spec, status } = SCHEMAS[kind];
  const names = { plural: `${kind.toLowerCase()}s`, shortNames: [shortName] };
  const scope = kind === 'ClusterAnalysisTemplate' ? 'Cluster' : 'Namespaced';
  return crdOf({ apiVersion: API_VERSION, kind }, names, scope, {
    additionalPrinterColumns: columns,
    ...(subresources && { subresources }),
    schema: { openAPIV3Schema: structureOf(z.object({ spec, ...(status && { status }) })) },
  });
}

function policyCrdOf({ plural, columns, schema, ...kind }: Defined): Crd {
  const shown = Object.entries(columns).map(([name, jsonPath]) => column(name, 'string', jsonPath));
  return crdOf(kind, { plural }, 'Cluster', {
    additionalPrinterColumns: [...shown, AGE],
    schema: { openAPIV3Schema: schema },
  });
}

export function crds(): Crd[] {
  return [...policyKinds().map(policyCrdOf), ...(Object.keys(SCHEMAS) as OwnKind[]).map(rolloutCrdOf)];
}
