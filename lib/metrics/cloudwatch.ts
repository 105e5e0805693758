import {
  CloudWatchClient,
  GetMetricDataCommand,
  type MetricDataQuery,
  type MetricDataResult,
  type StandardUnit,
} from '@aws-sdk/client-cloudwatch';
import { CLIENT_LIMITS, callAws } from '../cluster/aws-call.ts';
import { formatValue, type Value } from '../core/analysis/expression/value.ts';
import { Fault } from '../core/analysis/fault.ts';
import type { CloudWatchMetric } from '../core/api/analysis.ts';
import { secondsOf } from '../core/kube/duration.ts';
import { credentialsOf } from './aws-identity.ts';
import type { Answer, Inquiry } from './inquiry.ts';

const MAX_DATAPOINTS = 20_000;

function queryOf(query: CloudWatchMetric['metricDataQueries'][number]): MetricDataQuery {
  const { id, expression, label, period, returnData, metricStat: stat } = query;
  return {
    Id: id,
    Expression: expression || undefined,
    Label: label,
    Period: Number(period) || undefined,
    ReturnData: returnData,
    MetricStat: stat && {
      Metric: {
        Namespace: stat.metric?.namespace,
        MetricName: stat.metric?.metricName,
        Dimensions: stat.metric?.dimensions?.map(({ name, value }) => ({ Name: name, Value: value })),
      },
      Period: Number(stat.period) || undefined,
      Stat: stat.stat,
      Unit: (stat.unit || undefined) as StandardUnit | undefined,
    },
  };
}

function seriesOf(series: MetricDataResult): Value {
  const { Id = '', Label = '', StatusCode = 'Complete', Timestamps = [], Values = [] } = series;
  if (StatusCode !== 'Complete') throw new Fault(`CloudWatch gave ${StatusCode} for query ${Id}`);
  const Messages = (series.Messages ?? []).map(({ Code = '', Value = '' }) => ({ Code, Value }));
  return { Id, Label, StatusCode, Timestamps, Values, Messages };
}

export async function askCloudWatch(metric: CloudWatchMetric, inquiry: Inquiry): Promise<Answer> {
  const { access, now, signal } = inquiry;
  const client = new CloudWatchClient({
    ...CLIENT_LIMITS,
    // The measurement's own time limit bounds the request.
    requestHandler: { ...CLIENT_LIMITS.requestHandler, requestTimeout: 0 },
    region: access.awsRegion,
    credentials: credentialsOf(inquiry),
  });
  const command = new GetMetricDataCommand({
    StartTime: new Date(now - (secondsOf(metric.interval || '5m') ?? 0) * 1000),
    EndTime: new Date(now),
    MaxDatapoints: MAX_DATAPOINTS,
    MetricDataQueries: metric.metricDataQueries.map(queryOf),
  });
  const call = { action: 'query CloudWatch', permission: 'cloudwatch:GetMetricData' };
  const reply = await callAws(call, () => client.send(command, { abortSignal: signal })).finally(() =>
    client.destroy(),
  );
  if (reply.NextToken) throw new Fault(`the reply has more than ${MAX_DATAPOINTS} points; narrow the query`);
  const all = reply.MetricDataResults ?? [];
  const values = all.map(({ Values = [] }) => Values);
  const messages = (reply.Messages ?? []).map(({ Code, Value }) => `${Code}: ${Value}`).join('; ');
  return {
    result: all.map(seriesOf),
    // A condition may read any series, so one that is empty is no data.
    samples: values.some((each) => each.length === 0) ? [] : values.flat(),
    text: formatValue(values).replaceAll(',', ' '),
    metadata: messages ? { messages } : undefined,
  };
}
