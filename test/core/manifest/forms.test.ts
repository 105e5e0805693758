import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { entriesOf } from '../../../lib/core/manifest/documents.ts';
import { bytesOf, httpEventOf } from '../../../lib/lambda/http/event.ts';
import { rollout, steps } from '../../support/builders.ts';
import { CLEAN, objectsIn, warningsIn } from './reading.ts';

const SERVICE = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name: 'web' },
  spec: { selector: { app: 'web' } },
};
const ROLLOUT = rollout('canary', {
  annotations: { note: 'café ☕\nsecond line\n' },
  steps: steps(20, '30s'),
});
const OBJECTS = [SERVICE, ROLLOUT];

const crlf = CLEAN.replaceAll('\n', '\r\n');
const utf16 = (text) => Buffer.from(text, 'utf16le');
const list = (items) => ({ apiVersion: 'v1', kind: 'List', metadata: { resourceVersion: '' }, items });
const untyped = ({ apiVersion, kind, ...item }) => ({ apiVersion, kind: `${kind}List`, items: [item] });
const viaGateway = (body) => bytesOf(httpEventOf({ method: 'POST', path: '/', body }));

function exported(object, annotations, spec, status) {
  const metadata = {
    ...object.metadata,
    uid: '0b7d6a52-7c4e-4d0a-9d53-0f6a1c1e2a01',
    resourceVersion: '81',
    generation: 3,
    creationTimestamp: '2026-01-02T03:04:05Z',
    finalizers: ['example.test/hold'],
    ownerReferences: [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'gone', uid: 'gone' }],
    managedFields: [{ manager: 'kubectl', fieldsV1: { 'f:spec': { '.': {} } } }],
    annotations: {
      ...object.metadata.annotations,
      ...annotations,
      'kubectl.kubernetes.io/last-applied-configuration': `${JSON.stringify(object)}\n`,
    },
  };
  return { ...object, metadata, spec: { ...object.spec, ...spec }, status };
}

const EXPORTED = list([
  exported(
    SERVICE,
    { 'argo-rollouts.argoproj.io/managed-by-rollouts': 'web', 'sluice/epoch': '4' },
    {
      clusterIP: '10.96.0.7',
      clusterIPs: ['10.96.0.7'],
      selector: { app: 'web', 'rollouts-pod-template-hash': 'old' },
    },
    { loadBalancer: {} },
  ),
  exported(ROLLOUT, { 'sluice/state': '{"v":1}', 'rollout.argoproj.io/revision': '3' }, {}, { abort: true }),
]);

test.each([
  ['a clean file', CLEAN],
  ['no final newline', CLEAN.trimEnd()],
  ['CRLF', crlf],
  ['CRLF converted twice', CLEAN.replaceAll('\n', '\r\r\n')],
  ['CR', CLEAN.replaceAll('\n', '\r')],
  ['a byte-order mark', `\ufeff${CLEAN}`],
  ['joined files, each with a byte-order mark', `\ufeff${CLEAN.replace('---', '\ufeff---')}`],
  ["PowerShell's UTF-16", utf16(`\ufeff${crlf}`)],
  ['big-endian UTF-16', utf16(`\ufeff${CLEAN}`).swap16()],
  [
    "Helm's empty documents",
    `---\n# Source: a.yaml\n---\n\n---\n${CLEAN}---\n# Source: b.yaml\n---\nnull\n---\n`,
  ],
  ['comments after separators', CLEAN.replace('---', '--- # the Rollout')],
  ['directives and document ends', `%YAML 1.1\n---\n${CLEAN.replace('---', '...\n%YAML 1.2\n---')}...\n`],
  [
    'anchors',
    CLEAN.replace('matchLabels: {', 'matchLabels: &pods {').replace('labels: {app: web}', 'labels: *pods'),
  ],
  [
    'merge keys',
    CLEAN.replace('matchLabels: {', 'matchLabels: &pods {')
      .replace('labels: {app: web}', 'labels: {<<: [*pods, {app: loses}]}')
      .replace('  replicas: 4', '  <<: {replicas: 1}\n  replicas: 4'),
  ],
  [
    'fields left empty by a template',
    CLEAN.replace('  replicas', '  minReadySeconds:\n  paused: ~\n  replicas'),
  ],
  ['kind: List', stringify(list(OBJECTS))],
  ['a List in a List', stringify(list([list([SERVICE]), list(null), ROLLOUT]))],
  ["the API server's typed lists", OBJECTS.map((object) => stringify(untyped(object))).join('---\n')],
  ['JSON indented with tabs', JSON.stringify(list(OBJECTS), null, '\t')],
  ['a JSON array', JSON.stringify(OBJECTS)],
  ["jq's stream of JSON objects", OBJECTS.map((object) => JSON.stringify(object, null, 2)).join('\n')],
  ['JSON documents between separators', OBJECTS.map((object) => JSON.stringify(object)).join('\n---\n')],
  ['kubectl get -o yaml', stringify(EXPORTED, { indentSeq: false })],
  ['kubectl get -o json', JSON.stringify(EXPORTED, null, 4)],
  ['a text body from API Gateway', viaGateway(CLEAN)],
  ['a base64 body from API Gateway', viaGateway(utf16(`\ufeff${crlf}`))],
])('%s gives the same objects, and no warning', (_, input) => {
  expect(objectsIn(input)).toEqual(OBJECTS);
  expect(warningsIn(input)).toEqual([]);
});

test('a replacement character that was written in UTF-8 is kept', () => {
  expect(entriesOf(Buffer.from('a: \ufffd')).entries[0].value).toEqual({ a: '\ufffd' });
});

test('backslashes in a long block that starts with a quote are not escapes', () => {
  const block = `"${'\\d'.repeat(30_000)}"\n`;
  expect(entriesOf(Buffer.from(`--- |\n${block}`)).entries[0].value).toBe(block);
});

test('a headless Service stays headless when it is exported', () => {
  const [service] = objectsIn(stringify(exported(SERVICE, {}, { clusterIP: 'None' })));
  expect(service.spec.clusterIP).toBe('None');
});

test('a merge below a key overwrites it, as in kubectl, with a warning', () => {
  const text = CLEAN.replace('  replicas: 4', '  replicas: 4\n  <<: {replicas: 1}');
  expect(objectsIn(text)[1].spec.replicas).toBe(1);
  expect(warningsIn(text)).toEqual([
    expect.stringMatching(/^document 2, line 17: the << below overwrites "replicas"/),
  ]);
});

test('a placeholder without quotes is its text, with a warning', () => {
  const { entries, warnings } = entriesOf(Buffer.from('a: {{args.hash}}'));
  expect(entries[0].value).toEqual({ a: '{{args.hash}}' });
  expect(warnings).toMatchObject([{ line: 1, message: 'kubectl cannot read {{args.hash}} without quotes' }]);
});
