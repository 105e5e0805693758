/** Turns moves into one write for each object that they change. */
import type { Move } from '../governor/govern.ts';
import { asHelm } from '../kube/as-helm.ts';
import { sameData } from '../kube/digest.ts';
import { type KubeObject, keyOf, type ObjectRef, refOf } from '../kube/kube.ts';
import { creation, removal, update, type Write } from '../kube/write.ts';
import { type RouteId, type RouteValue, sameValue, selectedBy, targetOf } from '../model/route.ts';
import type { Held, State } from '../model/state.ts';
import type { Edit, MatchRule, RouterInput } from '../routers/router.ts';
import { routerOf } from '../routers/routers.ts';
import { type RouteChange, routeEvents } from './events.ts';
import { objectAt } from './marks.ts';
import { pinMarkOf } from './pins.ts';
import { stamped } from './stamps.ts';

export interface Routing {
  moves: ReadonlyMap<RouteId, Move>;
  released: ReadonlySet<RouteId>;
  /** The header and mirror routes in force, by name. */
  rules?: Record<string, MatchRule>;
  /** False once no epoch matters. */
  stamp?: false;
}

interface Draft {
  /** Undefined if it is to be deleted. */
  body?: KubeObject;
  reasons: string[];
  changes: RouteChange[];
}

function describeValue(value: RouteValue): string {
  if (value.kind === 'selector') return selectedBy(value).join(' and ');
  if (value.kind !== 'split') return targetOf(value) ?? 'nothing';
  const legs = Object.entries(value.weights).filter(([, weight]) => weight > 0);
  return legs.map(([leg, weight]) => `${leg} ${Math.round(weight * 1e6) / 1e4}%`).join(', ');
}

/** The objects of the routes, with the edits made so far. */
class Drafts implements RouterInput {
  readonly rollout: RouterInput['rollout'];
  readonly #site: RouterInput;
  readonly #drafts = new Map<string, Draft & { ref: ObjectRef }>();

  constructor(routerInput: RouterInput) {
    this.#site = routerInput;
    this.rollout = routerInput.rollout;
  }

  readonly lookup = (ref: ObjectRef): KubeObject | undefined => {
    const draft = this.#drafts.get(keyOf(ref));
    return draft ? draft.body : this.#site.lookup(ref);
  };

  edit(edits: readonly Edit[], reason: string, change?: RouteChange): void {
    for (const edit of edits) {
      const [ref, body] = 'put' in edit ? [refOf(edit.put), edit.put] : [refOf(edit.remove), undefined];
      if (sameData(this.lookup(ref), body)) continue;
      const draft = this.#drafts.get(keyOf(ref)) ?? { ref, reasons: [], changes: [] };
      this.#drafts.set(keyOf(ref), {
        ...draft,
        body,
        reasons: [...draft.reasons, reason],
        changes: change ? [...draft.changes, change] : draft.changes,
      });
    }
  }

  get changed(): boolean {
    return this.#drafts.size > 0;
  }

  writes(finished: (body: KubeObject) => KubeObject): Write[] {
    return [...this.#drafts.values()].flatMap(({ ref, body, reasons, changes }): Write[] => {
      const observed = this.#site.lookup(ref);
      const reason = reasons.join('; ');
      if (!body) return observed ? [removal(observed, reason)] : [];
      const next = finished(body);
      if (sameData(observed, next)) return [];
      const events = routeEvents(changes, next, this.rollout);
      if (!observed) return [{ ...creation(next, reason), events }];
      const applying = asHelm(observed, next);
      return [{ ...update(next, reason), events, ...(applying && { applying }) }];
    });
  }
}

function move(
  drafts: Drafts,
  held: Held,
  state: State,
  { value, reason }: Move,
  rules: Routing['rules'],
): void {
  const { place } = held;
  const router = routerOf(place);
  const rule = rules && Object.hasOwn(rules, place.route ?? '') ? rules[place.route ?? ''] : undefined;
  const edits = router.write(place, value, drafts, rule);
  const canaryLeg = place.legs?.find((leg) =>
    state.routes.some((other) => other.place.id === leg && other.role === 'canary'),
  );
  const change = { held, to: held.value, canaryLeg, rule };
  // A create cannot be fenced, so it moves nothing: the next step does.
  const creates = edits.some((edit) => 'put' in edit && !edit.put.metadata.resourceVersion);
  if (creates || sameValue(held.value, value)) {
    drafts.edit(creates ? router.write(place, held.value, drafts, rule) : edits, `hold ${place.id}`, change);
    return;
  }
  const text = `route ${place.id} ${describeValue(held.value)} -> ${describeValue(value)}: ${reason}`;
  drafts.edit(edits, text, { ...change, to: value });
}

function release(drafts: Drafts, { place }: Held, kept: ReadonlySet<string>): void {
  drafts.edit(routerOf(place).release(place, drafts), `release ${place.id}`);
  const object = objectAt(place, drafts);
  if (!object || kept.has(keyOf(refOf(object)))) return;
  drafts.edit([{ put: stamped(object, drafts.rollout, undefined) }], `unstamp ${place.id}`);
}

/** The keys of the objects that still carry a route of Sluice's. */
function keptBy(
  routerInput: RouterInput,
  routes: readonly Held[],
  released: Routing['released'],
): Set<string> {
  const kept = routes.filter(({ place }) => !released.has(place.id));
  const refs = kept.flatMap(({ place }) =>
    routerOf(place)
      .refs(place, routerInput.rollout.metadata.namespace ?? '')
      .slice(0, 1),
  );
  return new Set(refs.map(keyOf));
}

export function routeWrites(
  routerInput: RouterInput,
  state: State,
  { moves, released, rules, stamp }: Routing,
): Write[] {
  const drafts = new Drafts(routerInput);
  const kept = keptBy(routerInput, state.routes, released);
  for (const held of state.routes) {
    const wanted = moves.get(held.place.id);
    if (released.has(held.place.id)) release(drafts, held, kept);
    else if (wanted) {
      move(drafts, held, state, wanted, rules);
      drafts.edit(pinMarkOf(held, drafts), `mark ${held.place.id}`);
    }
  }
  return drafts.writes((body) =>
    stamp !== false && kept.has(keyOf(refOf(body))) ? stamped(body, routerInput.rollout, state.epoch) : body,
  );
}

/** Whether nothing of Sluice's is left on a route that is being released. */
export function isReleased(
  routerInput: RouterInput,
  state: State,
  held: Held,
  released: Routing['released'],
): boolean {
  const drafts = new Drafts(routerInput);
  release(drafts, held, keptBy(routerInput, state.routes, released));
  return !drafts.changed;
}
