import type { Cluster } from '../../cluster/cluster.ts';
import type { Rollout } from '../../core/api/rollout.ts';
import { KINDS, type KubeObject, keyOf, refOf } from '../../core/kube/kube.ts';
import { type Hold, refsOf, withRoutes } from '../../core/manifest/carry.ts';
import { isRollout } from '../../core/manifest/kinds.ts';
import { storedIn } from '../../core/model/state.ts';
import { ROUTE_KINDS } from '../../core/routers/kinds.ts';
import { routeRefsOf, supersedes } from '../../core/routers/routers.ts';
import { WORKLOAD_KINDS, workloadOf } from '../../core/snapshot/spec.ts';
import { problemsOf } from '../../core/validate/validate.ts';

/** State also knows the routes that were chosen by label, and those of a spec that has changed or turned invalid. */
function holdsOf(live: Rollout, next: Rollout = live): Hold[] {
  const valid = problemsOf(live).length === 0;
  const rollout = valid ? live : { ...live, spec: { strategy: {} } };
  const named = valid ? routeRefsOf(rollout) : [];
  const stored = (storedIn(live).state?.routes ?? []).map(({ place }) => place);
  const former = stored.filter((held) => !named.some((routeRef) => supersedes(routeRef, held)));
  const blueGreen = next.spec?.strategy?.blueGreen !== undefined;
  // A match copies its split, so it comes after.
  return [...named, ...former]
    .sort((a, b) => Number(a.kind === 'match') - Number(b.kind === 'match'))
    .map((routeRef) => ({ rollout, place: routeRef, outgrown: blueGreen && routeRef.kind !== 'selector' }));
}

/** Istio and Gateway API routes may be held from another namespace. */
const crossesNamespaces = (kind: string): boolean => kind === 'VirtualService' || /.Route$/.test(kind);

/** Finds who holds the routes in an object. One request lists Rollouts once, and only if it needs them. */
export class Holders {
  readonly #cluster: Cluster;
  readonly #rollouts = new Map<string | undefined, Promise<Rollout[]>>();
  readonly #lists = new Map<string | undefined, Promise<Hold[]>>();
  /** What the request itself applies, by key. */
  readonly #sent: ReadonlyMap<string, KubeObject>;

  constructor(cluster: Cluster, sent: readonly KubeObject[]) {
    this.#cluster = cluster;
    this.#sent = new Map(sent.map((object) => [keyOf(refOf(object)), object]));
  }

  /** The body, with the routes that are held in `live` at their live values. */
  async carry(body: KubeObject, live: KubeObject): Promise<ReturnType<typeof withRoutes>> {
    if (!Object.values(ROUTE_KINDS).some(({ kind }) => kind === live.kind)) return { body };
    const key = keyOf(refOf(live));
    const all = await this.#holdsIn(crossesNamespaces(live.kind) ? undefined : live.metadata.namespace);
    const holds = all.filter((hold) =>
      refsOf(hold)
        .slice(0, 1)
        .some((ref) => keyOf(ref) === key),
    );
    const objects = new Map<string, KubeObject | undefined>([[key, live]]);
    for (const ref of holds.flatMap(refsOf)) {
      if (!objects.has(keyOf(ref))) objects.set(keyOf(ref), await this.#cluster.get(ref));
    }
    return withRoutes(body, live, holds, (ref) => objects.get(keyOf(ref)));
  }

  /** Whether a Rollout, sent or live, takes its template from this object. */
  async isBorrowed(object: KubeObject): Promise<boolean> {
    if (!WORKLOAD_KINDS.includes(object.kind)) return false;
    const { namespace, name } = object.metadata;
    const borrows = (rollout: Rollout): boolean => {
      const ref = workloadOf(rollout);
      return ref?.kind === object.kind && ref.namespace === namespace && ref.name === name;
    };
    return (
      [...this.#sent.values()].filter(isRollout).some(borrows) ||
      (await this.#rolloutsIn(namespace)).some(borrows)
    );
  }

  /** After a conflict, the Rollouts may have moved on too. */
  forget(): void {
    this.#lists.clear();
    this.#rollouts.clear();
  }

  #rolloutsIn(namespace: string | undefined): Promise<Rollout[]> {
    const rollouts =
      this.#rollouts.get(namespace) ?? this.#cluster.list<Rollout>({ ...KINDS.rollout, namespace });
    this.#rollouts.set(namespace, rollouts);
    return rollouts;
  }

  #holdsIn(namespace: string | undefined): Promise<Hold[]> {
    const holds =
      this.#lists.get(namespace) ??
      this.#rolloutsIn(namespace).then((rollouts) =>
        rollouts.flatMap((live) => holdsOf(live, this.#sent.get(keyOf(refOf(live))) as Rollout | undefined)),
      );
    this.#lists.set(namespace, holds);
    return holds;
  }
}
