import { CloudWatchClient, GetMetricDataCommand } from '@aws-sdk/client-cloudwatch';
import { CLIENT_LIMITS, callAws } from '../../cluster/aws-call.ts';
import type { Instant } from '../../core/kube/kube.ts';
import { METRIC_NAMESPACE } from './meter.ts';

const LOOK_BACK_MS = 24 * 3600_000;

/** The minute of the newest point of the metric that the missed-sweep alarm reads. */
export async function lastSweep(stack: string, cluster: string, now: Instant): Promise<Instant | undefined> {
  const Dimensions = [
    { Name: 'Stack', Value: stack },
    { Name: 'Cluster', Value: cluster },
  ];
  const Metric = { Namespace: METRIC_NAMESPACE, MetricName: 'Sweeps', Dimensions };
  const command = new GetMetricDataCommand({
    StartTime: new Date(now - LOOK_BACK_MS),
    EndTime: new Date(now),
    MetricDataQueries: [{ Id: 'sweeps', MetricStat: { Metric, Period: 60, Stat: 'Sum' } }],
  });
  const call = { action: 'read the time of the last sweep', permission: 'cloudwatch:GetMetricData' };
  const reply = await callAws(call, () => new CloudWatchClient(CLIENT_LIMITS).send(command));
  const times = reply.MetricDataResults?.[0]?.Timestamps?.map(Number) ?? [];
  return times.length > 0 ? Math.max(...times) : undefined;
}
