import { expect, test } from 'vitest';
import { asHelm } from '../../../lib/core/kube/as-helm.ts';

const fieldsV1 = {
  'f:metadata': { 'f:annotations': { 'f:chart': {} }, 'f:finalizers': { 'v:"chart"': {} } },
  'f:spec': { 'f:ports': { 'k:{"port":80,"protocol":"TCP"}': { '.': {}, 'f:name': {} } }, 'f:selector': {} },
};
const IDENTITY = { name: 'web', namespace: 'shop', uid: 'u', resourceVersion: '7' };

function applied(change, manager = 'helm', operation = 'Apply') {
  const before = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: {
      ...IDENTITY,
      annotations: { chart: 'a', 'sluice/epoch.1': '2' },
      finalizers: ['balancer', 'chart'],
      managedFields: [{ manager, operation, fieldsV1 }],
    },
    spec: {
      clusterIP: '10.0.0.1',
      ports: [
        { name: 'http', port: 80, protocol: 'TCP', nodePort: 30080 },
        { name: 'debug', port: 81, protocol: 'TCP' },
      ],
      selector: { app: 'web' },
    },
  };
  const after = structuredClone(before);
  change(after);
  return asHelm(before, after);
}

const pin = ({ spec }) => Object.assign(spec.selector, { hash: 'red' });

test("a new selector is applied with all of Helm's fields, no other, and the version that was read", () => {
  expect(applied(pin)).toEqual({
    fieldManager: 'helm',
    body: {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { ...IDENTITY, annotations: { chart: 'a' }, finalizers: ['chart'] },
      spec: { ports: [{ name: 'http', port: 80, protocol: 'TCP' }], selector: { app: 'web', hash: 'red' } },
    },
  });
});

test.each([
  [
    'a new mark, which the next upgrade would remove',
    (one) => pin(one) && Object.assign(one.metadata.annotations, { mark: 'x' }),
  ],
  ["a change to another's field", ({ spec }) => Object.assign(spec, { clusterIP: 'None' })],
  ['a removal, which a second owner would undo', ({ spec }) => delete spec.selector],
])('%s is an ordinary update', (_, change) => {
  expect(applied(change)).toBeUndefined();
});

test.each([
  ['helm', 'Update'],
  ['argocd-controller', 'Apply'],
])('nothing is applied as %s where that wrote by %s', (manager, operation) => {
  expect(applied(pin, manager, operation)).toBeUndefined();
});
