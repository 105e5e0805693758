import { type KubeObject, refOf } from './kube.ts';
import type { PatchOp, Write } from './write.ts';

/**
 * A ReplicaSet's or a Deployment's version changes with every pod, which would starve a write conditional on it.
 * Its generation and annotations are all that a plan depends on, so the patch tests those (law 5).
 */
export function patchOf(object: KubeObject, changes: readonly PatchOp[], reason: string): Write {
  const { uid, generation, annotations, resourceVersion } = object.metadata;
  const tested =
    annotations && generation !== undefined ? { uid, generation, annotations } : { resourceVersion };
  const tests = Object.entries(tested).map(
    ([field, value]): PatchOp => ({ op: 'test', path: `/metadata/${field}`, value }),
  );
  return { op: 'patch', ref: refOf(object), ops: [...tests, ...changes], reason };
}

export const setting = (path: string, value: unknown): PatchOp => ({ op: 'add', path, value });

export function testedGenerationOf(write: Write): number | undefined {
  const test = write.op === 'patch' && write.ops.find(({ path }) => path === '/metadata/generation');
  return test && test.op === 'test' ? Number(test.value) : undefined;
}
