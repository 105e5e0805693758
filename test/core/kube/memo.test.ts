import { expect, test, vi } from 'vitest';
import { memoOf } from '../../../lib/core/kube/memo.ts';
import { resolvedSpecOf } from '../../../lib/core/snapshot/spec.ts';
import { blueGreen } from '../../support/builders.ts';

test('an answer is computed once, until a million characters of others have pushed it out', () => {
  const compute = vi.fn((text: string) => text.length);
  const lengthOf = memoOf(compute);
  expect([lengthOf('web'), lengthOf('web'), compute.mock.calls.length]).toEqual([3, 3, 1]);
  for (const letter of 'abc') lengthOf(letter.repeat(500_000));
  expect([lengthOf('web'), compute.mock.calls.length]).toEqual([3, 5]);
});

test('a spec is judged again when it or a setting changes, but not when the state does', () => {
  const rollout = blueGreen().at(-1);
  const annotated = (annotations) => ({ ...rollout, metadata: { ...rollout.metadata, annotations } });
  const { spec } = resolvedSpecOf(annotated({ 'sluice/state': '1' }), undefined);
  expect(resolvedSpecOf(annotated({ 'sluice/state': '2' }), undefined).spec).toBe(spec);
  expect(resolvedSpecOf(annotated({ 'sluice/settle-seconds': 'soon' }), undefined).problems).toEqual([
    expect.stringContaining('sluice/settle-seconds'),
  ]);
  expect(resolvedSpecOf({ ...rollout, spec: { ...rollout.spec, replicas: -1 } }, undefined).problems).toEqual(
    [expect.stringContaining('spec.replicas')],
  );
});
