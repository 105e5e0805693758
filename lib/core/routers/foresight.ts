/** What a release will ask of a router, so that one which its proxy would reject is refused before it begins. */
import { isSettled, storedIn } from '../model/state.ts';
import type { MatchRule, RouterInput } from './router.ts';

/** The header and mirror routes in force, by name, after each step that sets one. */
export function rulesAhead({ rollout }: RouterInput): Map<string, MatchRule>[] {
  // What stands in a release's way must not stand in an abort's (law 8).
  if (storedIn(rollout).state?.abort) return [];
  const inForce = new Map<string, MatchRule>();
  return (rollout.spec.strategy.canary?.steps ?? []).flatMap(({ setHeaderRoute, setMirrorRoute }) => {
    for (const [route, rule] of [
      [setHeaderRoute, { setHeaderRoute }],
      [setMirrorRoute, { setMirrorRoute }],
    ] as const) {
      if (route?.match?.length) inForce.set(route.name, rule);
      else if (route) inForce.delete(route.name);
    }
    return setHeaderRoute || setMirrorRoute ? new Map(inForce) : [];
  });
}

/** Not at rest, and not in an abort or a return to a revision that was stable. */
export function isGoingForward({ rollout }: RouterInput): boolean {
  const { state } = storedIn(rollout);
  return state !== undefined && !isSettled(state) && !state.abort && state.skip !== 'rollback';
}
