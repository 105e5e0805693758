import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { secondsOf } from '../../../lib/core/kube/duration.ts';
import { millisOf } from '../../../lib/core/kube/quantity.ts';

const check = (...property) => fc.assert(fc.property(...property), { seed: 1, numRuns: 1000 });
const madeOf = (letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 8 });

describe('a duration', () => {
  test.each([
    [0, 0],
    [30, 30],
    ['30', 30],
    ['+30s', 30],
    ['1h30m', 5400],
    ['30m1h', 5400],
    ['1.5h', 5400],
    ['4.1m', 246],
    ['.5s', 0.5],
    ['1.s', 1],
    ['250ms', 0.25],
    ['1500µs', 0.0015],
    ['2562047h', 9_223_369_200],
  ])('of %j is %d seconds', (value, seconds) => expect(secondsOf(value)).toBe(seconds));

  test.each([
    '',
    's',
    '.s',
    '1d',
    '1H',
    '-1s',
    -1,
    1.5,
    '1.5',
    '1h30',
    '1 s',
    '1s\n',
    '1e3s',
    '2562048h',
    '９s',
  ])('of %j is refused', (value) => expect(secondsOf(value)).toBeUndefined());

  test('is the sum of its terms', () => {
    const term = fc.tuple(
      fc.nat(9999),
      fc.constantFrom(['ms', 1], ['s', 1000], ['m', 60_000], ['h', 3_600_000]),
    );
    check(fc.array(term, { minLength: 1, maxLength: 5 }), (terms) => {
      const ms = terms.reduce((sum, [count, [, each]]) => sum + count * each, 0);
      expect(secondsOf(terms.map(([count, [unit]]) => count + unit).join(''))).toBe(ms / 1000);
    });
  });

  test("is read from just those texts that fit Go's grammar, or are digits", () => {
    const grammar = /^\+?(\d+|((\d+\.?\d*|\.\d+)([num]?s|m|h))+)$/;
    check(madeOf(['1', '0', '5', '.', 's', 'm', 'h', 'ms', 'n', '+', '-', ' ']), (text) => {
      fc.pre(!/\d{7}h/.test(text));
      expect(secondsOf(text) >= 0).toBe(grammar.test(text));
    });
  });
});

describe('a quantity', () => {
  test.each([
    ['500m', 500n],
    [0.5, 500n],
    ['.5', 500n],
    ['+1.', 1000n],
    ['1Ki', 1_024_000n],
    ['1.5Gi', 1_610_612_736_000n],
    ['129e6', 129_000_000_000n],
    ['1E', 10n ** 21n],
    ['1E3', 1_000_000n],
    ['1n', 1n],
    ['0.0011', 2n],
  ])('of %j is %d thousandths', (value, millis) => expect(millisOf(value)).toBe(millis));

  test.each(['', '.', 'Mi', '1GB', '1K', '1ki', '1 Gi', '1e', '1e999999999', '1,5'])(
    'of %j is refused',
    (value) => expect(millisOf(value)).toBeUndefined(),
  );

  test('is the same in every unit', () => {
    check(fc.bigInt(0n, 10n ** 9n), (n) => {
      const decimal = [`${n}k`, `${n}e3`, `${n * 1000n}`, `${n * 10n ** 6n}m`, `${n * 10n ** 12n}n`];
      expect(new Set(decimal.map(millisOf))).toEqual(new Set([n * 10n ** 6n]));
      const binary = [`${n}Mi`, `${n * 1024n}Ki`, `${n * 1024n ** 2n}`];
      expect(new Set(binary.map(millisOf))).toEqual(new Set([n * 1024n ** 2n * 1000n]));
    });
  });

  test("is read from just those texts that fit Kubernetes' grammar and have no minus sign in front", () => {
    const grammar = /^\+?(\d+\.?\d*|\.\d+)([KMGE]i|[nmkMGE]|[eE][+-]?\d\d?)?$/;
    check(madeOf([...'0019.+-eEKMGimnk']), (text) => {
      expect(millisOf(text) !== undefined).toBe(grammar.test(text));
    });
  });
});
