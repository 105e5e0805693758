/**
 * Reads all that one step of a Rollout needs: the Rollout first, then everything else side by side. A read
 * that fails is noted and left empty, for the plan to go on with what does not need it (law 8).
 */

import { ApiError, type Cluster } from '../../cluster/cluster.ts';
import type { Rollout } from '../../core/api/rollout.ts';
import { HASH_LABEL } from '../../core/kube/keys.ts';
import {
  controllerOf,
  KINDS,
  type Kind,
  type KubeObject,
  keyOf,
  type ObjectRef,
  type Pod,
  type ReplicaSet,
  refOf,
  selectorText,
} from '../../core/kube/kube.ts';
import { type State, storedIn } from '../../core/model/state.ts';
import { plan } from '../../core/plan.ts';
import { balancersOf, type Leads } from '../../core/routers/alb/balancers.ts';
import { isOpenTo } from '../../core/routers/boundary.ts';
import type { RouteRef } from '../../core/routers/router.ts';
import { candidatesOf, routeRefsOf, routerOf, searchesOf } from '../../core/routers/routers.ts';
import { routeRefsMarkedOn } from '../../core/routes/marks.ts';
import { routerInputOf, type Snapshot } from '../../core/snapshot/snapshot.ts';
import { resolvedSpecOf, workloadOf } from '../../core/snapshot/spec.ts';
import { isAtRest, readLeads } from '../alb/leads.ts';
import { readClaim } from '../argo-guard.ts';
import type { Context, Verifier } from '../context.ts';
import { timeLimit } from '../time-limit.ts';
import { candidatesAmong, readCandidate } from './candidates.ts';
import { observeCheckObjects } from './check-objects.ts';
import { observeConfig } from './config.ts';
import { observeOutside } from './outside.ts';

const distinct = <T extends KubeObject>(objects: readonly T[]): T[] => [
  ...new Map(objects.map((object) => [object.metadata.uid, object])).values(),
];

/** With the state lost, status still has the selector that the last release used. */
function lastSelectorOf({ status }: Rollout): string {
  return (status?.selector ?? '').replace(new RegExp(`(^|,)${HASH_LABEL}=[^,]*`), '').replace(/^,/, '');
}

/** Past this age, pods are counted again before they are relied on. */
export const FRESH_MS = 2000;

/** What one invocation's reads have in common. */
export interface Reading {
  /** Why each read that has failed did. */
  unread: Map<string, string>;
  /** When the list of pods was last asked for. */
  countedAt: number;
  /** An abort or a rollback is to be recorded. */
  hurried?: boolean;
  /** A command is to be recorded, which may move a selector of a Rollout at rest. */
  commanded?: boolean;
  /** What leads to load balancers, once it has been listed, and when that was asked for. */
  leads?: Leads;
  leadsAt?: number;
  /** CloudWatch's latest answer, and whether a wait for one has been cut short. */
  alarms?: Snapshot['alarms'];
  interrupted?: boolean;
  upstreams?: Snapshot['upstreams'];
}

/** A stepper that may not list bindings must not forget a balancer that only they show. */
const lastBalancersIn = (state: State | undefined): Snapshot['balancers'] =>
  Object.fromEntries(
    (state?.routes ?? []).flatMap(({ place, balancer }) =>
      balancer ? [[place.id, { ...balancer, verified: false }]] : [],
    ),
  );

export function rulesOf(
  { guest, settleSeconds, verify }: Context,
  rollout: Rollout,
): { settleSeconds: number; verify?: Verifier } {
  const rules = guest && storedIn(rollout).state?.rules;
  return rules
    ? { settleSeconds: rules.settleSeconds, verify: rules.verify ? guest.verify : verify }
    : { settleSeconds, verify };
}

/** Those that the state holds, and those that the spec names. */
export function routeRefsIn(
  rollout: Rollout,
  usable: Rollout,
  found: readonly KubeObject[] = [],
): RouteRef[] {
  const held = (storedIn(rollout).state?.routes ?? []).map(({ place }) => place);
  return [...new Map([...held, ...routeRefsOf(usable, found)].map((each) => [each.id, each])).values()];
}

type Tolerant = <T>(what: string, read: () => Promise<T[]>) => Promise<T[]>;

function tolerantOf({ log }: Context, { metadata }: Rollout, { unread }: Reading): Tolerant {
  return async (what, read) => {
    if (unread.has(what)) return [];
    return read().catch((error) => {
      if (!(error instanceof ApiError) || error.status === 401) throw error;
      log.warn(`a read failed: ${error.message}`, {
        kind: 'Rollout',
        namespace: metadata.namespace,
        name: metadata.name,
      });
      unread.set(what, error.message);
      return [];
    });
  };
}

type Selected = Pick<Snapshot, 'rollout' | 'resolved'>;

async function selected<T extends KubeObject>(
  { cluster }: Context,
  { rollout, resolved }: Selected,
  kind: Kind,
): Promise<T[]> {
  const { namespace } = rollout.metadata;
  // A state that was rebuilt with no usable spec has none.
  const stored = storedIn(rollout).state?.selectors ?? [];
  const selectors = [
    resolved.spec ? selectorText(resolved.spec.selector) : '',
    ...(stored.length > 0 ? stored : [lastSelectorOf(rollout)]),
  ];
  const lists = [...new Set(selectors.filter(Boolean))].map((labelSelector) =>
    cluster.list<T>({ ...kind, namespace, labelSelector }),
  );
  return distinct((await Promise.all(lists)).flat());
}

function counted(context: Context, subject: Selected, reading: Reading): Promise<Pod[]> {
  reading.countedAt = context.clock.now();
  return tolerantOf(context, subject.rollout, reading)('pods', () => selected(context, subject, KINDS.pod));
}

/** No guard is about to be asked. */
const isIdle = (
  rollout: Rollout,
  workload: KubeObject | undefined,
  { hurried, commanded }: Reading,
): boolean => hurried || (!commanded && isAtRest(rollout, workload));

/** Pods answered at once and a Service after 30 s. A gain must not rest on a count, a verdict or a policy that old. */
export async function recounted(context: Context, snapshot: Snapshot, reading: Reading): Promise<Snapshot> {
  if (context.clock.now() - reading.countedAt <= FRESH_MS) return snapshot;
  const { rollout, workload } = snapshot;
  const { state } = storedIn(rollout);
  // A retry or a new template may be about to lift an abort, and the release would go on under old policies.
  const aborted = !reading.commanded && (state?.abort || rollout.status?.abort);
  if (reading.hurried || (aborted && plan(snapshot, context.cluster.serverTime()).state?.abort))
    return { ...snapshot, pods: await counted(context, snapshot, reading) };
  const tolerantly = tolerantOf(context, rollout, reading);
  const [pods, checkObjects, outside] = await Promise.all([
    counted(context, snapshot, reading),
    observeCheckObjects(context.cluster, routerInputOf(snapshot).rollout, state?.trials, tolerantly),
    observeOutside(context, rollout, isIdle(rollout, workload, reading)),
  ]);
  return { ...snapshot, checkObjects, ...outside, pods };
}

/**
 * It asks no load balancer, so every route reads as confirmed: see `Verifying` and `recalledPlan`.
 * Nor does it ask CloudWatch: see `withAlarms`.
 */
export async function observe(
  context: Context,
  rollout: Rollout,
  reading: Reading = { unread: new Map(), countedAt: 0 },
): Promise<Snapshot> {
  const { cluster, clock } = context;
  const { namespace = '' } = rollout.metadata;
  const { unread } = reading;
  const tolerantly = tolerantOf(context, rollout, reading);

  const ref = workloadOf(rollout);
  const [workload] = ref ? await tolerantly('workload', async () => [await cluster.get(ref)]) : [];
  const resolved = resolvedSpecOf(rollout, workload);
  const { state } = storedIn(rollout);
  const objects = new Map<string, KubeObject>();
  const usable = routerInputOf({ rollout, resolved, objects }).rollout;

  const asked = new Set<string>();
  const refsOf = (routeRefs: readonly RouteRef[]): ObjectRef[] =>
    routeRefs.flatMap((routeRef) => routerOf(routeRef).refs(routeRef, namespace));
  async function readObjects(
    refs: readonly ObjectRef[],
    read = (each: ObjectRef): Promise<KubeObject | undefined> => cluster.get(each),
  ): Promise<void> {
    const fresh = refs.filter((each) => !asked.has(keyOf(each)) && asked.add(keyOf(each)));
    const results = fresh.map((each) => tolerantly(keyOf(each), async () => [await read(each)]));
    // A plan can write only what it has seen, so this keeps every write inside the team boundary.
    for (const [object] of await Promise.all(results))
      if (object && isOpenTo(namespace, object)) objects.set(keyOf(refOf(object)), object);
  }
  async function routes(): Promise<KubeObject[]> {
    const listed = await tolerantly('search', async () =>
      (await Promise.all(searchesOf(usable).map((search) => cluster.list(search)))).flat(),
    );
    const found = listed.filter((object) => isOpenTo(namespace, object));
    const held = (state?.routes ?? []).map(({ place }) => place);
    const candidates = candidatesOf(usable);
    await Promise.all([
      readObjects(refsOf([...routeRefsOf(usable, found), ...held])),
      readObjects(candidates, (each) => readCandidate(cluster, each)),
    ]);
    return [...found, ...candidatesAmong(candidates, objects, unread, refsOf(held))];
  }
  /** For what the way back can do without, so that it does not wait long. */
  async function briefly<T>(read: (cluster: Cluster) => Promise<T>): Promise<T> {
    const hurried = reading.hurried || state?.abort || rollout.status?.abort;
    const limit = hurried ? timeLimit(clock, clock.now() + FRESH_MS) : undefined;
    return read(limit ? cluster.until(limit.signal) : cluster).finally(limit?.end);
  }
  async function leads(): Promise<Leads | undefined> {
    const selecting = routeRefsIn(rollout, usable).some(({ router }) => router === 'service');
    // After a read that took 15 s, the spec may name a new Service, and an old list would show it with no balancer.
    if (clock.now() - (reading.leadsAt ?? 0) > FRESH_MS) reading.leads = undefined;
    if (reading.leads || !selecting || (!reading.commanded && isAtRest(rollout, workload)))
      return reading.leads;
    reading.leadsAt = clock.now();
    [reading.leads] = await tolerantly('balancers', async () => [
      await briefly((brief) => readLeads(brief, namespace)),
    ]);
    return reading.leads;
  }

  const [replicaSets, pods, found, checkObjects, seen, outside, doubts] = await Promise.all([
    tolerantly('replicaSets', () => selected<ReplicaSet>(context, { rollout, resolved }, KINDS.replicaSet)),
    counted(context, { rollout, resolved }, reading),
    routes(),
    briefly((brief) => observeCheckObjects(brief, usable, state?.trials, tolerantly)),
    leads(),
    briefly((cluster) =>
      observeOutside({ ...context, cluster }, rollout, isIdle(rollout, workload, reading)),
    ),
    tolerantly('lease', () =>
      briefly((cluster) => readClaim({ ...context, cluster }, rollout, reading.hurried)),
    ),
  ]);
  await readObjects(refsOf(routeRefsMarkedOn(replicaSets, rollout).map(({ place }) => place)));
  const { settleSeconds, verify } = rulesOf(context, rollout);
  const snapshot: Snapshot = {
    rollout,
    workload,
    ...(await observeConfig(context, { rollout, resolved, replicaSets }, (read) =>
      tolerantly('config', () => briefly(read)),
    )),
    replicaSets,
    pods,
    objects,
    found,
    unconfirmed: {},
    balancers: seen && {
      ...(seen.denied && lastBalancersIn(state)),
      ...balancersOf(
        routeRefsIn(rollout, usable, found),
        routerInputOf({ rollout, resolved, objects }),
        seen,
        verify !== undefined,
      ),
    },
    forgone: [...doubts, ...(seen?.denied ? [seen.denied] : [])],
    checkObjects,
    ...outside,
    unread,
    rules: { settleSeconds, verify: verify !== undefined },
    guest: context.guest !== undefined,
  };
  if (context.pace) await context.pace();
  return recounted(context, snapshot, reading);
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
