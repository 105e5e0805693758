/** What the files alone show of `sluice/after`. A file does not say which cluster it is for, so little is certain. */
import { AFTER } from '../kube/keys.ts';
import { nearestOf } from '../kube/spelling.ts';
import { type Place, partsOf, wavesOf } from '../model/upstream.ts';
import { distinct, type Finding, MOST_FINDINGS } from './finding.ts';
import { isRollout } from './kinds.ts';
import type { Manifest } from './manifest.ts';
import { soleNamespaceOf } from './together.ts';

/** Where the files are going, as far as that is known. */
export interface Destination {
  cluster?: string;
  /** All that Sluice serves. */
  clusters?: readonly string[];
  namespace?: string;
}

interface Follower {
  manifest: Manifest;
  upstreams: Place[];
}

const PATH = ['metadata', 'annotations', AFTER];
/** Each costs another pass over the files. */
const MOST_TRIED = 100;

function unknownIn({ manifest, upstreams }: Follower, clusters: readonly string[]): Finding[] {
  const unknown = upstreams.map((place) => partsOf(place).cluster).filter((name) => !clusters.includes(name));
  return unknown.map((name) => {
    const nearest = nearestOf(name, clusters);
    const remedy = nearest ? `did you mean "${nearest}"?` : `use one of ${clusters.join(', ')}`;
    return manifest.locate({
      path: PATH,
      message: `names the cluster "${name}", which Sluice does not serve`,
      remedy,
    });
  });
}

/** Each loop, from the Rollout that closes it back to that one. */
function loopsIn(followers: ReadonlyMap<Place, Follower>): Place[][] {
  const [loops, done] = [[] as Place[][], new Set<Place>()];
  function visit(place: Place, trail: readonly Place[]): void {
    if (done.has(place) || loops.length >= MOST_FINDINGS) return;
    const way = [...trail, place];
    for (const upstream of followers.get(place)?.upstreams ?? []) {
      if (way.includes(upstream)) loops.push([place, ...way.slice(way.indexOf(upstream))]);
      else visit(upstream, way);
    }
    done.add(place);
  }
  for (const place of followers.keys()) visit(place, []);
  return loops;
}

/** The cycles that the files would have in this cluster, and this namespace for those that name none. */
function cyclesAt(
  all: readonly Follower[],
  cluster: string,
  namespace: string,
  known: Destination,
): Finding[] {
  const placeOf = ({ manifest: { object } }: Follower): Place =>
    `${cluster}/${object.metadata.namespace || namespace}/${object.metadata.name}`;
  const isSure = ({ manifest: { object } }: Follower): boolean =>
    cluster === known.cluster && Boolean(object.metadata.namespace || known.namespace);
  // To follow its own name elsewhere is the usual thing, and shows that the files are not for there.
  if (all.some((one) => one.upstreams.includes(placeOf(one)) && !isSure(one))) return [];
  const followers = new Map(all.map((one) => [placeOf(one), one]));
  return loopsIn(followers).flatMap((loop) => {
    const itself = loop.length === 2;
    const elsewhere =
      known.cluster === cluster
        ? ''
        : `; or, if this is not for "${cluster}", say which it is for (--cluster, or --context on a kubeconfig)`;
    const message = itself
      ? `names this Rollout itself, ${loop[0]}, which is a cycle`
      : `makes a cycle: ${loop.join(' waits for ')}`;
    const remedy = `${itself ? 'name the Rollout that goes before it' : 'take one of them out'}${elsewhere}`;
    return followers.get(loop[0] ?? '')?.manifest.locate({ path: PATH, message, remedy }) ?? [];
  });
}

/** Two Rollouts of one name are for two clusters, so neither is known to be in a cycle. */
export function waveFindings(
  manifests: readonly Manifest[],
  { cluster, clusters, namespace }: Destination,
): Finding[] {
  const rollouts = manifests.filter(
    ({ object }) => isRollout(object) && typeof object.metadata?.annotations?.[AFTER] === 'string',
  );
  const followers = rollouts
    .map((manifest) => ({ manifest, upstreams: wavesOf(manifest.object).map(({ upstream }) => upstream) }))
    .filter(({ upstreams }) => upstreams.length > 0);
  if (followers.length === 0) return [];
  const titleOf = ({ object: { kind, metadata } }: Manifest): string =>
    `${kind}/${metadata?.namespace}/${metadata?.name}`;
  const titles = manifests.map(titleOf);
  const single = followers.filter(
    ({ manifest }) => titles.indexOf(titleOf(manifest)) === titles.lastIndexOf(titleOf(manifest)),
  );

  const home = namespace ?? soleNamespaceOf(manifests.map(({ object }) => object));
  const given = cluster ?? (clusters?.length === 1 ? clusters[0] : undefined);
  // A Sluice on a kubeconfig calls its one cluster this.
  const known = { cluster: given ?? (clusters ? undefined : 'default'), namespace: home };
  const named = single.flatMap(({ upstreams }) => upstreams.map(partsOf));
  const tried = new Set(named.map((parts) => `${given ?? parts.cluster}/${home ?? parts.namespace}`));
  const cycles = [...tried]
    .slice(0, MOST_TRIED)
    .map(partsOf)
    .flatMap((at) => cyclesAt(single, at.cluster, at.namespace, known));
  return distinct([
    ...(clusters ? followers.flatMap((one) => unknownIn(one, clusters)) : []),
    ...cycles,
  ]).slice(0, MOST_FINDINGS);
}
