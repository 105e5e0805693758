import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { systemClock } from '../../../lib/cluster/clock.ts';
import { canonical } from '../../../lib/core/kube/digest.ts';
import { entriesOf } from '../../../lib/core/manifest/documents.ts';
import { plainValueOf } from '../../../lib/core/manifest/scalars.ts';
import { EmbeddedCluster } from '../../../lib/local/embedded/cluster.ts';
import { serveEmbedded } from '../../../lib/local/embedded/serve.ts';
import { findTools, TOOLS } from '../../support/tools.ts';

const tools = await findTools(TOOLS.kubectl);

const SCALARS = [
  ...['y', 'Yes', 'on', 'TRUE'].map((text) => [text, true]),
  ...['n', 'NO', 'Off', 'false'].map((text) => [text, false]),
  ...['~', 'null', 'NULL'].map((text) => [text, null]),
  ...[
    'oN',
    'nULL',
    '2026-01-02',
    '2026-01-02T03:04:05Z',
    '1:30',
    '1.2.3',
    '12e4567',
    '0x',
    '_1',
    '25%',
    '=',
  ].map((text) => [text, text]),
  ['0644', 420],
  ['0o644', 420],
  ['089', 89],
  ['0x1F', 31],
  ['-0b101', -5],
  ['1_000', 1000],
  ['+7', 7],
  ['1.10', 1.1],
  ['.5', 0.5],
  ['1e3', 1000],
  ['"yes"', 'yes'],
  ["'0644'", '0644'],
  ['!!str 1.10', '1.10'],
  ['!!int "5"', 5],
  ['!!binary aGk=', 'hi'],
  ['{"<<": {a: 1}}', { '<<': { a: 1 } }],
  ['{a: 1, <<: [{a: 2, b: 2}, {b: 3}], c: 4}', { a: 2, b: 2, c: 4 }],
  ['{on: a, 010: b, 1.50: c}', { true: 'a', 8: 'b', 1.5: 'c' }],
  ['"\\u00e9\\x41\\U0001F600"', 'éA😀'],
];

const read = (text) => entriesOf(Buffer.from(text)).entries[0].value;

test.each(SCALARS)('%s reads as %j', (text, value) => {
  expect(read(`a: ${text}`)).toEqual({ a: value });
});

async function readByKubectl(text) {
  // kubectl is given a cluster of its own, though --local should ask it nothing.
  const served = await serveEmbedded(new EmbeddedCluster({ clock: systemClock, controllers: false }));
  try {
    const args = ['annotate', '--local', '--filename=-', '--output=json', 'read=yes'];
    const running = promisify(execFile)(tools.kubectl, [...args, `--kubeconfig=${served.kubeconfig}`]);
    running.child.stdin.end(text);
    return JSON.parse((await running).stdout);
  } finally {
    await served.close();
  }
}

test.skipIf(!tools)('kubectl reads these, and thousands that look like numbers, the same way', async () => {
  const piece = fc.constantFrom(...'0001789+-._eExXoObBaf:');
  const generated = fc
    .sample(fc.string({ unit: piece, minLength: 1, maxLength: 6 }), { seed: 1, numRuns: 8000 })
    .filter((text) => text !== '-' && !text.endsWith(':') && !(Math.abs(plainValueOf(text)) > 2 ** 53));
  const texts = [...SCALARS.map(([text]) => text), ...new Set(generated)];
  const head = 'apiVersion: example.test/v1\nkind: Sample\nmetadata: {name: sample}\nspec:\n';
  const text = head + texts.map((scalar) => `  - ${scalar}\n`).join('');
  const [ours, theirs] = [read(text).spec, (await readByKubectl(text)).spec];
  const both = texts.map((scalar, index) => [scalar, canonical(ours[index]), canonical(theirs[index])]);
  expect(both.filter(([, mine, other]) => mine !== other)).toEqual([]);
});
