/** Finds out, as an attempt begins, whether its analyses could be measured. */
import pMap from 'p-map';
import { checksOf } from '../../core/analysis/check/check.ts';
import { ordersOf } from '../../core/analysis/check/problems.ts';
import { tracksOf } from '../../core/analysis/run/spec.ts';
import { runSpecOf } from '../../core/analysis/templates.ts';
import type { Argument, Metric } from '../../core/api/analysis.ts';
import { canonical } from '../../core/kube/digest.ts';
import { storedIn } from '../../core/model/state.ts';
import { UNCHECKED } from '../../core/release/lacks.ts';
import type { Facts } from '../../core/snapshot/facts.ts';
import type { Foresight, Lacks } from '../../metrics/lacks.ts';
import type { Context } from '../context.ts';
import { timeLimit } from '../time-limit.ts';

const AT_ONCE = 8;
const WAIT_MS = 5000;

/** Each metric once. One of a dry run decides nothing, so it holds nothing. */
function metricsOf({
  routerInput: { rollout },
  checkObjects,
}: Facts): { source: Metric; args?: Argument[] }[] {
  const metrics = checksOf(rollout)
    .flatMap((check) => ordersOf(check, rollout))
    .map((order) => runSpecOf(order, checkObjects.templates))
    .flatMap((spec) =>
      tracksOf(spec).flatMap(({ source, dryRun }) => (dryRun ? [] : { source, args: spec.args })),
    );
  return [...new Map(metrics.map((metric) => [canonical(metric), metric])).values()];
}

/** Undefined while the spec or its templates cannot tell. */
export async function lacksIn(
  { cluster, clock, metrics: access }: Context,
  facts: Facts,
  asked: Pick<Foresight, 'group' | 'sharedFrom'> = {},
): Promise<Lacks | undefined> {
  if (!facts.spec || facts.problems.length > 0 || facts.unread.has('templates')) return undefined;
  const metrics = metricsOf(facts);
  if (metrics.length === 0) return { lacks: [], usesGrants: false };
  const { lacksOf } = await access.providers();
  const { signal, end } = timeLimit(clock, clock.now() + WAIT_MS);
  const { namespace = '' } = facts.rollout.metadata;
  const foresight = { ...asked, access, cluster: cluster.until(signal), namespace, now: facts.now, signal };
  const found = await pMap(metrics, ({ source, args }) => lacksOf(source, args, foresight), {
    concurrency: AT_ONCE,
  }).finally(end);
  return {
    lacks: [...new Set(found.flatMap(({ lacks }) => lacks))],
    usesGrants: found.some(({ usesGrants }) => usesGrants),
  };
}

/** An administrator's CLI may read a Secret that the functions may not, so where there are functions, they say. */
export async function lacksFor(context: Context, facts: Facts): Promise<string[] | undefined> {
  const { state } = storedIn(facts.rollout);
  if (!context.guest || context.guest.standsIn || !state?.rules)
    return (await lacksIn(context, facts))?.lacks;
  if (state.lacks) return undefined;
  return (await lacksIn(context, facts))?.usesGrants ? [UNCHECKED] : [];
}
