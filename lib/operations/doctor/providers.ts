import { unlessAborted } from '../../cluster/abandon.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import { argumentLookup, resolveMetric } from '../../core/analysis/arguments.ts';
import { checksOf, templateRefsOf } from '../../core/analysis/check/check.ts';
import { ordersOf } from '../../core/analysis/check/problems.ts';
import { Fault, orFault } from '../../core/analysis/fault.ts';
import { harmless } from '../../core/analysis/provider-needs.ts';
import { runSpecOf } from '../../core/analysis/templates.ts';
import type { AnalysisRunSpec, AnalysisTemplate, Argument, Metric } from '../../core/api/analysis.ts';
import type { Rollout } from '../../core/api/rollout.ts';
import { KINDS } from '../../core/kube/kube.ts';
import { problemsOf } from '../../core/validate/validate.ts';
import type { Context } from '../../reconcile/context.ts';
import { observeTemplates } from '../../reconcile/step/check-objects.ts';
import { timeLimit } from '../../reconcile/time-limit.ts';
import { listText, type Result } from './diagnosis.ts';

const WAIT_MS = 8000;
const MAX_PROBES = 32;

/** One way of reaching a provider, and the metrics that use it. */
interface Probe {
  metric: Metric;
  args?: Argument[];
  users: Set<string>;
}

/** The runs that the namespace's Rollouts would start, and its other templates with their defaults. */
async function specsIn(cluster: Cluster, namespace: string): Promise<AnalysisRunSpec[]> {
  const [rollouts, listed] = await Promise.all([
    cluster.list<Rollout>({ ...KINDS.rollout, namespace }),
    cluster.list<AnalysisTemplate>({ ...KINDS.analysisTemplate, namespace }),
  ]);
  const checks = rollouts
    .filter((rollout) => problemsOf(rollout).length === 0)
    .flatMap((rollout) => checksOf(rollout).map((check) => ({ check, rollout })));
  const refs = checks.flatMap(({ check }) => templateRefsOf(check));
  const used = await observeTemplates(cluster, refs, namespace);
  const ordered = checks.flatMap(({ check, rollout }) => {
    const specs = orFault(() => ordersOf(check, rollout).map((order) => runSpecOf(order, used)));
    // The Rollout's own status reports that.
    return specs instanceof Fault ? [] : specs;
  });
  const spare = listed
    .filter((each) => !used.some(({ metadata }) => metadata.uid === each.metadata.uid))
    .filter((each) => problemsOf(each).length === 0)
    .map(({ spec }) => ({ metrics: spec.metrics ?? [], args: spec.args }));
  return [...ordered, ...spare];
}

/** Metrics whose address is not known before a release starts are returned by name. */
function probesOf(specs: readonly AnalysisRunSpec[]): { probes: Probe[]; unknown: string[] } {
  const probes = new Map<string, Probe>();
  const unknown = new Set<string>();
  for (const { metrics, args } of specs) {
    const known = args?.filter(({ value }) => !value?.includes('{{'));
    for (const { name, provider } of metrics.filter(({ provider }) => provider && !provider.job)) {
      const metric = { name: 'doctor', provider: harmless(provider) };
      const resolved = orFault(() => resolveMetric(metric, argumentLookup(known)));
      if (resolved instanceof Fault) unknown.add(name);
      else {
        const key = JSON.stringify([resolved, known?.filter(({ valueFrom }) => valueFrom)]);
        const probe = probes.get(key) ?? { metric, args: known, users: new Set() };
        probes.set(key, probe);
        probe.users.add(name);
      }
    }
  }
  return { probes: [...probes.values()], unknown: [...unknown] };
}

async function resultOf(
  context: Context,
  namespace: string,
  { metric, args, users }: Probe,
): Promise<Result> {
  const { cluster, clock, metrics: access } = context;
  const { rehearse } = await access.providers();
  const { signal, end } = timeLimit(clock, clock.now() + WAIT_MS);
  const setting = { access, cluster, namespace, now: cluster.serverTime(), signal };
  const { phase, message } = await unlessAborted(rehearse(metric, args, setting), signal)
    .catch(() => ({ phase: 'Error', message: `no answer within ${WAIT_MS / 1000} s` }))
    .finally(end);
  const who = `${Object.keys(metric.provider)[0]}, for ${listText([...users])}`;
  if (phase === 'Error') return { state: 'failed', message: `${who}: ${message}` };
  const found = metric.provider.web ? 'its address is allowed and resolves; it was not called' : 'answers';
  return { state: 'ok', message: `${who}: ${found}` };
}

/** Whether the providers that the namespace's templates name can be reached from here. */
export async function providersOf(context: Context, namespace: string): Promise<Result[]> {
  const { probes, unknown } = probesOf(await specsIn(context.cluster, namespace));
  const results = await Promise.all(
    probes.slice(0, MAX_PROBES).map((probe) => resultOf(context, namespace, probe)),
  );
  if (unknown.length > 0)
    results.push({
      state: 'unknown',
      message: `not checked, because an argument is known only in a release: ${listText(unknown)}`,
    });
  if (probes.length > MAX_PROBES)
    results.push({
      state: 'unknown',
      message: `only ${MAX_PROBES} of ${probes.length} providers were checked`,
    });
  const none: Result = { state: 'ok', message: `no template in namespace ${namespace} queries a provider` };
  return results.length > 0 ? results : [none];
}
