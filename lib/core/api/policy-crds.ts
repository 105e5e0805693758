/** The CRDs of policies and approvals. Unlike a Rollout, they have no status to carry an error, so the server refuses. */
import * as z from 'zod';
import type { Fields } from '../kube/fields.ts';
import type { Kind } from '../kube/kube.ts';
import { APPROVAL, approvalSpec, POLICY, policySpec } from './policy.ts';

interface Validation {
  /** In CEL. */
  rule: string;
  message: string;
}

type JsonSchema = z.core.JSONSchema.JSONSchema;

/** What JSON Schema cannot say, by the field's path. */
const POLICY_RULES: Record<string, Validation> = {
  'spec.windows[]': {
    rule: 'self.from != self.to',
    message: 'to is the same as from; write "00:00" to "24:00" for a whole day',
  },
  'spec.windows[].timeZone': {
    rule: "timestamp('2000-01-01T00:00:00Z').getHours(self) >= 0",
    message: 'write a time zone like "Europe/London"',
  },
  'spec.approvals': {
    rule: "!has(self.count) || self.count <= size(self.approvers) || self.approvers.exists(one, one.contains('*'))",
    message: 'count is more than there are approvers; lower it, or list more',
  },
};

const APPROVAL_RULES: Record<string, Validation> = {
  spec: { rule: 'self == oldSelf', message: 'an approval cannot be changed; give another' },
};

/**
 * Left to itself the server drops an unknown field, and Helm and Argo CD let it: `freze` would freeze nothing.
 * So such a field is kept. CEL cannot name it, but can count it.
 */
function onlyKnown(fields: readonly string[]): Validation {
  // CEL reserves the word.
  const present = fields.map((name) => `(has(self.${name.replace(/^namespace$/, '__$&__')}) ? 1 : 0)`);
  return {
    rule: `size(dyn(self)) == ${present.join(' + ')}`,
    message: `has an unknown field; the known ones are ${fields.join(', ')}`,
  };
}

function structureOf(schema: JsonSchema, rules: Record<string, Validation>, path: string): Fields {
  const { $schema, propertyNames, additionalProperties, properties, items, pattern, ...plain } = schema;
  const inside = (inner: unknown, at: string): Fields => structureOf(inner as JsonSchema, rules, at);
  const validations = [properties && onlyKnown(Object.keys(properties)), rules[path]].filter(Boolean);
  const fields = Object.entries(properties ?? {}).map(([name, field]) => [
    name,
    inside(field, path ? `${path}.${name}` : name),
  ]);
  return {
    ...plain,
    // The pattern of a date would fill the screen in an error. The server prices a rule by the longest text it may see.
    ...(pattern && !plain.format && { pattern, maxLength: plain.maxLength ?? 64 }),
    ...(items && { items: inside(items, `${path}[]`) }),
    ...(additionalProperties && { additionalProperties: inside(additionalProperties, `${path}.*`) }),
    ...(properties && {
      properties: Object.fromEntries(fields),
      'x-kubernetes-preserve-unknown-fields': true,
    }),
    ...(validations.length > 0 && { 'x-kubernetes-validations': validations }),
  };
}

function schemaOf(spec: z.ZodType, rules: Record<string, Validation>): Fields {
  const properties: Record<string, JsonSchema> = {
    apiVersion: { type: 'string' },
    kind: { type: 'string' },
    metadata: { type: 'object' },
    spec: z.toJSONSchema(spec),
  };
  return structureOf({ type: 'object', required: ['spec'], properties }, rules, '');
}

export interface Defined extends Kind {
  plural: string;
  schema: Fields;
  /** The JSONPath of each of kubectl's columns. */
  columns: Record<string, string>;
}

export const policyKinds = (): Defined[] => [
  {
    ...POLICY,
    plural: 'releasepolicies',
    schema: schemaOf(policySpec, POLICY_RULES),
    columns: {
      Namespaces: '.spec.match.namespaces',
      Freeze: '.spec.freeze.reason',
      Until: '.spec.freeze.until',
    },
  },
  {
    ...APPROVAL,
    plural: 'releaseapprovals',
    schema: schemaOf(approvalSpec, APPROVAL_RULES),
    columns: {
      Namespace: '.spec.rollout.namespace',
      Rollout: '.spec.rollout.name',
      Revision: '.spec.revision',
      Approver: '.spec.approver',
      Override: '.spec.override',
    },
  },
];
