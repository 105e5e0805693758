import { CloudWatchClient, paginateDescribeAlarms } from '@aws-sdk/client-cloudwatch';
import { CLIENT_LIMITS, callAws } from '../../cluster/aws-call.ts';
import { roleCredentials } from '../../cluster/eks/role.ts';
import type { Home } from '../../cluster/home.ts';
import { MAX_ALARMS } from '../../core/api/policy.ts';
import type { Alarm, Alarms } from '../../core/model/guard.ts';
import type { Describe } from './batching.ts';

const CALL = { action: 'describe alarms', permission: 'cloudwatch:DescribeAlarms on "*"' };

export function cloudWatchIn({ region, account, roleArn, profile }: Home): Describe {
  const credentials = roleArn ? roleCredentials(roleArn) : undefined;
  const client = new CloudWatchClient({ ...CLIENT_LIMITS, region, profile, credentials });

  async function describe(names: readonly string[], abortSignal: AbortSignal): Promise<Alarms> {
    const alarms = new Map<string, Alarm>();
    const pages = paginateDescribeAlarms(
      { client, pageSize: MAX_ALARMS },
      // Composite alarms are left out unless they are asked for.
      { AlarmNames: [...names], AlarmTypes: ['MetricAlarm', 'CompositeAlarm'] },
      { abortSignal },
    );
    for await (const { MetricAlarms = [], CompositeAlarms = [] } of pages) {
      for (const { AlarmName, AlarmArn, StateValue, StateReason } of [...MetricAlarms, ...CompositeAlarms]) {
        const owner = AlarmArn?.split(':')[4];
        // Staging's alarm of the same name says nothing of production.
        if (account && owner !== account)
          throw new Error(`the AWS credentials are for account ${owner}, and the cluster is in ${account}`);
        if (AlarmName && StateValue) alarms.set(AlarmName, { state: StateValue, reason: StateReason });
      }
    }
    return alarms;
  }

  return (names, signal) => callAws(CALL, () => describe(names, signal));
}
