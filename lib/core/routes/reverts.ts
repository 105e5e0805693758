/** Another writer, such as Argo CD's self-heal, may keep putting a route back. Sluice does not fight for ever. */
import type { Governed } from '../governor/govern.ts';
import { FIELD_MANAGER } from '../kube/keys.ts';
import { instantOf } from '../kube/kube.ts';
import { sameValue } from '../model/route.ts';
import type { Held } from '../model/state.ts';
import type { RouterInput } from '../routers/router.ts';
import type { Facts } from '../snapshot/facts.ts';
import { objectAt } from './marks.ts';

const ROUNDS = 3;
/** Edits further apart than this are accidents, not a fight. */
const FORGET_MS = 10 * 60_000;

/** Field managers that write when a person or a pipeline deploys, and never in answer to Sluice. */
const DEPLOYERS = ['helm', 'kubectl', 'kubectl-client-side-apply'];

/** The field manager, other than Sluice, that changed a route's object last. */
function writerOf({ place }: Held, routerInput: RouterInput): string | undefined {
  const [latest] = (objectAt(place, routerInput)?.metadata.managedFields ?? [])
    .filter(({ manager, subresource }) => manager !== FIELD_MANAGER && !subresource)
    // Times are in whole seconds. Within one, a deployer gives way to any other.
    .sort(
      (a, b) =>
        (instantOf(b.time) ?? 0) - (instantOf(a.time) ?? 0) ||
        DEPLOYERS.indexOf(a.manager ?? '') - DEPLOYERS.indexOf(b.manager ?? ''),
    );
  return latest?.manager;
}

/** A route was reverted if it changed, not by a deploy, and the governor would put back the value that it had. */
export function withReverts(
  before: readonly Held[],
  read: readonly Held[],
  { moves }: Governed,
  { now, routerInput }: Facts,
): Held[] | undefined {
  const counted = read.map((held) => {
    const last = before.find(({ place }) => place.id === held.place.id)?.value;
    const move = moves.get(held.place.id)?.value;
    if (!last || !move || sameValue(last, held.value) || !sameValue(last, move)) return held;
    if (DEPLOYERS.includes(writerOf(held, routerInput) ?? '')) return held;
    const earlier = held.reverts && now - held.reverts.at < FORGET_MS ? held.reverts.count : 0;
    return { ...held, reverts: { count: earlier + 1, at: now } };
  });
  return counted.some((held, index) => held !== read[index]) ? counted : undefined;
}

/** Says who reverts a route, once Sluice has stopped restoring it. */
export function contestOf(held: Held, routerInput: RouterInput): string | undefined {
  if (!held.reverts || held.reverts.count <= ROUNDS) return undefined;
  const manager = writerOf(held, routerInput);
  const writer = manager ? `field manager "${manager}"` : 'another writer';
  return `${writer} keeps reverting ${held.place.id}, so after ${ROUNDS} rounds Sluice has stopped restoring it`;
}
