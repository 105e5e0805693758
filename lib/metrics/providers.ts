import { ApiError } from '../cluster/cluster.ts';
import { messageOf } from '../cluster/failures.ts';
import { argumentLookup, resolveMetric, secretsUsedBy } from '../core/analysis/arguments.ts';
import { formatValue } from '../core/analysis/expression/value.ts';
import { Fault } from '../core/analysis/fault.ts';
import { judge } from '../core/analysis/judge.ts';
import { REFUSED } from '../core/analysis/marks.ts';
import { profileOf } from '../core/analysis/provider-needs.ts';
import { providerProblems } from '../core/analysis/provider-problems.ts';
import type { Chore, Reading } from '../core/analysis/run/schedule.ts';
import type { AnalysisRun, Argument, JobMetric, Metric } from '../core/api/analysis.ts';
import { describeProblem } from '../core/kube/problem.ts';
import { askDatadog } from './datadog.ts';
import { askGraphite } from './graphite.ts';
import { addressesOf, checkHost } from './guard.ts';
import { urlOf } from './http.ts';
import { askInfluxdb } from './influxdb.ts';
import type { Answer, Inquiry } from './inquiry.ts';
import { followJob } from './job.ts';
import { askNewRelic } from './new-relic.ts';
import { atProfile } from './profile.ts';
import { askPrometheus } from './prometheus.ts';
import { Secrets } from './secrets.ts';
import { serviceOf } from './service-proxy.ts';
import { askWeb } from './web.ts';

export { lacksOf } from './lacks.ts';

export type Setting = Omit<Inquiry, 'secrets'>;

const MAX_TEXT_LENGTH = 2048;

async function withSecrets(source: Metric, args: Argument[] | undefined, inquiry: Inquiry): Promise<Metric> {
  const values = new Map<string, string>();
  for (const [argument, { name, key }] of secretsUsedBy(source, args))
    values.set(argument, await inquiry.secrets.value(name, key));
  const metric = resolveMetric(source, argumentLookup(args, values));
  const [problem] = providerProblems(metric.provider);
  if (problem) throw new Fault(describeProblem(problem));
  return metric;
}

async function answerOf({ provider }: Metric, asked: Inquiry): Promise<Answer> {
  const inquiry = await atProfile(provider, asked);
  if (provider.prometheus) return askPrometheus(provider.prometheus, inquiry);
  if (provider.web) return askWeb(provider.web, inquiry);
  if (provider.graphite) return askGraphite(provider.graphite, inquiry);
  const profile = profileOf(provider);
  if (profile && provider.datadog) return askDatadog(provider.datadog, profile, inquiry);
  if (profile && provider.newRelic) return askNewRelic(provider.newRelic, profile, inquiry);
  if (profile && provider.influxdb) return askInfluxdb(provider.influxdb, profile, inquiry);
  if (!provider.cloudWatch) throw new Fault('the metric has no provider that answers a query');
  return (await import('./cloudwatch.ts')).askCloudWatch(provider.cloudWatch, inquiry);
}

function failureOf(error: unknown, phase: Reading['phase']): Reading {
  const refused = phase === 'Error' && (error instanceof Fault ? error.cause : error) instanceof ApiError;
  return { phase, message: messageOf(error), metadata: refused ? { [REFUSED]: 'true' } : undefined };
}

/** Whatever `work` finds or throws, as a reading of bounded size with no Secret in it. */
async function readingOf(
  setting: Setting,
  work: (inquiry: Inquiry) => Promise<Reading>,
  phaseAfter: (error: unknown) => Reading['phase'] = () => 'Error',
): Promise<Reading> {
  const cluster = setting.cluster.until(setting.signal);
  const secrets = new Secrets(cluster, setting.namespace);
  // Hidden first: cutting could leave the start of a Secret that is no longer recognised.
  function shown(text: string): string {
    const safe = secrets.redact(text);
    return safe.length > MAX_TEXT_LENGTH ? `${safe.slice(0, MAX_TEXT_LENGTH)}…` : safe;
  }
  const { phase, message, value, metadata } = await work({ ...setting, cluster, secrets }).catch((error) =>
    failureOf(error, phaseAfter(error)),
  );
  // A Job is found again by its name, which must survive even a Secret as short as "1".
  const entries = Object.entries(metadata ?? {}).map(([key, text]) => [
    key,
    key.startsWith('job-') ? text : shown(text),
  ]);
  return {
    phase,
    message: message && shown(message),
    value: value && shown(value),
    metadata: metadata && Object.fromEntries(entries),
  };
}

/** A Job runs on while the API server is unwell, so only a refusal ends its measurement. */
function isRefusal(error: unknown): boolean {
  return error instanceof Fault || (error instanceof ApiError && [400, 403, 422].includes(error.status));
}

export function measure(chore: Chore, run: AnalysisRun, setting: Setting): Promise<Reading> {
  const { source } = chore.track;
  const { args } = run.spec;
  if (source.provider.job) {
    // A Job that can no longer be read or stopped is not forgotten.
    const leftRunning = chore.open?.phase === 'Running';
    const settings = async (inquiry: Inquiry): Promise<JobMetric> =>
      (await withSecrets(source, args, inquiry)).provider.job as JobMetric;
    return readingOf(
      setting,
      (inquiry) => followJob(() => settings(inquiry), chore, run, inquiry.cluster),
      (error) =>
        isRefusal(error) && (!leftRunning || error instanceof Fault)
          ? 'Error'
          : (chore.open?.phase ?? 'Error'),
    ).then((reading) => ({
      ...reading,
      metadata: reading.metadata && { ...chore.open?.metadata, ...reading.metadata },
    }));
  }
  return readingOf(setting, async (inquiry) => {
    const metric = await withSecrets(source, args, inquiry);
    const { result, samples, text = formatValue(result), metadata, error } = await answerOf(metric, inquiry);
    if (error) throw new Fault(error);
    return { ...judge(metric, result, inquiry.now, samples), value: text, metadata };
  });
}

/** Whether a metric could be measured from here. A web hook or a Job may change things, so neither is set off. */
export function rehearse(source: Metric, args: Argument[] | undefined, setting: Setting): Promise<Reading> {
  return readingOf(setting, async (inquiry) => {
    const metric = await withSecrets(source, args, inquiry);
    const { web, job } = metric.provider;
    if (web) {
      const url = urlOf(web.url);
      checkHost(inquiry.access, url);
      const service = await serviceOf(url, inquiry);
      if (!service) await addressesOf(inquiry.access, url);
      else if (!(await inquiry.cluster.get(service)))
        throw new Fault(`Service ${service.namespace}/${service.name} not found`);
    } else if (!job) await answerOf(metric, inquiry);
    return { phase: 'Successful' };
  });
}
