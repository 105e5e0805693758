import { METRIC_NAMESPACE } from '../../lambda/aws/meter.ts';
import type { Measure } from '../../lambda/deps.ts';
import type { Options } from './options.ts';
import { attribute, idOf, type Resource, type Resources, ref, STACK_NAME } from './template.ts';

function clusterMetric(MetricName: Measure, cluster: string): object {
  const Dimensions = [
    { Name: 'Stack', Value: STACK_NAME },
    { Name: 'Cluster', Value: cluster },
  ];
  return { Namespace: METRIC_NAMESPACE, MetricName, Dimensions };
}

function waitingIn(queue: string): object {
  const Dimensions = [{ Name: 'QueueName', Value: attribute(queue, 'QueueName') }];
  return { Namespace: 'AWS/SQS', MetricName: 'ApproximateNumberOfMessagesVisible', Dimensions };
}

function above(Threshold: number, Statistic: string, minutes: number): object {
  const ComparisonOperator = 'GreaterThanThreshold';
  return {
    Statistic,
    ComparisonOperator,
    Threshold,
    EvaluationPeriods: minutes,
    TreatMissingData: 'notBreaching',
  };
}

/** A tick reports when its watch ends, so a minute may have two reports and the next none. */
function noSweeps(watchSeconds: number): object {
  return {
    Statistic: 'Sum',
    ComparisonOperator: 'LessThanThreshold',
    Threshold: 1,
    EvaluationPeriods: 3 + Math.floor(watchSeconds / 60),
    TreatMissingData: 'breaching',
  };
}

export const alarmTopicOf = ({ alarmTopic }: Options): unknown => alarmTopic ?? ref('AlarmTopic');

export function alarmsOf(options: Options): Resources {
  const actions = [alarmTopicOf(options)];
  const alarm = (AlarmDescription: string, metric: object, condition: object): Resource => ({
    Type: 'AWS::CloudWatch::Alarm',
    Properties: {
      AlarmDescription,
      Period: 60,
      AlarmActions: actions,
      OKActions: actions,
      ...metric,
      ...condition,
    },
  });
  const alarms: Resources = {
    DeadLetterAlarm: alarm(
      'A wake or an S3 manifest failed for good. Read the message; the log has the cause.',
      waitingIn('DeadLetterQueue'),
      above(0, 'Maximum', 1),
    ),
    // A delayed message is not counted until it is due.
    WakeBacklogAlarm: alarm(
      'Wakes are due and tick is not taking them. Check its throttles and its SQS trigger.',
      waitingIn('WakeQueue'),
      above(0, 'Minimum', 5),
    ),
  };
  for (const { alias } of options.eks) {
    alarms[`MissedSweepAlarm${idOf(alias)}`] = alarm(
      `Sluice is not sweeping ${alias}, so its releases may stand still. Read the errors in tick's log.`,
      clusterMetric('Sweeps', alias),
      noSweeps(options.watchSeconds),
    );
    alarms[`OverdueWakeAlarm${idOf(alias)}`] = alarm(
      `Wakes for ${alias} arrive over a minute late. Read tick's log, or raise SLUICE_WAKE_CONCURRENCY.`,
      clusterMetric('WakeLateSeconds', alias),
      above(60, 'Maximum', 2),
    );
  }
  return options.alarmTopic ? alarms : { AlarmTopic: { Type: 'AWS::SNS::Topic' }, ...alarms };
}
