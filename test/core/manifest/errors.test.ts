import { expect, test } from 'vitest';
import { readManifests } from '../../../lib/core/manifest/read.ts';
import { CLEAN, errorsIn } from './reading.ts';

const ROLLOUT = 'document 2 (Rollout/web)';
const NEEDS_MARK = /^document 1, line 1: .*save the file as UTF-8 text; UTF-16 needs a byte-order mark/;

test.each([
  [
    'replicas: 4',
    'replica: 4',
    `${ROLLOUT}, line 17: spec.replica: is not a known field; did you mean "replicas"?`,
  ],
  [
    'replicas: 4',
    'replicas: "4"',
    `${ROLLOUT}, line 17: spec.replicas: must be a whole number, not the string "4"; remove the quotes`,
  ],
  [
    'setWeight: 20',
    'setWeight: 120',
    `${ROLLOUT}, line 30: spec.strategy.canary.steps[0].setWeight: is 120; use a weight from 0 to 100`,
  ],
  [
    '30s',
    '1d',
    `${ROLLOUT}, line 31: spec.strategy.canary.steps[1].pause.duration: is not a duration; write it like 30s, 10m or 1h30m; there is no unit for days`,
  ],
  [
    '      steps:',
    '      maxSurge: 1\n    steps:',
    `${ROLLOUT}, line 30: spec.strategy.steps: is not a known field; move it under spec.strategy.canary`,
  ],
  [
    '          image: shop/web:red\n',
    '',
    `${ROLLOUT}, line 25: spec.template.spec.containers[0].image: is required; set it to a string`,
  ],
  [
    'labels: {app: web}',
    'labels: {app: web, beta: yes}',
    `${ROLLOUT}, line 22: spec.template.metadata.labels.beta: must be a string, not true; put the value in quotes`,
  ],
  [
    'kind: Rollout',
    'kind: Rolout',
    'document 2 (Rolout/web), line 9: kind: cannot be "Rolout"; did you mean "Rollout"?',
  ],
  [
    'argoproj.io/v1alpha1',
    'apps/v1',
    `${ROLLOUT}, line 8: apiVersion: cannot be "apps/v1" for a Rollout; use argoproj.io/v1alpha1`,
  ],
  [
    '  name: web\nspec',
    '  name: Web\nspec',
    'document 1 (Service/Web), line 4: metadata.name: is not a valid name; use lower-case letters, digits, "-" and "."',
  ],
  [
    '  annotations:',
    '  annotation:',
    `${ROLLOUT}, line 12: metadata.annotation: is not a known field; did you mean "annotations"?`,
  ],
  [
    '---\n',
    '',
    'document 1, line 7: the key "apiVersion" appears twice in the same map; remove one; if a new object starts here, put a line of --- above it',
  ],
  ['kind: Service', 'kind: service', /^document 1 \(service\/web\), line 2: kind: .*did you mean "Service"/],
  ['kind: Service', 'kind: List', /^document 1 \(List\/web\), line 1: items: must be a list/],
  ['  replicas', '\treplicas', /^document 2, line 17: this is not valid YAML.*; indent with spaces$/],
  ['  replicas', '\u00a0\u00a0replicas', /^document 2, line 1[67]: .*no-break spaces/],
  ['replicas: 4', 'replicas: {{ .Values.replicas }}', /^document 2, line 17: .*render/],
  ['shop/web:red', '"shop/web:red', /^document 2, line \d+: .*check quotes/],
  ['shop/web:red', '*image', /^document 2, line 26: the alias "image" has no finished anchor; define it/],
  [
    'matchLabels: {app: web}',
    'matchLabels: &a {app: *a}',
    /^document 2, line 19: the alias "a" has no finished anchor/,
  ],
  ['shop/web:red', '!Ref image', /^document 2, line 26: the tag "!Ref" cannot be used here/],
  [
    'replicas: 4',
    'replicas: 12345678901234567890',
    /^document 2, line 17: .*cannot be kept exactly; put it in quotes/,
  ],
  ['replicas: 4', '__proto__: {replicas: 4}', /^document 2, line 17: a key cannot be "__proto__"/],
  ['replicas: 4', '<<: 4', /^document 2, line 17: << can merge only maps/],
  ['replicas: 4', 'replicas: \u001b[31m4', /^document 2, line 17: there is a control character \(U\+001B\)/],
  [
    '  replicas: 4',
    '<<<<<<< HEAD\n  replicas: 4\n=======\n  replicas: 5\n>>>>>>> main',
    /^document 2, line 17: .*merge conflict/,
  ],
])('%j written as %j is placed and explained', (right, wrong, error) => {
  const expected = [typeof error === 'string' ? error : expect.stringMatching(error)];
  const text = CLEAN.replace(right, wrong);
  expect(errorsIn(text)).toEqual(expected);
  expect(errorsIn(Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le'))).toEqual(expected);
});

test.each([
  ['nothing', '', /^document 1, line 1: there is no object here/],
  ['only comments', '---\n# Source: a.yaml\n---\n', /there is no object here/],
  ['plain text', 'Error: chart not found', /apiVersion: is required/],
  [
    'Latin-1',
    Buffer.from(CLEAN.replace(' ☕', ''), 'latin1'),
    /^document 2, line 14: this is not valid UTF-8; save/,
  ],
  ['UTF-16 with no mark', Buffer.from(CLEAN, 'utf16le'), NEEDS_MARK],
  ['big-endian UTF-16 with no mark', Buffer.from(CLEAN, 'utf16le').swap16(), NEEDS_MARK],
  ['UTF-32', Buffer.from([0xff, 0xfe, 0, 0, 0x61, 0, 0, 0]), NEEDS_MARK],
  ['cut-off UTF-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le').subarray(0, -1), /line 31: .*save the file/],
  ['a bad directive with no document', '%YAML one\n', /line 1: .*Unsupported YAML version/],
  ['a Markdown block', `\`\`\`yaml\n${CLEAN}\`\`\`\n`, /line 1: .*came from Markdown/],
  ['JSON with a comment', '// web\n{\n"kind": "List"\n}', /line 1: .*remove the comment/],
  ['gzip', Buffer.from([0x1f, 0x8b, 8, 0]), /save the file as UTF-8 text/],
  ['cut-off JSON', '{\n"kind": "List",\n"items": [', /^document 1, line 3: this is not valid YAML or JSON/],
])('%s is refused', (_, input, error) => {
  expect(errorsIn(input)[0]).toMatch(error);
});

test('kinds of other projects pass, however near their names', () => {
  const others = [
    ['argoproj.io/v1alpha1', 'Application'],
    ['gateway.networking.k8s.io/v1alpha2', 'UDPRoute'],
    ['rollouts.kruise.io/v1beta1', 'Rollout'],
    ['serving.knative.dev/v1', 'Service'],
  ];
  expect(errorsIn(JSON.stringify(others.map(([apiVersion, kind]) => ({ apiVersion, kind }))))).toEqual([]);
});

test('empty documents are not counted, but their lines are', () => {
  const [error] = errorsIn(`---\n# Source: a.yaml\n---\n${CLEAN.replace('replicas', 'replica')}`);
  expect(error).toContain(`${ROLLOUT}, line 20: spec.replica:`);
});

test('an item of a List is placed at its own line', () => {
  const items = CLEAN.replace('replicas', 'replica').split('---\n');
  const text = `kind: List\nitems:\n${items.map((item) => `- ${item.trim().replaceAll('\n', '\n  ')}\n`).join('')}`;
  expect(errorsIn(text)).toEqual([
    expect.stringContaining('document 1 (Rollout/web), line 18: spec.replica:'),
  ]);
});

test('a field that came through an alias is placed where it was written', () => {
  const text = CLEAN.replace('- setWeight: 20', '- &step {setWeight: -1}\n        - *step');
  expect(errorsIn(text).map((error) => /line \d+: \S+/.exec(error)[0])).toEqual([
    'line 30: spec.strategy.canary.steps[0].setWeight:',
    'line 30: spec.strategy.canary.steps[1].setWeight:',
  ]);
});

test('the faults of every document are reported together', () => {
  expect(errorsIn(CLEAN.replace('name: web', 'name: 7').replace('replicas', 'replica'))).toHaveLength(2);
});

test('text that cannot be read gets a 400', () => {
  expect(() => readManifests(Buffer.from('a: ['))).toThrow(expect.objectContaining({ status: 400 }));
});

test('errors still get stacks after a file is refused', () => {
  errorsIn('a: [');
  expect(new Error().stack).toContain('errors.test.ts');
});

test("a user's text cannot break the line of an error, or steer a terminal", () => {
  const wild = '"x\\n\\e[2J\\u009b\\u202e\\u2028"';
  const errors = errorsIn(
    CLEAN.replace('replicas', wild).replace('kind: Service', `kind: Service\n${wild}: 1`),
  );
  expect(errors.at(-1)).toContain('is not a known field');
  expect(errors.join()).not.toMatch(/[\p{C}\u2028]/u);
});
