/** What to tell someone who wrote a field that a schema lacks. Advice is given only if following it would help. */
import * as z from 'zod';
import { isFields, valueAt } from '../../kube/fields.ts';
import { type FieldPath, fieldOf, type Problem } from '../../kube/problem.ts';
import { nearestOf } from '../../kube/spelling.ts';

type Schema = z.core.$ZodType;

/** A value, with the schema that it was checked against. */
export interface Checked {
  schema: Schema;
  value: unknown;
}

/** The schema inside any `lazy` and `optional`. */
export function innerOf(schema: Schema): Schema {
  return schema instanceof z.ZodLazy || schema instanceof z.ZodOptional ? innerOf(schema.unwrap()) : schema;
}

function childOf(schema: Schema | undefined, key: string | number): Schema | undefined {
  const inner = schema && innerOf(schema);
  if (inner instanceof z.ZodArray) return inner.element;
  if (inner instanceof z.ZodRecord) return inner.valueType;
  return inner instanceof z.ZodObject && Object.hasOwn(inner.shape, key) ? inner.shape[key] : undefined;
}

function fieldsAt({ schema }: Checked, path: FieldPath): string[] {
  const found = path.reduce(childOf, schema);
  const inner = found && innerOf(found);
  return inner instanceof z.ZodObject ? Object.keys(inner.shape) : [];
}

/** The field that a key is a misspelling of. One that is set as well is no such thing. */
export function spellingOf(checked: Checked, path: FieldPath, key: string): string | undefined {
  const unset = fieldsAt(checked, path).filter(
    (field) => valueAt(checked.value, [...path, field]) === undefined,
  );
  return nearestOf(key, unset);
}

/** A wrong indent puts a field one or two levels from its home: a map that is there, and has room for this value. */
function homeOf(checked: Checked, path: FieldPath, key: string): FieldPath | undefined {
  const given = valueAt(checked.value, [...path, key]);
  const below = (place: FieldPath): FieldPath[] => fieldsAt(checked, place).map((field) => [...place, field]);
  function takes(place: FieldPath): boolean {
    if (!fieldsAt(checked, place).includes(key) || valueAt(checked.value, [...place, key]) !== undefined)
      return false;
    const schema = [...place, key].reduce(childOf, checked.schema);
    return !!schema && !z.safeParse(schema, given).error?.issues.some((issue) => issue.path.length === 0);
  }
  const ancestors = path.map((_, index) => path.slice(0, -index - 1));
  const children = below(path);
  const isThere = (place: FieldPath): boolean => isFields(valueAt(checked.value, place));
  // A map whose fields are all one level too high is null, and so absent.
  const open = children.some(isThere) ? children.filter(isThere) : children;
  const homes = [...open, ...open.filter(isThere).flatMap(below)].filter(takes);
  const nearest = homes.some(isThere) ? homes.filter(isThere) : homes;
  return ancestors.find(takes) ?? (nearest.length === 1 ? nearest[0] : undefined);
}

const BLUE_GREEN_ONLY = 'remove it: only blueGreen has it, and a canary waits at its pause steps';

/** Fields of a Deployment, of the other strategy and of early versions of the Rollout API, by the end of their path. */
const LEFTOVERS: Record<string, string> = {
  'strategy.type': 'remove it: the key canary or blueGreen names the strategy',
  'strategy.rollingUpdate':
    'remove it: a canary takes maxSurge and maxUnavailable under spec.strategy.canary',
  'canary.autoPromotionEnabled': BLUE_GREEN_ONLY,
  'canary.autoPromotionSeconds': BLUE_GREEN_ONLY,
  'analysis.templateName': 'list it under templates, as "- templateName: NAME"',
  'analysis.startingStep': 'remove it: only spec.strategy.canary.analysis has one',
};

function remedyOf(checked: Checked, path: FieldPath, key: string): string {
  const leftover = LEFTOVERS[`${path.at(-1)}.${key}`];
  if (leftover) return leftover;
  const spelling = spellingOf(checked, path, key);
  if (spelling) return `did you mean "${spelling}"?`;
  const home = homeOf(checked, path, key);
  if (home) return `move it ${home.length > 0 ? `under ${fieldOf(home)}` : 'to the top level'}`;
  const known = fieldsAt(checked, path);
  return known.length > 0 ? `remove it, or use one of ${known.join(', ')}` : 'remove it';
}

export function unknownField(checked: Checked, path: FieldPath, key: string): Problem {
  return { path: [...path, key], message: 'is not a known field', remedy: remedyOf(checked, path, key) };
}
