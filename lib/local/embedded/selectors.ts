import type { KubeObject, LabelSelector, Labels } from '../../core/kube/kube.ts';
import { isFields } from './json.ts';
import { Rejection } from './rejection.ts';

export type Filter = (object: KubeObject) => boolean;

type Requirement = NonNullable<LabelSelector['matchExpressions']>[number];

const TERM = /^(!?)\s*([\w./-]+)\s*(?:(==|=|!=)\s*([\w.:/-]*)|\s(in|notin)\s*\(([^()]*)\))?$/;
/** A comma that is not inside a set of values. */
const SEPARATOR = /,(?![^()]*\))/;

function requirementOf(term: string): Requirement {
  const [, not, key, sign, value = '', word, set = ''] = TERM.exec(term.trim()) ?? [];
  if (!key || (not && (sign || word))) throw new Rejection(400, `unable to parse requirement: "${term}"`);
  if (sign) return { key, operator: sign === '!=' ? 'NotIn' : 'In', values: [value] };
  if (word)
    return { key, operator: word === 'in' ? 'In' : 'NotIn', values: set.split(',').map((v) => v.trim()) };
  return { key, operator: not ? 'DoesNotExist' : 'Exists' };
}

function meets({ operator, values = [] }: Requirement, value: string | undefined): boolean {
  if (operator === 'Exists') return value !== undefined;
  if (operator === 'DoesNotExist') return value === undefined;
  return (value !== undefined && values.includes(value)) === (operator === 'In');
}

export function selects({ matchLabels, matchExpressions = [] }: LabelSelector, labels: Labels = {}): boolean {
  for (const key in matchLabels) if (labels[key] !== matchLabels[key]) return false;
  return matchExpressions.every((requirement) => meets(requirement, labels[requirement.key]));
}

function fieldOf(object: KubeObject, path: string): string {
  const value = path.split('.').reduce<unknown>((at, key) => (isFields(at) ? at[key] : undefined), object);
  return String(value ?? '');
}

/** Beyond name and namespace, a kind is selectable only by the fields that it declares. */
const SELECTABLE: Record<string, RegExp> = {
  '/pods': /^(spec\.nodeName|status\.(phase|podIP))$/,
  '/events': /^(involvedObject\.\w+|reason|type)$/,
  '/secrets': /^type$/,
};

export function filterOf(resource: string, query: URLSearchParams): Filter {
  const resolvedSpecOf = (name: string): Requirement[] =>
    (query.get(name) ?? '').split(SEPARATOR).filter(Boolean).map(requirementOf);
  const labels = { matchExpressions: resolvedSpecOf('labelSelector') };
  const fields = resolvedSpecOf('fieldSelector');
  for (const { key } of fields) {
    if (key !== 'metadata.name' && key !== 'metadata.namespace' && !SELECTABLE[resource]?.test(key)) {
      throw new Rejection(400, `field label not supported: ${key}`);
    }
  }
  return (object) =>
    selects(labels, object.metadata.labels) &&
    fields.every((field) => meets(field, fieldOf(object, field.key)));
}

/** As the scale subresource shows a selector. */
export function selectorString({ matchLabels = {} }: LabelSelector): string {
  return Object.entries(matchLabels)
    .map(([key, value]) => `${key}=${value}`)
    .sort()
    .join(',');
}
