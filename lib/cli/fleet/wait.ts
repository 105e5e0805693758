/** `wait` across a fleet. Each cluster has its own revision and its own verdict, as it would if it were waited for alone. */
import type { RolloutView } from '../../core/model/view.ts';
import { explanationOf } from '../../core/view/explanation.ts';
import { type FleetRow, type FleetView, fleetViewOf, type Report } from '../../core/view/fleet/fleet.ts';
import type { Name } from '../client/client.ts';
import { type Fleet, withFleet } from '../client/fleet.ts';
import { explanationLines } from '../commands/get.ts';
import { EXIT } from '../exit.ts';
import { type Look, lookerOf, POLL_MS } from '../follow.ts';
import type { Shell } from '../shell.ts';
import { standingOf, standingsOn } from '../show/progress.ts';
import { resultLine } from '../show/result.ts';
import { show } from '../terminal/data.ts';
import { type Ending, endingOf, resultOf, revisionOf, type Verdict, type WaitOptions } from '../verdict.ts';
import { canvassOf, type FleetOptions } from './see.ts';
import { fleetLines } from './table.ts';

type Options = WaitOptions & FleetOptions;

/** One cluster's part in the wait. */
interface Leg extends Partial<Ending> {
  look(): Promise<Look>;
  revision?: number;
}

/** Of several at once, the first is the fleet's. */
const GRAVEST: readonly Verdict[] = ['aborted', 'degraded', 'superseded', 'awaitingPromotion'];

function judge(leg: Leg, look: Look, options: Options): void {
  const wanted = revisionOf(look.view, options, { anyRegistry: true });
  // A cluster that was Healthy may only have had the version still to come.
  const pinned = options.image === undefined && leg.verdict !== 'healthy' ? leg.revision : undefined;
  leg.revision = pinned ?? wanted ?? leg.revision;
  Object.assign(leg, endingOf(look, leg.revision, options));
  // The upstream that rejected it may be none that is waited for, or that the caller may read.
  const rejected = look.view.waitingFor.some((wait) => wait.rejected);
  if (rejected && look.view.revision === leg.revision)
    Object.assign(leg, { verdict: 'aborted', final: true });
}

/** An outage is waited out. These would last, and a fleet is not healthy for want of a look. */
function refuseBlind(fleet: Fleet, reports: readonly Report[], legs: ReadonlyMap<string, Leg>): void {
  const needed = (cluster: string): boolean =>
    fleet.chosen ||
    legs.get(cluster)?.revision !== undefined ||
    reports.every(({ state }) => state === 'absent');
  const blind = reports.find(
    ({ cluster, state }) =>
      state === 'forbidden' || state === 'failed' || (state === 'absent' && needed(cluster)),
  );
  if (!blind) return;
  const remedy =
    blind.state === 'absent' ? '' : '\nto do without it, name the others with --cluster or --context';
  throw new Error(`cannot wait for ${blind.cluster}: ${blind.problem}${remedy}`);
}

/** Undefined while the wait goes on. The row is the earliest wave's that has the verdict. */
function outcomeOf(
  { clusters, rows }: FleetView,
  legs: ReadonlyMap<string, Leg>,
  last: boolean,
): { verdict: Verdict; row?: FleetRow } | undefined {
  const rowWith = (verdict: Verdict): FleetRow | undefined =>
    rows.find(({ cluster }) => legs.get(cluster)?.verdict === verdict);
  const verdict = GRAVEST.find(rowWith);
  const final = ({ cluster }: FleetRow): boolean => Boolean(legs.get(cluster)?.[last ? 'verdict' : 'final']);
  if (verdict) {
    const ended = rows.filter(({ cluster }) => legs.get(cluster)?.verdict === verdict).every(final);
    // A cluster that has yet to give its first answer may have a graver one.
    const sure = verdict === 'aborted' || clusters.every(({ state }) => state !== 'pending');
    return ended && sure ? { verdict, row: rowWith(verdict) } : undefined;
  }
  const heard = clusters.every(({ state }) => state === 'read' || state === 'absent');
  return heard && rows.every(final) ? { verdict: 'healthy' } : undefined;
}

async function conclude(
  { terminal }: Shell,
  fleet: Fleet,
  options: Options,
  view: FleetView,
  verdict: Verdict,
  row?: FleetRow,
): Promise<number> {
  const { result, tone } = resultOf(verdict, row?.rollout);
  const why = row && explanationLines(explanationOf(row.rollout, (await fleet.client(row.cluster)).address));
  const versions = [...new Set(view.rows.map(({ version }) => version))].join('; ');
  const subject = row ? `${row.version} in ${row.cluster}` : versions || 'no cluster answered';
  show(terminal, options, { result, cluster: row?.cluster, target: fleet.target, fleet: view }, [
    '',
    ...fleetLines(view),
    '',
    ...(why ? [...why, ''] : []),
    resultLine(fleet, result, subject, tone),
  ]);
  return verdict === 'healthy' ? EXIT.ok : EXIT[verdict];
}

export function waitForFleet(shell: Shell, name: string, options: Options): Promise<number> {
  const { clock } = shell;
  if (options.revision !== undefined)
    throw new Error('each cluster numbers its own revisions; name the version with --image');
  return withFleet(options, shell, async (fleet) => {
    const until = clock.now() + options.timeout;
    const legs = new Map<string, Leg>();
    const canvass = canvassOf(fleet, options, async (client, cluster): Promise<RolloutView[]> => {
      const rollout: Name = { namespace: client.namespace, name };
      const leg = legs.get(cluster) ?? { look: lookerOf(shell, client, rollout, !options.readOnly) };
      legs.set(cluster, leg);
      const look = await leg.look();
      judge(leg, look, options);
      return [look.view];
    });
    const progress = standingsOn(shell, options);
    for (;;) {
      const last = clock.now() >= until;
      const reports = await canvass.ask(last ? undefined : POLL_MS);
      for (const {
        cluster,
        state,
        problem,
        rollouts: [view],
      } of reports)
        if (state !== 'pending') progress(`${cluster}: ${view ? standingOf(view) : problem}`, cluster);
      const view = fleetViewOf(reports, clock.now());
      const outcome = outcomeOf(view, legs, last);
      if (outcome?.verdict !== 'aborted') refuseBlind(fleet, reports, legs);
      if (outcome) return conclude(shell, fleet, options, view, outcome.verdict, outcome.row);
      if (last) return conclude(shell, fleet, options, view, 'timedOut');
      await clock.sleep(Math.min(POLL_MS, until - clock.now()));
    }
  });
}
