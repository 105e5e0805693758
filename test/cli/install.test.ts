import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { crds } from '../../lib/core/api/crds.ts';
import { portableRules } from '../../lib/operations/rules.ts';
import { World } from '../support/world.ts';
import { kubeconfigOf, run } from './rig.ts';

/** As kubectl reads it, which is by YAML 1.1. The kubeconfig does not exist. */
async function printed(flags = '') {
  const { code, out, err } = await run(`install --print --kubeconfig absent ${flags}`);
  expect([code, err]).toEqual([0, '']);
  return parseAllDocuments(out, { version: '1.1' }).map((document) => document.toJS());
}

const definitionsIn = (objects) => objects.filter(({ kind }) => kind === 'CustomResourceDefinition');

test('--print writes what an install applies, with no cluster, as YAML or as a JSON List', async () => {
  const objects = await printed();
  expect(objects).toMatchObject([...crds(), ...portableRules()]);
  expect(await printed('-o json')).toEqual([{ apiVersion: 'v1', kind: 'List', items: objects }]);
});

test('no GitOps tool may prune a printed CRD, which would delete every Rollout', async () => {
  expect(definitionsIn(await printed()).map(({ metadata }) => metadata.annotations)).toMatchObject(
    crds().map(() => ({
      'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
      'kustomize.toolkit.fluxcd.io/prune': 'disabled',
      'helm.sh/resource-policy': 'keep',
    })),
  );
});

test("--keep-argo-crds prints all but the CRDs that would replace Argo's", async () => {
  const objects = await printed('--keep-argo-crds');
  expect(definitionsIn(objects).map(({ metadata }) => metadata.name)).toEqual([
    'releasepolicies.sluice.dev',
    'releaseapprovals.sluice.dev',
  ]);
  expect(objects.slice(2)).toEqual(portableRules());
});

test('someone who is refused is told who can install', async () => {
  const prod = new World();
  prod.embedded.intercept = ({ path }) =>
    path.includes('customresourcedefinitions') ? { status: 403, headers: {}, body: 'forbidden' } : undefined;
  const { code, err } = await run(['install', '--kubeconfig', await kubeconfigOf({ prod })]);
  expect([code, err]).toEqual([1, expect.stringMatching(/HTTP 403.*cluster's administrator/s)]);
});
