import { lazily } from '../cluster/aws-call.ts';
import { systemClock } from '../cluster/clock.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { Home } from '../cluster/home.ts';
import { batched } from '../reconcile/alarms/batching.ts';
import type { Context } from '../reconcile/context.ts';
import type { Deps } from './deps.ts';

function readerIn(home: Home): Context['alarms'] {
  const cloudWatch = lazily(async () =>
    (await import('../reconcile/alarms/cloudwatch.ts')).cloudWatchIn(home),
  );
  return batched(async (names, signal) => (await cloudWatch())(names, signal), systemClock);
}

/** Clusters in one account and region share their calls. The SDK loads only once a release names an alarm. */
export function cloudWatchAlarms(): Deps['alarms'] {
  const readers = new Map<string, Context['alarms']>();
  return ({ home = {} }: Cluster): Context['alarms'] => {
    const key = JSON.stringify(home);
    if (!readers.has(key)) readers.set(key, readerIn(home));
    return readers.get(key);
  };
}
