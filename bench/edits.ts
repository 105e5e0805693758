/** The edits of an autoscaler and of Argo's kubectl plugin, made straight to the cluster, and timed until they work. */
import type { KubeObject } from '../lib/core/kube/kube.ts';
import type { Arena } from './arena.ts';
import { type Change, isResize, now } from './observer.ts';
import { rolloutRef } from './workloads.ts';

export type Edit = (arena: Arena, name: string) => Promise<number>;

const isOf = (name: string, { metadata }: KubeObject): boolean => metadata.name.split('-')[0] === name;

const versionOf = ({ metadata }: KubeObject): number => Number(metadata.resourceVersion);

function isOnStable({ kind, spec }: KubeObject): boolean {
  if (kind !== 'VirtualService') return false;
  return (spec as { http: { route: { weight?: number }[] }[] }).http[0]?.route[0]?.weight === 100;
}

/** From sending the edit until the watch shows a later change, of that Rollout's objects, that matches. */
async function timed(
  { cluster, namespace, observer }: Arena,
  name: string,
  [subresource, patch]: ['scale' | 'status', object],
  matches: (change: Change) => boolean,
): Promise<number> {
  const seen: Change[] = [];
  // The watch may be ahead of the edit's reply.
  const unhook = observer.onChange(
    (change) => isOf(name, change.object) && matches(change) && seen.push(change),
  );
  const sentAt = now();
  const edited = await cluster.patch(rolloutRef(namespace, name), patch, { subresource });
  const effect = (): Change | undefined => seen.find(({ object }) => versionOf(object) > versionOf(edited));
  await observer.until(`${name} heeds ${JSON.stringify(patch)}`, () => effect() !== undefined);
  unhook();
  return (effect()?.at ?? Number.NaN) - sentAt;
}

export const untilRouteMoves: Edit = (arena, name) =>
  timed(arena, name, ['status', { status: { abort: true } }], ({ object }) => isOnStable(object));

export const untilNextWrite: Edit = (arena, name) =>
  timed(arena, name, ['status', { status: { pauseConditions: null } }], () => true);

export const untilResized: Edit = (arena, name) =>
  timed(arena, name, ['scale', { spec: { replicas: 8 } }], isResize);
