/** What a load balancer needs of pods: a label for each overlap, and no wait at a gate that will never open. */

import { after, type Sizing, waitsAt } from '../governor/observed.ts';
import { without } from '../kube/fields.ts';
import { type Instant, type PodTemplate, refOf } from '../kube/kube.ts';
import { setting } from '../kube/patch.ts';
import { removal, type Write } from '../kube/write.ts';
import type { Intent } from '../model/intent.ts';
import { pairIn } from '../model/overlap.ts';
import { gatesOf, isGated, isRunning, type Revision, withHash } from '../model/revision.ts';
import { type Route, type RouteId, selectedBy } from '../model/route.ts';

const PAIRED = 'true';

/** A label stays for as long as both of its revisions have pods. */
export function pairedTemplateOf(
  template: PodTemplate,
  { revision, size, pairs = [] }: Sizing,
  revisions: readonly Revision[],
): PodTemplate {
  const has = template.metadata?.labels ?? {};
  const isOver = (hash: string): boolean =>
    !(hash === revision.hash ? size : withHash(revisions, hash)?.size);
  const over = Object.keys(has).filter((label) => pairIn(label).some(isOver) && !pairs.includes(label));
  if (over.length === 0 && pairs.every((label) => has[label])) return template;
  const labels = { ...without(has, over), ...Object.fromEntries(pairs.map((label) => [label, PAIRED])) };
  return { ...template, metadata: { ...template.metadata, labels } };
}

/** It is never taken off a pod, so no stalled write can drop one out of a Service. */
export function pairingWrites({ revision, pairs = [] }: Sizing): Write[] {
  return revision.pods.filter(isRunning).flatMap((pod): Write[] => {
    const { uid, labels } = pod.metadata;
    const missing = pairs.filter((label) => !labels?.[label]);
    if (missing.length === 0) return [];
    const ops = [
      { op: 'test', path: '/metadata/uid', value: uid } as const,
      ...missing.map((label) => setting(`/metadata/labels/${label.replace('/', '~1')}`, PAIRED)),
    ];
    return [
      { op: 'patch', ref: refOf(pod), ops, reason: 'a Service is to select two revisions', together: true },
    ];
  });
}

/** How soon to look for pods that have been asked for. */
const RECOUNT_SECONDS = 10;

/**
 * When to look again for stranded pods, as no ReplicaSet's status will tell of one. A pod counts as stranded once the
 * Service's move has settled. One that Sluice has yet to see may have been made just before that move.
 */
export function strandingTimes(
  revisions: readonly Revision[],
  routes: ReadonlyMap<RouteId, Route>,
  now: Instant,
): Instant[] {
  const unseen = revisions.some(({ created, size, failure }) => created < size && !failure);
  return [...routes.values()].flatMap((route) => {
    if (unseen && route.balancer) return after(now, RECOUNT_SECONDS);
    const waited = revisions.some(({ pods }) => pods.some((pod) => waitsAt(route, pod)));
    return waited ? (route.settlesAt ?? []) : [];
  });
}

/**
 * A pod made just as a Service left its revision has that Service's readiness gate. Made again, it has none. Those that
 * another Service's balancer may be using go a quarter at a time.
 */
export function strandedEvictions(
  revisions: readonly Revision[],
  routes: ReadonlyMap<RouteId, Route>,
  intent: Intent,
): Write[] {
  return revisions.flatMap(({ hash, pods, surplus, size, available }) => {
    if (!intent.sizes[hash] || surplus) return [];
    const followed = [...routes.values()].filter(({ balancer }) => balancer);
    const left = followed.filter(({ live, fading }) => {
      const selected = [...live, ...fading].flatMap(selectedBy);
      return !selected.includes(hash) && !selected.includes('all');
    });
    const gone = left.flatMap(({ balancer }) => balancer?.bindings ?? []);
    const stranded = pods.filter(
      (pod) => isRunning(pod) && gone.some((name) => gatesOf(pod).get(name) === false),
    );
    const serving = left.length < followed.length ? stranded.filter(isGated) : [];
    const spare = Math.max(1, Math.floor(size / 4)) - (size - available - serving.length);
    const staying = serving.slice(Math.max(0, spare));
    return stranded
      .filter((pod) => !staying.includes(pod))
      .map((pod) => removal(pod, 'its readiness gate is of a Service that has left it', 'evict'));
  });
}
