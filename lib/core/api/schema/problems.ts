import * as z from 'zod';
import { isFields } from '../../kube/fields.ts';
import { type FieldPath, fieldOf, type Problem, quoted } from '../../kube/problem.ts';
import { nearestOf } from '../../kube/spelling.ts';

type Schema = z.core.$ZodType;

/** The schema inside any `lazy` and `optional`. */
export function innerOf(schema: Schema): Schema {
  return schema instanceof z.ZodLazy || schema instanceof z.ZodOptional ? innerOf(schema.unwrap()) : schema;
}

function childOf(schema: Schema | undefined, key: string | number): Schema | undefined {
  const inner = schema && innerOf(schema);
  if (inner instanceof z.ZodArray) return inner.element;
  if (inner instanceof z.ZodRecord) return inner.valueType;
  return inner instanceof z.ZodObject ? inner.shape[key] : undefined;
}

function fieldsAt(root: Schema, path: FieldPath): string[] {
  const schema = path.reduce(childOf, root);
  const inner = schema && innerOf(schema);
  return inner instanceof z.ZodObject ? Object.keys(inner.shape) : [];
}

/** A wrong indent puts a field one or two levels from its home. */
function homeOf(root: Schema, path: FieldPath, key: string): FieldPath | undefined {
  const children = fieldsAt(root, path).map((field) => [...path, field]);
  const grandchildren = children.flatMap((child) => fieldsAt(root, child).map((field) => [...child, field]));
  const ancestors = path.map((_, index) => path.slice(0, -index - 1));
  const homes = (places: FieldPath[]): FieldPath[] => places.filter((at) => fieldsAt(root, at).includes(key));
  const below = homes([...children, ...grandchildren]);
  return homes(ancestors)[0] ?? (below.length === 1 ? below[0] : undefined);
}

function unknownField(root: Schema, path: FieldPath, key: string): Problem {
  const known = fieldsAt(root, path);
  const nearest = nearestOf(key, known);
  const home = nearest ? undefined : homeOf(root, path, key);
  let remedy = known.length > 0 ? `remove it, or use one of ${known.join(', ')}` : 'remove it';
  if (nearest) remedy = `did you mean "${nearest}"?`;
  if (home) remedy = `move it ${home.length > 0 ? `under ${fieldOf(home)}` : 'to the top level'}`;
  return { path: [...path, key], message: 'is not a known field', remedy };
}

const TYPE_WORDS: Record<string, string> = {
  int: 'a whole number',
  number: 'a whole number',
  string: 'a string',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map',
  record: 'a map',
};

function wordsFor(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  if (isFields(value)) return 'a map';
  return typeof value === 'string' ? `the string ${quoted(value)}` : String(value);
}

function wrongType(expected: string, value: unknown): Omit<Problem, 'path'> {
  const wanted = TYPE_WORDS[expected] ?? expected;
  if (value === undefined) return { message: 'is required', remedy: `set it to ${wanted}` };
  let remedy = `change it to ${wanted}`;
  if (expected === 'string' && typeof value !== 'object') remedy = 'put the value in quotes';
  if (expected === 'array') remedy = 'start each item with "- "';
  if (typeof value === 'string' && /^(-?\d+|true|false)$/.test(value) && /number|true/.test(wanted)) {
    remedy = 'remove the quotes';
  }
  return { message: `must be ${wanted}, not ${wordsFor(value)}`, remedy };
}

function wrongChoice(choices: string[], value: unknown): Omit<Problem, 'path'> {
  const nearest = typeof value === 'string' && nearestOf(value, choices);
  return {
    message: value === undefined ? 'is required' : `cannot be ${wordsFor(value)}`,
    remedy: nearest ? `did you mean "${nearest}"?` : `use one of ${choices.join(', ')}`,
  };
}

function complaintOf(issue: z.core.$ZodIssue): Omit<Problem, 'path'> {
  switch (issue.code) {
    case 'invalid_type':
      return wrongType(issue.expected, issue.input);
    case 'invalid_value':
      return wrongChoice(issue.values.map(String).filter(Boolean), issue.input);
    case 'too_small':
      return issue.origin === 'string' || issue.origin === 'array'
        ? { message: 'is empty', remedy: 'give it a value' }
        : { message: `is ${issue.input}`, remedy: `use ${issue.minimum} or more` };
    case 'too_big':
      return { message: `is ${issue.input}`, remedy: `use ${issue.maximum} or less` };
    case 'custom':
      return { message: issue.message, ...issue.params };
    default:
      return { message: issue.message };
  }
}

/** Suggestions cost a search each, and nobody reads more than this many. */
const MOST_PROBLEMS = 50;

/** Where a value departs from its schema, misspelt fields first: they are often the cause of the rest. */
export function shapeProblems(schema: z.ZodType, value: unknown): Problem[] {
  const issues = schema.safeParse(value, { reportInput: true }).error?.issues.slice(0, MOST_PROBLEMS) ?? [];
  const unknown: Problem[] = [];
  const others: Problem[] = [];
  for (const issue of issues) {
    const path = issue.path as FieldPath;
    if (issue.code !== 'unrecognized_keys') others.push({ path, ...complaintOf(issue) });
    else unknown.push(...issue.keys.slice(0, MOST_PROBLEMS).map((key) => unknownField(schema, path, key)));
  }
  return [...unknown, ...others];
}
