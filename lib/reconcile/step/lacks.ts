/** Finds out, as an attempt begins, whether its analyses could be measured. */
import pMap from 'p-map';
import { secretsUsedBy } from '../../core/analysis/arguments.ts';
import { checksOf } from '../../core/analysis/check/check.ts';
import { ordersOf } from '../../core/analysis/check/problems.ts';
import { tracksOf } from '../../core/analysis/run/spec.ts';
import { runSpecOf } from '../../core/analysis/templates.ts';
import type { Argument, Metric } from '../../core/api/analysis.ts';
import { canonical } from '../../core/kube/digest.ts';
import { storedIn } from '../../core/model/state.ts';
import { UNCHECKED } from '../../core/release/lacks.ts';
import type { Facts } from '../../core/snapshot/facts.ts';
import type { Foresight } from '../../metrics/lacks.ts';
import type { Context } from '../context.ts';
import { timeLimit } from '../time-limit.ts';

const AT_ONCE = 8;
const WAIT_MS = 5000;

/**
 * Each metric once, or undefined while the spec or its templates cannot tell. One of a dry run decides nothing, so it
 * holds nothing.
 */
function metricsOf(facts: Facts): { source: Metric; args?: Argument[] }[] | undefined {
  const {
    spec,
    problems,
    unread,
    routerInput: { rollout },
    checkObjects,
  } = facts;
  if (!spec || problems.length > 0 || unread.has('templates')) return undefined;
  const metrics = checksOf(rollout)
    .flatMap((check) => ordersOf(check, rollout))
    .map((order) => runSpecOf(order, checkObjects.templates))
    .flatMap((spec) =>
      tracksOf(spec).flatMap(({ source, dryRun }) => (dryRun ? [] : { source, args: spec.args })),
    );
  return [...new Map(metrics.map((metric) => [canonical(metric), metric])).values()];
}

export async function lacksIn(
  { cluster, clock, metrics: access }: Context,
  facts: Facts,
  asked: Pick<Foresight, 'group' | 'sharedFrom'> = {},
): Promise<string[] | undefined> {
  const metrics = metricsOf(facts);
  if (!metrics?.length) return metrics && [];
  const { lacksOf } = await access.providers();
  const { signal, end } = timeLimit(clock, clock.now() + WAIT_MS);
  const { namespace = '' } = facts.rollout.metadata;
  const foresight = { ...asked, access, cluster: cluster.until(signal), namespace, now: facts.now, signal };
  const found = await pMap(metrics, ({ source, args }) => lacksOf(source, args, foresight), {
    concurrency: AT_ONCE,
  }).finally(end);
  return [...new Set(found.flat())];
}

/** The CLI has neither the rights nor the settings of the functions, so where there are functions, they say. */
export async function lacksFor(context: Context, facts: Facts): Promise<string[] | undefined> {
  const { state } = storedIn(facts.rollout);
  if (!context.guest || context.guest.standsIn || !state?.rules) return lacksIn(context, facts);
  if (state.lacks) return undefined;
  const asking = metricsOf(facts)?.some(
    ({ source, args }) => !source.provider.job || secretsUsedBy(source, args).size > 0,
  );
  // A role in one namespace cannot read a ClusterAnalysisTemplate.
  return asking || facts.unread.has('templates') ? [UNCHECKED] : [];
}
