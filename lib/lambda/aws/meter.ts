import { Metrics } from '@aws-lambda-powertools/metrics';
import type { Clock } from '../../cluster/clock.ts';
import type { Deps, Measure } from '../deps.ts';

export const METRIC_NAMESPACE = 'Sluice';

/** Writes CloudWatch's embedded metric format: a log line, so it costs no request and needs no permission. */
export function embeddedMeter(stack: string, clock: Clock, write: (line: string) => void): Deps['meter'] {
  return (cluster: string, values: Partial<Record<Measure, number>>): void => {
    // Made here, so that a function which measures nothing never compiles the library.
    const metrics = new Metrics({ namespace: METRIC_NAMESPACE });
    // The library adds a `service` dimension, and the alarms would not match a metric that has it.
    metrics.clearDefaultDimensions();
    metrics.addDimension('Stack', stack).addDimension('Cluster', cluster).setTimestamp(clock.now());
    for (const [name, value] of Object.entries(values))
      metrics.addMetric(name, name.endsWith('Seconds') ? 'Seconds' : 'Count', value);
    write(JSON.stringify(metrics.serializeMetrics()));
  };
}
