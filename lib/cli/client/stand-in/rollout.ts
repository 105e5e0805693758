import type { Alarms } from '../../../core/model/guard.ts';
import { storedIn } from '../../../core/model/state.ts';
import { plan } from '../../../core/plan.ts';
import { UNCHECKED } from '../../../core/release/lacks.ts';
import type { Snapshot } from '../../../core/snapshot/snapshot.ts';
import { lagsIn } from '../../../core/status/lags.ts';
import { wasDueAt } from '../../../operations/doctor/sweeps.ts';
import { readRollout } from '../../../operations/view.ts';
import { isUnwatched, readAlarms, withLastAlarms } from '../../../reconcile/alarms/asking.ts';
import type { Context } from '../../../reconcile/context.ts';
import { observe } from '../../../reconcile/step/observe.ts';
import { reconcile } from '../../../reconcile/step/reconcile.ts';
import { withUpstreams } from '../../../reconcile/waves/upstreams.ts';
import type { Name } from '../client.ts';

/** With no watch and no queue, the functions still sweep each minute. */
const NEGLECT_MS = 70_000;
/** A watch answers within this. */
const GLANCE_MS = 3000;
/** ELB's and CloudWatch's reads are rationed, and a `wait` looks every second. */
const ASK_AGAIN_MS = 15_000;
const STEP_MS = 20_000;

/**
 * Steps a Rollout, but only once the functions have left it overdue. Whoever writes a change is the one who tells of
 * it, and this machine does not have their Slack token or event bus. Returns whether it left work that is due.
 */
export function rolloutStandIn(): (context: Context, name: Name, measuring: boolean) => Promise<boolean> {
  let due: { sequence: number; since: number } | undefined;
  /** The state that its own last step left. While nobody else writes one, the functions are still down. */
  let own: number | undefined;
  /** When its own last step found the load balancer behind, and nothing to do. */
  let heldAt = -Infinity;
  let heard: { at: number; alarms?: Alarms } = { at: -Infinity };

  /** An alarm that this machine cannot see is as the functions last found it. It is no sign that they are down. */
  async function withHeardAlarms(context: Context, seen: Snapshot): Promise<Snapshot> {
    const snapshot = withLastAlarms(seen);
    const at = context.clock.now();
    if (!snapshot.alarms || isUnwatched(storedIn(seen.rollout).state)) return snapshot;
    if (at - heard.at >= ASK_AGAIN_MS) heard = { at, alarms: (await readAlarms(context, seen))?.value };
    if (!heard.alarms) return snapshot;
    return { ...snapshot, alarms: { value: new Map([...(snapshot.alarms.value ?? []), ...heard.alarms]) } };
  }

  return async (context: Context, name: Name, measuring: boolean): Promise<boolean> => {
    const { cluster, clock } = context;
    const rollout = await readRollout(context, name);
    const { state } = storedIn(rollout);
    const behind = Object.keys(lagsIn(rollout.status)).length > 0;
    if (behind && clock.now() - heldAt < ASK_AGAIN_MS) return false;
    // With no rules stored, no function has ever stepped it, and there is none to wait for.
    if (state?.rules && state.seq !== own) {
      const snapshot = await withUpstreams(
        context,
        await withHeardAlarms(context, await observe(context, rollout)),
      );
      const next = plan(snapshot, cluster.serverTime());
      if (next.writes.length === 0 && !state.lacks?.includes(UNCHECKED)) {
        due = undefined;
        return false;
      }
      if (due?.sequence !== state.seq) due = { sequence: state.seq, since: clock.now() };
      // Traffic that is due to leave an aborted revision cannot wait a minute. Its abort has been told of, or comes
      // from a measurement that the functions left to this machine.
      const pressing =
        state.abort ||
        (measuring && next.state?.abort) ||
        wasDueAt(snapshot, cluster.serverTime() - NEGLECT_MS);
      const glance = behind ? ASK_AGAIN_MS : GLANCE_MS;
      if (clock.now() - due.since < (pressing ? glance : NEGLECT_MS)) return !behind;
    }
    const standing = { ...context, guest: context.guest && { ...context.guest, standsIn: true } };
    const outcome = await reconcile(standing, { kind: 'Rollout', ...name }, { until: clock.now() + STEP_MS });
    if (behind && !outcome.won) {
      // The functions could not have gone on either, so this does not show that they are down.
      heldAt = clock.now();
      due = undefined;
      return false;
    }
    own = outcome.won || outcome.sequence === state?.seq ? outcome.sequence : undefined;
    return false;
  };
}
