/** AnalysisRuns that no Rollout owns. */
import { allAre, type Case, finishJobs, gone, terminate } from '../script.ts';
import { API, marks, metric, podTemplate } from './parts.ts';

const ended = allAre('AnalysisRun', 'Successful', 'Failed', 'Error', 'Inconclusive');
const running = allAre('AnalysisRun', 'Running');

export const run = (
  name: string,
  spec: object,
  script: Case['script'] = [ended],
  beside: object[] = [],
): Case => ({
  name: `run: ${name}`,
  manifests: [...beside, { apiVersion: API, kind: 'AnalysisRun', metadata: { name: 'check' }, spec }],
  script,
});
const measured = (name: string, value: unknown, fields: object) =>
  run(name, { metrics: [metric(value, { interval: '1s', count: 3, ...fields })] });

const echo = (name: string, web: object) => ({
  name,
  provider: { web: { url: 'METRICS/echo', jsonPath: '{$.value}', ...web } },
});
const prometheus = (name: string, successCondition: string, fields: object) => ({
  name,
  successCondition,
  provider: { prometheus: { address: 'METRICS', ...fields } },
});
const HEADERS = [{ key: 'x-team', value: 'shop' }];
const OAUTH = { tokenUrl: 'METRICS/token', clientId: 'shop', clientSecret: 'word', scopes: ['read'] };
const SECRET = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'keys' }, stringData: { answer: '1' } };

const { spec: pod } = podTemplate();
const JOB = {
  name: 'smoke',
  provider: {
    job: {
      metadata: marks('job'),
      spec: { backoffLimit: 0, template: { spec: { ...pod, restartPolicy: 'Never' } } },
    },
  },
};

export const RUNS = [
  measured('count', 1, {}),
  measured('failureLimit', 0, { failureLimit: 1 }),
  measured('failures within the limit', 0, { failureLimit: '3' }),
  measured('inconclusiveLimit', 2, { inconclusiveLimit: 1 }),
  measured('consecutiveSuccessLimit', 1, { consecutiveSuccessLimit: 2 }),
  measured('consecutiveSuccessLimit not met', 0, { consecutiveSuccessLimit: 2, failureLimit: -1 }),
  measured('consecutiveErrorLimit', 1, {
    consecutiveErrorLimit: 0,
    provider: { web: { url: 'METRICS/broken' } },
  }),
  measured('a condition that cannot be evaluated', 1, {
    consecutiveErrorLimit: 0,
    successCondition: 'result.a.b > 1',
  }),
  run('one failure ends the rest', {
    metrics: [metric(0, { initialDelay: '2s' }), metric(1, { name: 'other', interval: '1h' })],
  }),
  run('dryRun and retention', {
    metrics: [metric(0), metric(1, { name: 'other', interval: '1s', count: 3 })],
    dryRun: [{ metricName: 'sc.*' }],
    measurementRetention: [{ metricName: 'other', limit: 2 }],
  }),
  run('terminate', { metrics: [metric(1, { interval: '1h' })] }, [running, terminate('AnalysisRun'), ended]),
  run('an argument with no value', { metrics: [metric('{{args.missing}}')], args: [{ name: 'missing' }] }),
  run(
    'a Secret',
    {
      metrics: [metric('{{args.answer}}')],
      args: [{ name: 'answer', valueFrom: { secretKeyRef: { name: 'keys', key: 'answer' } } }],
    },
    [ended],
    [SECRET],
  ),
  run(
    'a time to live',
    {
      metrics: [metric(1)],
      ttlStrategy: { secondsAfterCompletion: 3600, secondsAfterFailure: 3600, secondsAfterSuccess: 1 },
    },
    [gone('AnalysisRun')],
  ),
  run('web', {
    metrics: [
      echo('text', { method: 'POST', body: 'hello', headers: HEADERS, timeoutSeconds: 20, insecure: true }),
      echo('json', { method: 'PUT', jsonBody: { a: 1 } }),
      echo('oauth', { authentication: { oauth2: OAUTH } }),
      echo('whole', { url: 'METRICS/value/[1.5,true]', jsonPath: undefined }),
    ],
  }),
  run('prometheus', {
    metrics: [
      prometheus('vector', 'result[0] > 0.9', {
        query: '[0.95, 2]',
        timeout: 20,
        insecure: true,
        headers: HEADERS,
      }),
      prometheus('basic', 'isNaN(result[0])', {
        query: '["NaN"]',
        authentication: { basicAuth: { username: 'shop', password: 'word' } },
      }),
      prometheus('range', 'all(result, # < 3)', {
        query: '[1, 2]',
        rangeQuery: { start: 'now() - duration("5m")', end: 'now()', step: '1m' },
      }),
    ],
  }),
  run('an empty result', {
    metrics: [{ ...prometheus('empty', 'all(result, # < 3)', { query: '[]' }), consecutiveErrorLimit: 0 }],
  }),
  run('a Job that completes', { metrics: [JOB] }, [running, finishJobs('Complete'), ended]),
  run('a Job that fails', { metrics: [JOB] }, [running, finishJobs('Failed'), ended]),
  run('a Job that is terminated', { metrics: [JOB] }, [running, terminate('AnalysisRun'), ended]),
];
