import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseExpression } from '../../../lib/core/analysis/expression/parse.ts';
import { firstMatch, parseJsonPath } from '../../../lib/core/analysis/json-path.ts';
import { judge } from '../../../lib/core/analysis/judge.ts';
import { KINDS } from '../../../lib/core/kube/kube.ts';
import { describeProblem, problemsOf } from '../../../lib/core/validate/validate.ts';
import { check } from '../../support/analysis-rig.ts';

const NOW = Date.UTC(2030, 0, 1);
const verdict = (successCondition, result, failureCondition?) =>
  judge({ name: 'm', provider: {}, successCondition, failureCondition }, result, NOW);

describe('conditions as templates write them', () => {
  const apdex = (value) => ({ service_apdex: { values: { values: [{ value }] } } });
  test.each([
    ['result[0] >= 0.95', [0.95], [0.94]],
    ['result <= 0.01', 0.01, 0.02],
    ['result == true', true, false],
    ["result == 'It worked!'", 'It worked!', 'No'],
    ['result.ok && result.successPercent >= 0.90', { ok: true, successPercent: 0.9 }, { ok: false }],
    ['default(result, 0) < 0.05', null, 0.1],
    ['max(result) < 0.05', [0.01, 0.04], [0.01, 0.05]],
    ['len(result) > 0 && result[0] >= 0.95', [1], []],
    ['len(result) == 0 || result[0] >= 0.95', [], [0]],
    ['isNaN(result) || result >= 0.95', Number.NaN, 0.5],
    ['isInf(result)', -Infinity, 1],
    ['isNil(result) or result < 1', null, 2],
    ['all(result, # < 1000)', [1, 999], [1, 1000]],
    ['all(result[0].Values, {# <= 0.01})', [{ Values: [0.01] }], [{ Values: [0, 1] }]],
    ['all(result.service_apdex.values.values, {asFloat(.value) >= 9900})', apdex('9900'), apdex('9899.5')],
    ['asInt(result) in 200..299', '204', '500'],
    ['result.state not in ["down", "unknown"]', { state: 'up' }, { state: 'down' }],
    ['result matches "^v\\\\d+$"', 'v12', 'v1x'],
    ['result?.a?.b ?? false', { a: { b: true } }, {}],
    ['result.error not contains "fatal"', {}, { error: 'a fatal one' }],
    ['0 < result < 1', 0.5, 1],
    ['let top = max(result); top - min(result) < 2', [1, 2], [1, 3]],
    ['result | filter(# > 1) | len() == 1', [1, 2], [2, 3]],
    ['mean(result[-2:]) == 2.5', [9, 2, 3], [2, 3, 9]],
    ['date(result) > now() - duration("1h")', '2029-12-31T23:30:00Z', '2029-12-31T22:30:00Z'],
    ['result == ""', '', 'error'],
  ])('%s', (condition, good, bad) => {
    expect(verdict(condition, good)).toEqual({ phase: 'Successful' });
    expect(verdict(condition, bad)).toEqual({ phase: 'Failed' });
  });

  test.each([
    '1 + 2 * 3 == 7',
    '2 ** 3 ** 2 == 512',
    '-2 ** 2 == -4',
    '7 / 2 == 3.5',
    '10 - 4 - 3 == 3',
    'true || false && false',
    '(false ? 1 : true ? 2 : 3) == 2',
    'not (1 > 2)',
    'sum([1, 2, 3]) == 6 && median([1, 9, 2, 4]) == 3',
    'reduce([1, 2, 3], #acc * #, 2) == 12',
    'sort([3, 10, 2]) == [2, 3, 10]',
    '{a: 1}.a == 1 && "a" in {a: 1}',
    '"abc" contains "b" && "abc" startsWith "a" && upper("a") + "b" == "Ab"',
  ])('%s holds', (condition) => expect(verdict(condition, 1).phase).toBe('Successful'));
});

test.each([
  [undefined, undefined, 'Successful'],
  [undefined, 'true', 'Failed'],
  [undefined, 'false', 'Successful'],
  ['true', 'true', 'Failed'],
  ['true', 'false', 'Successful'],
  ['false', 'false', 'Inconclusive'],
  ['result', undefined, 'Error'],
  ['true', 'result.x', 'Error'],
])('success %s with failure %s is %s', (success, failure, phase) => {
  expect(verdict(success, 1, failure).phase).toBe(phase);
});

test.each([
  ['all(result, # < 1)', undefined, []],
  ['mean(result) < 1', undefined, []],
  [undefined, 'any(result, # > 1)', []],
  [undefined, 'result[0] > 1', [Number.NaN]],
  [undefined, 'result == 1', null],
])('no data does not pass success %s, failure %s on %j', (success, failure, result) => {
  expect(verdict(success, result, failure)).toEqual({
    phase: 'Error',
    message: expect.stringMatching(/no data/),
  });
});

test('a result of the wrong type does not slip past a failure condition', () => {
  expect(verdict(undefined, '<html>', 'result == false').message).toMatch(/mismatched types string and bool/);
});

test("a condition sees only data, none of JavaScript's own fields", () => {
  expect(verdict('result.constructor == nil && result.__proto__ == nil', { a: 1 }).phase).toBe('Successful');
});

test.each([
  ['len(1..1000000000) > 0', /too much work/],
  ['all(1..5000, all(1..5000, # > 0))', /too much work/],
  ['len(reduce(1..60, #acc + #acc, "ab")) > 0', /too much work/],
  [`${'('.repeat(100)}true${')'.repeat(100)}`, /nested too deeply/],
  [`true${' && true'.repeat(600)}`, /over 4096 characters/],
])('evaluation is bounded: case %#', (condition, message) => {
  expect(verdict(condition, 1)).toEqual({ phase: 'Error', message: expect.stringMatching(message) });
});

test('any run of tokens gives a verdict, never a crash', () => {
  const words =
    'result # . [ ] ( ) { } , 0 1 -1 "a" nil true + * % .. == < in ?? ? : ! | len all max sort now x';
  const text = fc.array(fc.constantFrom(...words.split(' ')), { minLength: 1, maxLength: 9 });
  fc.assert(
    fc.property(text, fc.jsonValue(), (tokens, result) => {
      expect(verdict(tokens.join(' '), result).phase).toMatch(/^(Successful|Failed|Error)$/);
    }),
    { seed: 5, numRuns: 3000 },
  );
});

test.each([
  ['result[0] >=', 'expected a value but found the end at character 13'],
  ['reslt > 1', 'unknown name reslt at character 1'],
  ['lenn(result) > 1', 'unknown function lenn at character 1'],
  ['result == "a', 'unclosed string at character 11'],
])('%s is a syntax error', (text, message) => {
  expect(() => parseExpression(text, ['result'])).toThrow(message);
});

describe('validation, which lint and apply use', () => {
  const problems = (metric) =>
    problemsOf({ ...KINDS.analysisTemplate, metadata: { name: 't' }, spec: { metrics: [metric] } })
      .map(describeProblem)
      .join('\n');

  test.each([
    [{ successCondition: 'result[0] >= ' }, /metrics\[0\]\.successCondition.*expected a value/],
    [{ failureCondition: 'result >> {{args.limit}}' }, /failureCondition/],
    [{ count: 2 }, /interval/],
    [{ interval: '5 minutes' }, /interval.*not a duration/],
    [{ failureLimit: -1 }, /cannot both be disabled/],
    [{ provider: { wavefront: { query: 'x' } } }, /wavefront.*not supported/],
    [{ provider: { newRelic: {} } }, /newRelic.query.*required/],
    [{ provider: { influxdb: {} } }, /influxdb.query.*required/],
    [{ provider: { graphite: { query: 'target=x' } } }, /graphite.address.*required/],
    [{ provider: { graphite: { address: 'http://graphite', query: 'x' } } }, /query.*names no target/],
    [check({}, { url: 'ftp://example.com' }), /url.*http or https/],
    [check({}, { jsonPath: '$.a' }), /jsonPath.*braces/],
    [check({}, { headers: [{ key: 'Host', value: 'a' }] }), /headers\[0\]\.key.*set by Sluice/],
  ])('names the field in %j', (fields, message) => expect(problems(check(fields))).toMatch(message));

  test('leaves room for arguments', () => {
    const fields = {
      count: '{{args.n}}',
      interval: '{{args.every}}',
      successCondition: 'result > {{args.x}}',
    };
    expect(problems(check(fields, { url: '{{args.url}}' }))).toBe('');
  });
});

test.each([
  ['{$}', undefined],
  ['{$.data.ok}', true],
  ['{.data.ok}', true],
  ["{$['a.b']}", 1],
  ['{$.checks[-1].name}', 'db'],
  ['{$.checks[*].name}', 'web'],
  ['{$.checks[?(@.name=="db")].ms}', 40],
  ['{$.checks[?(@.ms > 10)].name}', 'db'],
  ['{$..ms}', 5],
])('the JSON path %s finds its first match', (path, found) => {
  const checks = [
    { name: 'web', ms: 5 },
    { name: 'db', ms: 40 },
  ];
  const body = { data: { ok: true }, 'a.b': 1, checks };
  expect(firstMatch(parseJsonPath(path), body)).toEqual(found ?? body);
});
