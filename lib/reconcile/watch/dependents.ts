import type { Rollout } from '../../core/api/rollout.ts';
import { type Kind, type KubeObject, keyOf, type ObjectRef, refOf } from '../../core/kube/kube.ts';
import { storedIn } from '../../core/model/state.ts';
import { routeRefsOf, routerOf } from '../../core/routers/routers.ts';
import { workloadOf } from '../../core/snapshot/spec.ts';
import type { Subject } from '../context.ts';
import { kindKey, kindPrefixOf, subjectKey, subjectOf } from '../subjects.ts';
import type { Attention } from '../sweep/survey.ts';

/**
 * Which Rollouts depend on which routes and workloads. A link lasts until its Rollout is deleted, because a route
 * that the spec stops naming is still held for a while.
 */
export class Dependents {
  readonly kinds = new Map<string, Kind>();
  readonly #rollouts = new Map<string, { subject: Subject; keys: string[] }>();
  readonly #byObject = new Map<string, Subject[]>();

  /** Returns the kinds that no Rollout depended on before. */
  link(rollout: Rollout, attention: Attention): Kind[] {
    const named = subjectOf('Rollout', rollout);
    const entry = this.#rollouts.get(subjectKey(named)) ?? { subject: named, keys: [] };
    this.#rollouts.set(subjectKey(named), entry);
    const added: Kind[] = [];
    for (const ref of refsOf(rollout, attention)) {
      const key = keyOf(ref);
      if (!entry.keys.includes(key)) {
        entry.keys.push(key);
        this.#byObject.set(key, [...(this.#byObject.get(key) ?? []), entry.subject]);
      }
      if (this.kinds.has(kindKey(ref))) continue;
      const kind = { apiVersion: ref.apiVersion, kind: ref.kind };
      this.kinds.set(kindKey(kind), kind);
      added.push(kind);
    }
    return added;
  }

  unlink(subject: Subject): void {
    const entry = this.#rollouts.get(subjectKey(subject));
    for (const key of entry?.keys ?? []) {
      const others = this.#byObject.get(key)?.filter((each) => each !== entry?.subject) ?? [];
      if (others.length > 0) this.#byObject.set(key, others);
      else this.#byObject.delete(key);
    }
    this.#rollouts.delete(subjectKey(subject));
  }

  /** False for another controller's Rollout. */
  has(subject: Subject): boolean {
    return this.#rollouts.has(subjectKey(subject));
  }

  of(object: KubeObject): readonly Subject[] {
    return this.#byObject.get(keyOf(refOf(object))) ?? [];
  }

  ofKind(kind: Kind): Subject[] {
    const prefix = kindPrefixOf(kind);
    return [...this.#rollouts.values()]
      .filter(({ keys }) => keys.some((key) => key.startsWith(prefix)))
      .map(({ subject }) => subject);
  }
}

function refsOf(rollout: Rollout, attention: Attention): ObjectRef[] {
  try {
    // Only the state knows a route that was found by its label or its group.
    const stored = attention.kind === 'resting' ? attention.routes : storedIn(rollout).state?.routes;
    const held = (stored ?? []).map(({ place }) => place);
    const { namespace = '' } = rollout.metadata;
    const routes = [...held, ...routeRefsOf(rollout)].flatMap((routeRef) =>
      routerOf(routeRef).refs(routeRef, namespace),
    );
    const workload = workloadOf(rollout);
    return workload ? [...routes, workload] : routes;
  } catch {
    // An invalid spec names nothing, and the edit that mends it is an event of its own.
    return [];
  }
}
