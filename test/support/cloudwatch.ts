import { CloudWatchClient, PutMetricAlarmCommand, SetAlarmStateCommand } from '@aws-sdk/client-cloudwatch';

/** An operator's hand on an emulator's alarms. */
export function alarmsAt(endpoint: string, options = {}) {
  const client = new CloudWatchClient({ endpoint, ...options });
  const set = (AlarmName: string, StateValue) =>
    client.send(new SetAlarmStateCommand({ AlarmName, StateValue, StateReason: '12 errors' }));
  /** moto has no PutCompositeAlarm, but takes a metric alarm with a rule for one. */
  async function put(AlarmName: string, state = 'OK', AlarmRule?: string) {
    const command = new PutMetricAlarmCommand({
      AlarmName,
      Namespace: 'Shop',
      MetricName: 'Errors',
      Statistic: 'Sum',
      Period: 60,
      EvaluationPeriods: 1,
      Threshold: 10,
      ComparisonOperator: 'GreaterThanThreshold',
    });
    const withRule = (next) => (args) => {
      const body = JSON.stringify({ ...command.input, AlarmRule });
      Object.assign(args.request, { body }).headers['content-length'] = `${Buffer.byteLength(body)}`;
      return next(args);
    };
    if (AlarmRule) command.middlewareStack.add(withRule, { step: 'build', priority: 'low' });
    await client.send(command);
    await set(AlarmName, state);
  }
  return { put, set };
}
