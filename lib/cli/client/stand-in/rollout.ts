import { storedIn } from '../../../core/model/state.ts';
import { plan } from '../../../core/plan.ts';
import { wasDueAt } from '../../../operations/doctor/sweeps.ts';
import { readRollout } from '../../../operations/view.ts';
import type { Context } from '../../../reconcile/context.ts';
import { observe } from '../../../reconcile/step/observe.ts';
import { reconcile } from '../../../reconcile/step/reconcile.ts';
import type { Name } from '../client.ts';

/** With no watch and no queue, the functions still sweep each minute. */
const NEGLECT_MS = 70_000;
/** A watch answers within this. */
const GLANCE_MS = 3000;
const STEP_MS = 20_000;

/**
 * Steps a Rollout, but only once the functions have left it overdue. Whoever writes a change is the one who tells of
 * it, and this machine does not have their Slack token or event bus. Returns whether it left work that is due.
 */
export function rolloutStandIn(): (context: Context, name: Name, measuring: boolean) => Promise<boolean> {
  let due: { sequence: number; since: number } | undefined;
  /** The state that its own last step left. While nobody else writes one, the functions are still down. */
  let own: number | undefined;

  return async (context: Context, name: Name, measuring: boolean): Promise<boolean> => {
    const { cluster, clock } = context;
    const rollout = await readRollout(context, name);
    const { state } = storedIn(rollout);
    // With no rules stored, no function has ever stepped it, and there is none to wait for.
    if (state?.rules && state.seq !== own) {
      const snapshot = await observe(context, rollout);
      const next = plan(snapshot, cluster.serverTime());
      if (next.writes.length === 0) {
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
      if (clock.now() - due.since < (pressing ? GLANCE_MS : NEGLECT_MS)) return true;
    }
    const outcome = await reconcile(context, { kind: 'Rollout', ...name }, { until: clock.now() + STEP_MS });
    own = outcome.won || outcome.sequence === state?.seq ? outcome.sequence : undefined;
    return false;
  };
}
