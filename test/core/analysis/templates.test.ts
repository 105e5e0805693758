import { expect, test } from 'vitest';
import { checkProblems } from '../../../lib/core/analysis/check/problems.ts';
import { argumentsOf } from '../../../lib/core/analysis/rollout-arguments.ts';
import { runSpecOf } from '../../../lib/core/analysis/templates.ts';
import { KINDS } from '../../../lib/core/kube/kube.ts';
import { observeCheckObjects } from '../../../lib/reconcile/step/check-objects.ts';
import { check, Rig, secretArg } from '../../support/analysis-rig.ts';
import { rollout } from '../../support/builders.ts';

const refs = (...names: string[]) => names.map((templateName) => ({ templateName }));

async function checkObjectsFor(specs: Record<string, object>, analysis: object, slot = 'step') {
  const rig = new Rig();
  for (const [name, spec] of Object.entries(specs)) {
    if (name.startsWith('cluster'))
      rig.put(KINDS.clusterAnalysisTemplate, name, { spec }, { namespace: undefined });
    else rig.put(KINDS.analysisTemplate, name, { spec });
  }
  const { spec } = rollout('canary', slot === 'step' ? { steps: [{ analysis }] } : { analysis });
  const owner = rig.put(KINDS.rollout, 'web', { spec });
  const checkObjects = await observeCheckObjects(rig.context.cluster, owner, false, (_, read) => read());
  return { ...checkObjects, problems: checkProblems(owner, checkObjects) };
}

test('nested templates of both kinds merge once each, and a Rollout overrides only what they declare', async () => {
  const shared = { templateName: 'cluster', clusterScope: true };
  const specs = {
    a: {
      metrics: [check({ name: 'a' })],
      args: [{ name: 'x', value: '1' }],
      templates: [...refs('b'), shared],
    },
    b: {
      metrics: [check({ name: 'b' })],
      args: [{ name: 'x' }, { name: 'y', value: '2' }],
      templates: refs('a'),
    },
    cluster: { metrics: [check({ name: 'c' })], args: [secretArg('key')], dryRun: [{ metricName: 'c' }] },
  };
  const args = ['y', 'key', 'undeclared'].map((name) => ({ name, value: 'given' }));
  const order = { templates: [...refs('a'), shared], args };
  const { templates, problems } = await checkObjectsFor(specs, order);
  expect(problems).toEqual([]);
  expect(runSpecOf(order, templates)).toMatchObject({
    metrics: [{ name: 'a' }, { name: 'b' }, { name: 'c' }],
    args: [{ name: 'x', value: '1' }, { name: 'y', value: 'given' }, secretArg('key')],
    dryRun: [{ metricName: 'c' }],
  });
});

test.each([
  [{}, /AnalysisTemplate 'b' not found/],
  [{ b: { metrics: [check()] } }, /same name 'check'/],
  [{ b: { args: [{ name: 'x', value: '2' }] } }, /`x` specified multiple times/],
  [{ b: { args: [{ name: 'y' }] } }, /args.y was not resolved/],
  [{ b: { metrics: [check({ name: 'b', interval: '1m' })] } }, /"b" runs indefinitely/],
])('a step that could not run is found before the release: case %#', async (more, message) => {
  const specs = { a: { metrics: [check()], args: [{ name: 'x', value: '1' }] }, ...more };
  const { problems } = await checkObjectsFor(specs, { templates: refs('a', 'b') });
  expect(problems).toEqual([expect.stringMatching(message)]);
  expect(problems[0]).toMatch(/^spec\.strategy\.canary\.steps\[0\]\.analysis: /);
});

test('a background analysis may run indefinitely', async () => {
  const specs = { a: { metrics: [check({ interval: '1m' })] } };
  expect((await checkObjectsFor(specs, { templates: refs('a') }, 'background')).problems).toEqual([]);
});

test.each([
  [{ podTemplateHashValue: 'Stable' }, 'aaa'],
  [{ podTemplateHashValue: 'Latest' }, 'bbb'],
  [{ fieldRef: { fieldPath: 'metadata.name' } }, 'web'],
  [{ fieldRef: { fieldPath: "metadata.annotations['team.io/name']" } }, 'shop'],
  [{ fieldRef: { fieldPath: "metadata.labels['absent']" } }, ''],
  [{ fieldRef: { fieldPath: 'spec.template.spec.containers[0].image' } }, 'shop/web:red'],
])('valueFrom %j is "%s"', (valueFrom, value) => {
  const owner = rollout('canary', { annotations: { 'team.io/name': 'shop' } });
  expect(
    argumentsOf([{ name: 'x', valueFrom }], { rollout: owner, stable: 'aaa', candidate: 'bbb' }),
  ).toEqual([{ name: 'x', value }]);
});
