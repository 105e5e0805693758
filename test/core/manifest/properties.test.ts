import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { entriesOf } from '../../../lib/core/manifest/documents.ts';
import { lint } from '../../../lib/core/manifest/lint.ts';
import { example } from '../../support/builders.ts';
import { ROUTER_NAMES, routerFixture } from '../../support/router-fixtures.ts';
import { CLEAN } from './reading.ts';

/** FUZZ=100 runs a hundred times as many cases, from another seed. */
const FUZZ = Number(process.env.FUZZ ?? 1);
const check = (runs, ...property) =>
  fc.assert(fc.property(...property), { seed: FUZZ, numRuns: runs * FUZZ });

const tricky = fc.constantFrom(
  ...['yes', '0644', '~', '<<', '---', ': ', ' #', '\n', '\t', '"', "'", '\\', '}{', '*a', ' ', 'é', '😀'],
);
const text = fc.oneof(fc.string({ unit: tricky, maxLength: 4 }), fc.string({ maxLength: 8 }));
// The writer drops the quotes from a key of <<.
const key = text.filter((name) => name !== '__proto__' && name !== '<<');
const { fields } = fc.letrec((tie) => ({
  fields: fc.dictionary(key, tie('value'), { maxKeys: 4, noNullPrototype: true }),
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(
      text,
      fc.integer(),
      fc.boolean(),
      fc.constant(null),
      fc.integer().map((n) => n / 8),
    ),
    fc.array(tie('value'), { maxLength: 4 }),
    tie('fields'),
  ),
}));
const documents = fc.array(fields, { minLength: 1, maxLength: 3 });
const valuesIn = (input, encoding) =>
  entriesOf(Buffer.from(input, encoding)).entries.map(({ value }) => value);

test('any JSON objects read back as JSON.parse reads them, in any encoding', () => {
  const encoding = fc.constantFrom('utf8', 'utf16le');
  check(150, documents, fc.constantFrom('', '  ', '\t'), encoding, (values, indent, written) => {
    const json = values.map((value) => JSON.stringify({ value }, null, indent)).join('\n');
    expect(valuesIn(`\ufeff${json}`, written)).toEqual(values.map((value) => ({ value })));
  });
});

test('any values read back from YAML 1.1, in block or flow style, with any line end', () => {
  const style = fc.constantFrom('block', 'flow');
  const quoting = { version: '1.1', defaultKeyType: 'QUOTE_DOUBLE' };
  check(150, documents, style, fc.constantFrom('\n', '\r\n'), (values, collectionStyle, end) => {
    const options = { ...quoting, collectionStyle, defaultStringType: 'QUOTE_DOUBLE' };
    const yaml = values.map((value) => stringify({ value }, options)).join('---\n');
    expect(valuesIn(yaml.replaceAll('\n', end))).toEqual(values.map((value) => ({ value })));
  });
});

function expectPlaced(bytes) {
  const lines = bytes.filter((byte) => byte === 10 || byte === 13).length + 1;
  const { problems, warnings } = lint(bytes);
  for (const { document, line, message, remedy } of [...problems, ...warnings]) {
    expect(document).toBeGreaterThanOrEqual(1);
    expect(line).toBeGreaterThanOrEqual(1);
    expect(line).toBeLessThanOrEqual(lines);
    expect(`${message} ${remedy}`).not.toMatch(/\p{Cc}/u);
    expect(remedy ?? message.startsWith('must '), message).toBeTruthy();
  }
}

test('any bytes get findings with a place and a remedy, never a crash', () => {
  check(300, fc.uint8Array({ maxLength: 60 }), expectPlaced);
});

test('so does a manifest with its text damaged', () => {
  const syntax = [
    ...'[]{}:,-?&*!|>%@#"\'\n\t ',
    '---\n',
    '...\n',
    '<<: ',
    '&a ',
    '*a ',
    '!!map ',
    '? ',
    '%TAG ! x\n',
    '{{args.a}}',
  ];
  const edit = fc.tuple(
    fc.nat(CLEAN.length),
    fc.nat(12),
    fc.string({ unit: fc.constantFrom(...syntax), maxLength: 4 }),
  );
  check(400, fc.array(edit, { minLength: 1, maxLength: 3 }), (edits) => {
    const damaged = edits.reduce(
      (at, [start, cut, put]) => at.slice(0, start) + put + at.slice(start + cut),
      CLEAN,
    );
    expectPlaced(Buffer.from(damaged));
  });
});

const routeRefsIn = (value) =>
  value instanceof Object
    ? Object.keys(value).flatMap((name) => [[value, name], ...routeRefsIn(value[name])])
    : [];

test('so does a manifest with any field set to anything', () => {
  const routed = ROUTER_NAMES.map((router) => {
    const { canary, objects } = routerFixture(router);
    return [
      ...objects,
      example('kept-canary', ({ spec }) => Object.assign(spec.strategy.canary, canary)).at(-1),
    ];
  });
  const files = [example('kept-canary'), example('standby'), ...routed].map((file) => JSON.stringify(file));
  const anything = fc.constantFrom(
    null,
    undefined,
    -1,
    0.5,
    true,
    '',
    'constructor',
    [],
    [null],
    [[]],
    [{}],
    {},
    { a: null },
  );
  check(400, fc.constantFrom(...files), fc.nat(), anything, (file, at, value) => {
    const objects = JSON.parse(file);
    const routeRefs = routeRefsIn(objects);
    const [holder, name] = routeRefs[at % routeRefs.length];
    holder[name] = value;
    expectPlaced(Buffer.from(JSON.stringify(objects)));
  });
});
