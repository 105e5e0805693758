/** Another writer, such as Argo CD's self-heal, may keep putting a route back. Sluice does not fight for ever. */
import type { Governed } from '../governor/govern.ts';
import { FIELD_MANAGER } from '../kube/keys.ts';
import { type Instant, instantOf } from '../kube/kube.ts';
import { sameValue } from '../model/route.ts';
import type { Held } from '../model/state.ts';
import type { RouterInput } from '../routers/router.ts';
import { objectAt } from './marks.ts';

const ROUNDS = 3;
/** Edits further apart than this are accidents, not a fight. */
const FORGET_MS = 10 * 60_000;

/** A route was reverted if it changed, and the governor would put back the value that it had. */
export function withReverts(
  before: readonly Held[],
  read: readonly Held[],
  { moves }: Governed,
  now: Instant,
): Held[] | undefined {
  const counted = read.map((held) => {
    const last = before.find(({ place }) => place.id === held.place.id)?.value;
    const move = moves.get(held.place.id)?.value;
    if (!last || !move || sameValue(last, held.value) || !sameValue(last, move)) return held;
    const earlier = held.reverts && now - held.reverts.at < FORGET_MS ? held.reverts.count : 0;
    return { ...held, reverts: { count: earlier + 1, at: now } };
  });
  return counted.some((held, index) => held !== read[index]) ? counted : undefined;
}

/** Says who reverts a route, once Sluice has stopped restoring it. */
export function contestOf({ place, reverts }: Held, routerInput: RouterInput): string | undefined {
  if (!reverts || reverts.count <= ROUNDS) return undefined;
  const [latest] = (objectAt(place, routerInput)?.metadata.managedFields ?? [])
    .filter(({ manager, subresource }) => manager !== FIELD_MANAGER && !subresource)
    .sort((a, b) => (instantOf(b.time) ?? 0) - (instantOf(a.time) ?? 0));
  const writer = latest?.manager ? `field manager "${latest.manager}"` : 'another writer';
  return `${writer} keeps reverting ${place.id}, so after ${ROUNDS} rounds Sluice has stopped restoring it`;
}
