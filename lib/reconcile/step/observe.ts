/** Reads all that one step of a Rollout needs: the Rollout first, then everything else side by side. */

import type { Rollout } from '../../core/api/rollout.ts';
import { HASH_LABEL } from '../../core/kube/keys.ts';
import {
  controllerOf,
  KINDS,
  type Kind,
  type KubeObject,
  keyOf,
  type Pod,
  type ReplicaSet,
  refOf,
  selectorText,
} from '../../core/kube/kube.ts';
import { storedIn } from '../../core/model/state.ts';
import type { RouteRef } from '../../core/routers/router.ts';
import { routeRefsOf, routerOf, searchesOf } from '../../core/routers/routers.ts';
import { routeRefsMarkedOn } from '../../core/routes/marks.ts';
import { routerInputOf, type Snapshot } from '../../core/snapshot/snapshot.ts';
import { resolvedSpecOf, workloadOf } from '../../core/snapshot/spec.ts';
import type { Context } from '../context.ts';
import { observeCheckObjects } from './check-objects.ts';

const distinct = <T extends KubeObject>(objects: readonly T[]): T[] => [
  ...new Map(objects.map((object) => [object.metadata.uid, object])).values(),
];

/** With the state lost, status still has the selector that the last release used. */
function lastSelectorOf({ status }: Rollout): string {
  return (status?.selector ?? '').replace(new RegExp(`(^|,)${HASH_LABEL}=[^,]*`), '').replace(/^,/, '');
}

async function readRouteRefs(
  { cluster }: Context,
  routeRefs: readonly RouteRef[],
  namespace: string,
  objects: Map<string, KubeObject>,
  asked: Set<string>,
): Promise<void> {
  const refs = routeRefs.flatMap((routeRef) => routerOf(routeRef).refs(routeRef, namespace));
  await Promise.all(
    refs.map(async (ref) => {
      if (asked.has(keyOf(ref))) return;
      asked.add(keyOf(ref));
      const object = await cluster.get(ref);
      if (object) objects.set(keyOf(ref), object);
    }),
  );
}

/** Asks the load balancer again, for a snapshot whose routes are new or have just been written. */
export async function verified({ verify }: Context, snapshot: Snapshot): Promise<Snapshot> {
  if (!verify) return snapshot;
  const routerInput = routerInputOf(snapshot);
  const held = (storedIn(snapshot.rollout).state?.routes ?? []).map(({ place }) => place);
  const routeRefs = new Map(
    [...held, ...routeRefsOf(routerInput.rollout, snapshot.found)].map((routeRef) => [routeRef.id, routeRef]),
  );
  return {
    ...snapshot,
    unconfirmed: routeRefs.size > 0 ? await verify([...routeRefs.values()], routerInput, snapshot.pods) : {},
  };
}

export async function observe(context: Context, rollout: Rollout): Promise<Snapshot> {
  const { cluster, settleSeconds } = context;
  const { namespace = '' } = rollout.metadata;
  const ref = workloadOf(rollout);
  const readable = ref && ['Deployment', 'ReplicaSet', 'PodTemplate'].includes(ref.kind);
  const workload = readable ? await cluster.get(ref) : undefined;
  const resolved = resolvedSpecOf(rollout, workload);
  const { state } = storedIn(rollout);
  const objects = new Map<string, KubeObject>();
  const usable = routerInputOf({ rollout, resolved, objects }).rollout;
  const selectors = new Set(
    [
      resolved.spec ? selectorText(resolved.spec.selector) : '',
      ...(state?.selectors ?? [lastSelectorOf(rollout)]),
    ].filter(Boolean),
  );
  async function selected<T extends KubeObject>(kind: Kind): Promise<T[]> {
    const lists = await Promise.all(
      [...selectors].map((labelSelector) => cluster.list<T>({ ...kind, namespace, labelSelector })),
    );
    return distinct(lists.flat());
  }

  const asked = new Set<string>();
  async function routes(): Promise<KubeObject[]> {
    const found = (await Promise.all(searchesOf(usable).map((search) => cluster.list(search)))).flat();
    const held = (state?.routes ?? []).map(({ place }) => place);
    await readRouteRefs(context, [...routeRefsOf(usable, found), ...held], namespace, objects, asked);
    return found;
  }
  const [replicaSets, pods, found, checkObjects] = await Promise.all([
    selected<ReplicaSet>(KINDS.replicaSet),
    selected<Pod>(KINDS.pod),
    routes(),
    observeCheckObjects(cluster, usable, state?.trials),
  ]);
  await readRouteRefs(
    context,
    routeRefsMarkedOn(replicaSets, rollout).map(({ place }) => place),
    namespace,
    objects,
    asked,
  );
  return verified(context, {
    rollout,
    workload,
    resolved,
    replicaSets,
    pods,
    objects,
    found,
    unconfirmed: {},
    checkObjects,
    settleSeconds,
  });
}

/**
 * The snapshot after its own writes. Each was conditional, so what the server returned is what a new read would
 * find. Undefined if they changed something that only a new read can tell.
 */
export function folded(snapshot: Snapshot, written: readonly KubeObject[]): Snapshot | undefined {
  let { rollout, replicaSets } = snapshot;
  const objects = new Map(snapshot.objects);
  for (const object of written) {
    const { uid, generation } = object.metadata;
    if (uid === rollout.metadata.uid) {
      if (generation !== rollout.metadata.generation || object.metadata.deletionTimestamp) return undefined;
      rollout = object as Rollout;
    } else if (object.kind === 'ReplicaSet' && controllerOf(object)?.uid === rollout.metadata.uid) {
      replicaSets = distinct([...replicaSets, object as ReplicaSet]);
    } else if (objects.has(keyOf(refOf(object)))) objects.set(keyOf(refOf(object)), object);
    else return undefined;
  }
  return { ...snapshot, rollout, replicaSets, objects };
}
