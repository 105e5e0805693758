import { expect, test } from 'vitest';
import { handBackOf } from '../../../lib/core/kube/ownership.ts';
import { service } from '../../support/builders.ts';

const SELECTOR = { 'f:spec': { 'f:selector': {} } };
const MARKS = { 'f:metadata': { 'f:annotations': { '.': {}, 'f:sluice/epoch.1': {} } } };
const entry = (manager: string, operation: string, fieldsV1: object = { 'f:spec': { 'f:ports': {} } }) => ({
  manager,
  operation,
  fieldsV1,
});
const HELM = entry('helm', 'Apply');

const handedBack = (...managedFields: object[]) =>
  handBackOf({ ...service('web'), metadata: { name: 'web', managedFields } })?.ops.at(-1).value;

test.each(['sluice', 'rollouts-controller', 'gatewayAPI', 'openshift', 'kubectl-argo-rollouts'])(
  '%s keeps only its marks',
  (manager) => {
    const after = handedBack(HELM, entry(manager, 'Update', { ...MARKS, ...SELECTOR }));
    expect(after).toEqual([HELM, entry(manager, 'Update', MARKS)]);
    expect(handedBack(...after)).toBeUndefined();
  },
);

test.each([
  ['Helm 3', [entry('helm', 'Update')]],
  ['client-side kubectl', [entry('kubectl-client-side-apply', 'Update')]],
  ['sluice apply', [entry('sluice-manifests', 'Apply')]],
  ['Flux, which forces', [entry('kustomize-controller', 'Apply')]],
  ['Argo CD, which ignores by owner', [entry('argocd-controller', 'Apply')]],
  ['Argo CD after Helm', [HELM, entry('argocd-controller', 'Update')]],
])('nothing is handed back to %s', (_, entries) => {
  expect(handedBack(...entries, entry('sluice', 'Update', SELECTOR))).toBeUndefined();
});

test("a person's own edit goes on conflicting", () => {
  expect(handedBack(HELM, entry('kubectl-edit', 'Update', SELECTOR))).toBeUndefined();
});

test('an applier whose only field was taken gets its entry back', () => {
  const owned = (...managedFields: object[]) => ({
    ...service('web'),
    metadata: { name: 'web', managedFields },
  });
  const kubectl = entry('kubectl', 'Apply', SELECTOR);
  const write = handBackOf(owned(entry('sluice', 'Update', SELECTOR)), owned(kubectl));
  expect(write.ops.at(-1).value).toEqual([kubectl]);
});
