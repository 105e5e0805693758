import { lazily } from '../../cluster/aws-call.ts';
import { systemClock } from '../../cluster/clock.ts';
import { ApiError, type Cluster } from '../../cluster/cluster.ts';
import { eksCluster } from '../../cluster/eks/eks.ts';
import { messageOf } from '../../cluster/failures.ts';
import { metricAccess } from '../../metrics/access.ts';
import { cloudWatchAlarms } from '../alarms.ts';
import { type Clusters, clustersOf, type Deps, type Queue } from '../deps.ts';
import type { Env } from '../env.ts';
import { jsonLog, printLine } from '../log.ts';
import { type Settings, settingsOf } from '../settings.ts';
import { sinksOf } from '../sinks.ts';
import { verifierOf } from '../verify.ts';
import { embeddedMeter } from './meter.ts';

function clustersFor({ eks, kubeconfig }: Settings): Clusters {
  if (eks.length > 0) return clustersOf(eks.map((address) => eksCluster(address, systemClock)));
  const open = lazily(async (): Promise<Cluster> => {
    if (!kubeconfig) throw new ApiError('no cluster is configured; set SLUICE_CLUSTERS or KUBECONFIG', 500);
    const { clusterFromKubeconfig } = await import('../../cluster/kubeconfig/kubeconfig.ts');
    return clusterFromKubeconfig({ path: kubeconfig }, systemClock).catch((cause) => {
      throw new ApiError(`KUBECONFIG: ${messageOf(cause)}`, 500, false, { cause });
    });
  });
  return { names: ['default'], open };
}

function queueAt(url: string): Queue {
  const queue = lazily(async () => (await import('./sqs.ts')).sqsQueue(url));
  return { send: async (wakes, signal): Promise<void> => (await queue()).send(wakes, signal) };
}

/** What every function has. Each SDK client loads on first use, to keep the cold start of `abort` short. */
export function awsDeps(env: Env): Deps {
  const settings = settingsOf(env);
  const { instanceId, settleSeconds, watchSeconds, queueUrl, stack } = settings;
  return {
    clusters: clustersFor(settings),
    clock: systemClock,
    random: Math.random,
    log: jsonLog(systemClock),
    instanceId,
    settleSeconds,
    watchSeconds,
    // Lambda reserves this variable, so it cannot be unset there.
    metrics: metricAccess(env, env.AWS_LAMBDA_RUNTIME_API ? 'lambda' : 'local'),
    verify: verifierOf(settings),
    alarms: cloudWatchAlarms(),
    sinks: sinksOf(settings),
    queue: queueUrl ? queueAt(queueUrl) : undefined,
    meter: stack ? embeddedMeter(stack, systemClock, printLine) : undefined,
  };
}
