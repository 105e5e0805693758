/** `workloadRef.scaleDown`: the Deployment that a Rollout replaces goes as the Rollout's pods come. */
import type { KubeObject } from '../kube/kube.ts';
import { patchOf, setting } from '../kube/patch.ts';
import type { Write } from '../kube/write.ts';
import type { Revision } from '../model/revision.ts';
import { podsToReturn, type Route, type RouteId, targetOf } from '../model/route.ts';
import type { State } from '../model/state.ts';
import { isSettled } from '../model/state.ts';
import type { Facts } from '../snapshot/facts.ts';

export interface Deployment extends KubeObject {
  spec: { replicas?: number };
  status?: { availableReplicas?: number; observedGeneration?: number };
}

export function replacedBy({
  rollout,
  workload,
}: Pick<Facts, 'rollout' | 'workload'>): Deployment | undefined {
  const mode = rollout.spec?.workloadRef?.scaleDown;
  const replaced = workload?.kind === 'Deployment' && (mode === 'onsuccess' || mode === 'progressively');
  return replaced && !workload.metadata.deletionTimestamp ? (workload as Deployment) : undefined;
}

export const sizeOf = ({ spec }: Deployment): number => spec.replicas ?? 1;

export function hasWorkloadToDrain(facts: Facts): boolean {
  const deployment = replacedBy(facts);
  return deployment !== undefined && sizeOf(deployment) > 0;
}

export function resizing(deployment: Deployment, size: number, reason: string): Write {
  const message = `Scaled Deployment ${deployment.metadata.name} from ${sizeOf(deployment)} to ${size}`;
  return {
    ...patchOf(deployment, [setting('/spec/replicas', size)], reason),
    events: [{ reason: 'ScalingDeployment', message }],
  };
}

/** How far the release has come. */
interface Progress {
  state: State;
  routes: ReadonlyMap<RouteId, Route>;
  /** The revisions, with only healthy targets counted as available. */
  warm: readonly Revision[];
  reached: boolean;
}

/** A chart puts the Deployment's `replicas` back with each new image, and those pods would pass no gate. */
function hasTakenOver({ revisions }: Facts, state: State, routes: Progress['routes']): boolean {
  const served = state.verdicts?.some(
    ({ hash, stableAt }) => hash === state.stable && stableAt !== undefined,
  );
  const available = revisions.reduce((sum, revision) => sum + revision.available, 0);
  const pinned = [...routes.values()].every(
    ({ role, value }) => role === 'canary' || role === 'preview' || targetOf(value) !== 'all',
  );
  return served === true && pinned && available >= podsToReturn(state.replicas);
}

export function workloadWrites(facts: Facts, { state, routes, warm, reached }: Progress): Write[] {
  const deployment = replacedBy(facts);
  // Until proxies know that a Service has left the Deployment's pods, they may be all that it has.
  const moving = [...routes.values()].some(({ live, fading }) => live.length + fading.length > 1);
  if (!deployment || !facts.spec || state.replicas === 0 || moving) return [];
  const available = Math.max(0, ...warm.map((revision) => revision.available));
  const progressive = facts.spec.workloadRef?.scaleDown === 'progressively' && available > 0;
  const partway = progressive ? Math.max(1, state.replicas - available) : Infinity;
  const size = (isSettled(state) ? reached : hasTakenOver(facts, state, routes)) ? 0 : partway;
  return size < sizeOf(deployment) ? [resizing(deployment, size, "the Rollout's pods have taken over")] : [];
}
