import type * as z from 'zod';
import { isFields } from '../../kube/fields.ts';
import { type FieldPath, type Problem, quoted } from '../../kube/problem.ts';
import { nearestOf } from '../../kube/spelling.ts';
import { type Checked, spellingOf, unknownField } from './unknown.ts';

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
      return typeof issue.input === 'string' || Array.isArray(issue.input)
        ? {
            message: `has ${issue.input.length} ${issue.origin === 'string' ? 'characters' : 'items'}`,
            remedy: `use ${issue.maximum} or fewer`,
          }
        : { message: `is ${issue.input}`, remedy: `use ${issue.maximum} or less` };
    case 'custom':
      return { message: issue.message, ...issue.params };
    default:
      return { message: issue.message };
  }
}

/** Suggestions cost a search each, and nobody reads more than this many. */
const MOST_PROBLEMS = 50;

type Key = [FieldPath, string];

function unknownKeysOf(issues: readonly z.core.$ZodIssue[]): Key[] {
  return issues.flatMap((issue) =>
    issue.code === 'unrecognized_keys' ? issue.keys.map((key): Key => [issue.path as FieldPath, key]) : [],
  );
}

/**
 * Argo's CRD does not look into a plugin's settings, and a plugin passes over the keys that it does not know. A
 * misspelling is not harmless even so: with `httpRoutse` beside a `grpcRoute`, HTTP requests would get no canary.
 */
const isLoose = (checked: Checked, [path, key]: Key): boolean =>
  path.includes('plugins') && !spellingOf(checked, path, key);

/** Where a value departs from its schema, misspelt fields first: they are often the cause of the rest. */
export function shapeProblems(schema: z.ZodType, value: unknown): Problem[] {
  const issues = schema.safeParse(value, { reportInput: true }).error?.issues ?? [];
  const checked = { schema, value };
  const unknown = unknownKeysOf(issues).filter((key) => !isLoose(checked, key));
  const others = issues.filter(({ code }) => code !== 'unrecognized_keys');
  return [
    ...unknown.slice(0, MOST_PROBLEMS).map(([path, key]) => unknownField(checked, path, key)),
    ...others
      .slice(0, MOST_PROBLEMS)
      .map((issue) => ({ path: issue.path as FieldPath, ...complaintOf(issue) })),
  ];
}

/** The unknown fields that `shapeProblems` lets pass. */
export function shapeWarnings(schema: z.ZodType, value: unknown): Problem[] {
  const checked = { schema, value };
  return unknownKeysOf(schema.safeParse(value).error?.issues ?? [])
    .filter((key) => isLoose(checked, key))
    .slice(0, MOST_PROBLEMS)
    .map(([path, key]) => ({
      ...unknownField(checked, path, key),
      message: 'is not a known field, and has no effect',
    }));
}
