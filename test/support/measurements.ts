import { inProcessAccess } from '../../lib/metrics/in-process.ts';
// The step loads this on first use, and a virtual clock would run on while it is read from disk.
import '../../lib/reconcile/step/run.ts';

/** A Prometheus that answers every query with one number, which a test may change. */
export function prometheus(value = 0.99) {
  const source = {
    value,
    queries: 0,
    metrics: inProcessAccess(() => {
      source.queries++;
      const result = [{ metric: {}, value: [0, `${source.value}`] }];
      return {
        status: 200,
        body: JSON.stringify({ status: 'success', data: { resultType: 'vector', result } }),
      };
    }),
  };
  return source;
}

/** Three measurements, ten seconds apart, that must each reach 0.95. */
export const successRate = {
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'AnalysisTemplate',
  metadata: { name: 'success-rate' },
  spec: {
    metrics: [
      {
        name: 'success-rate',
        interval: '10s',
        count: 3,
        successCondition: 'result[0] >= 0.95',
        provider: { prometheus: { address: 'http://prometheus.example.com', query: 'success_rate' } },
      },
    ],
  },
};

export const bySuccessRate = { templates: [{ templateName: 'success-rate' }] };
