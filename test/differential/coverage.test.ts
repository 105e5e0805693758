import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { SCHEMAS } from '../../lib/core/api/schema.ts';
import { ALLOWED } from './allowed.ts';
import { CASES } from './cases.ts';

/** Fields that the two controllers cannot both run here, or that neither reads. */
const UNCOMPARED = [
  // Under Argo each is a separate program.
  /\.trafficRouting\.plugins$/,
  // These need AWS.
  /\.provider\.cloudWatch$/,
  /\.authentication\.sigv4$/,
  // It passes through whole.
  /\.template\.metadata$/,
  // Only a Rollout's arguments are resolved from a field.
  /^(AnalysisTemplate|AnalysisRun|Experiment)\..*\.valueFrom\.fieldRef$/,
];

function unwrapped(schema) {
  const { def, innerType } = schema._zod;
  const inner = innerType ?? def.innerType ?? def.out;
  return inner ? unwrapped(inner) : def;
}

/** Sluice refuses it by name, so there is nothing to compare. */
const isRefused = (schema) => schema.safeParse({}).error?.issues[0].message === 'is not supported by Sluice';

/** Calls `visit` for each field of the schema, or only for those that `values` set. It goes on where that says so. */
function walk(schema, path: string, values: unknown[] | undefined, visit) {
  const { shape = {}, element, valueType } = unwrapped(schema);
  if (element || valueType) walk(element ?? valueType, path, values?.flatMap(Object.values), visit);
  for (const [key, field] of Object.entries(shape)) {
    const set = values?.map((value) => value[key]).filter((value) => value !== undefined && value !== null);
    if (set?.length !== 0 && visit(shape, key, `${path}.${key}`)) walk(field, `${path}.${key}`, set, visit);
  }
}

test('every field of the schema is in some case', () => {
  const written = CASES.flatMap(({ manifests, script }) => [
    ...manifests,
    ...script.flatMap(({ writes }) => writes ?? []),
  ]);
  // A part of the schema that several fields share, such as a metric, is one shape wherever it is used.
  const covered = new Map<object, Set<string>>();
  for (const [kind, { spec }] of Object.entries(SCHEMAS)) {
    const specs = written.filter((object) => object.kind === kind).map((object) => object.spec);
    walk(spec, kind, specs, (shape, key) => covered.set(shape, new Set(covered.get(shape)).add(key)));
  }
  const missing: string[] = [];
  for (const [kind, { spec }] of Object.entries(SCHEMAS)) {
    walk(spec, kind.replace('Cluster', ''), undefined, (shape, key, path) => {
      if (isRefused(shape[key]) || UNCOMPARED.some((pattern) => pattern.test(path))) return false;
      return covered.get(shape)?.has(key) || void missing.push(path);
    });
  }
  expect(missing).toEqual([]);
});

test('every allowed difference is one row of the table in docs/compatibility.md', () => {
  const text = readFileSync(new URL('../../docs/compatibility.md', import.meta.url), 'utf8');
  const argos = text.split('\n').map((line) => line.split('|')[1]?.trim() ?? '');
  const rows = Object.keys(ALLOWED);
  expect(rows.filter((row) => argos.filter((cell) => cell.startsWith(row)).length !== 1)).toEqual([]);
});

test('no two cases have one name', () => {
  expect(new Set(CASES.map(({ name }) => name)).size).toBe(CASES.length);
});
