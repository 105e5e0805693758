/** Intents that keep a release where it is, while scaling goes on. */

import type { RolloutSpec } from '../api/rollout.ts';
import type { Observed } from '../governor/observed.ts';
import { LIVE, mainShareOf, PRESENT } from '../governor/shares.ts';
import type { Hash } from '../kube/kube.ts';
import type { Intent } from '../model/intent.ts';
import { keptSize, withHash } from '../model/revision.ts';
import { podsFor } from '../model/route.ts';
import { isSettled, type State } from '../model/state.ts';
import { afterAbort, drainPace, surgePace } from './pace.ts';

/** The pods that a revision has, or more if its present traffic calls for them. */
function heldSize(observed: Observed, hash: Hash, replicas: number, most = replicas): number {
  const needed = Math.min(most, podsFor(mainShareOf(observed, hash, PRESENT), replicas));
  return Math.max(keptSize(withHash(observed.revisions, hash), replicas), needed);
}

/** Under `spec.paused`, in place of a stage that has not been reached. */
export function pausedIntent(observed: Observed, intent: Intent, candidate: Hash): Intent {
  const { replicas, stable, sizes, pace } = intent;
  // A restart lends a revision one pod. If that counted as its own, 3 + 1 would be 4 + 1 in the next plan, without end.
  const ownSize = (hash: Hash, most?: number): number =>
    Math.min(heldSize(observed, hash, replicas, most), Math.max(replicas, sizes[hash] ?? 0));
  const size = ownSize(candidate, sizes[candidate]);
  const rest = pace.kind === 'surge' ? replicas - size : (sizes[stable] ?? 0);
  const stableSize = Math.max(ownSize(stable), rest);
  // A revision that the candidate replaces keeps its pods for as long as it has traffic.
  const serving = observed.revisions.filter(({ hash }) => mainShareOf(observed, hash, LIVE) > 0);
  const held = Object.fromEntries(serving.map(({ hash }) => [hash, ownSize(hash)]));
  return { ...intent, routes: {}, sizes: { ...held, [candidate]: size, [stable]: stableSize } };
}

/** For a spec that cannot be trusted. No pod goes and no route moves, but as far as an abort needs. */
export function frozenIntent(
  observed: Observed,
  state: State,
  strategy: RolloutSpec['strategy'] = {},
): Intent {
  const { replicas, stable } = state;
  const { blueGreen, canary = { maxUnavailable: 0 } } = strategy;
  const base = { replicas, stable, serving: stable, routes: {} };
  const unrouted = ![...observed.routes.values()].some(({ role }) => role === 'main');
  const routing = blueGreen ?? (canary.trafficRouting ? canary : undefined);
  // With no route to move, pods are the traffic. But one that the spec has only just named may carry it too.
  if (unrouted && state.abort && routing) {
    const kept = (hash: Hash): number => keptSize(withHash(observed.revisions, hash), replicas);
    const after = afterAbort(routing, drainPace(routing), { candidate: state.candidate, kept });
    return { ...base, sizes: { [state.candidate]: after.kept, [stable]: replicas }, pace: after.pace };
  }
  if (unrouted && (state.abort || (strategy.canary && isSettled(state))))
    return { ...base, sizes: { [stable]: replicas }, pace: surgePace(canary, replicas) };
  const sizes = Object.fromEntries(
    observed.revisions.map(({ hash }) => [hash, heldSize(observed, hash, replicas)]),
  );
  const others = Object.entries(sizes).reduce((sum, [hash, size]) => (hash === stable ? sum : sum + size), 0);
  const keptWhole = blueGreen || (canary.trafficRouting && !canary.dynamicStableScale);
  const stableSize =
    isSettled(state) || state.abort || keptWhole
      ? replicas
      : Math.min(replicas, Math.max(sizes[stable] ?? 0, replicas - others));
  return { ...base, sizes: { ...sizes, [stable]: stableSize }, pace: { kind: 'frozen' } };
}
