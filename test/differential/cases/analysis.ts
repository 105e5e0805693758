import {
  abort,
  allAre,
  alsoAtOnce,
  at,
  type Case,
  degraded,
  finishJobs,
  given,
  gone,
  healthy,
  paused,
  promote,
  promoteFull,
  release,
  rest,
  retry,
  slowly,
  terminate,
} from '../script.ts';
import {
  API,
  analysis,
  blueGreen,
  canary,
  marks,
  metric,
  podTemplate,
  TEMPLATES,
  template,
} from './parts.ts';

const yellow = release('yellow');
const measuring = at('Progressing');

const inStep = (name: string, options = {}) => [
  ...TEMPLATES,
  ...canary([25, { analysis: analysis(name) }, 'pause'], options),
];
const behind = (name: string, pause = 'pause', fields = {}) => [
  ...TEMPLATES,
  ...canary([25, pause], { analysis: analysis(name, fields) }),
];
const around = (options: object) => [...TEMPLATES, ...blueGreen(options)];
const before = (name: string, options = {}) => around({ prePromotionAnalysis: analysis(name), ...options });
const after = (name: string) => around({ postPromotionAnalysis: analysis(name) });

const NAMES = ['plain', 'stable', 'latest', 'app'];
const RICH_TEMPLATES = [
  template(
    'shared',
    { metrics: [metric(1, { name: 'shared', initialDelay: '3s' })] },
    'ClusterAnalysisTemplate',
  ),
  template('inner', { metrics: [metric(0, { name: 'trial' })], dryRun: [{ metricName: 'trial' }] }),
  template('rich', {
    args: [...NAMES.map((name) => ({ name })), { name: 'kept', value: '1' }],
    metrics: [metric('{{ args.kept }}'), metric(1, { name: 'extra' })],
    measurementRetention: [{ metricName: 'score', limit: 3 }],
    templates: [{ templateName: 'inner' }],
  }),
];
const RICH = {
  templates: [{ templateName: 'rich' }, { templateName: 'shared', clusterScope: true }],
  args: [
    { name: 'plain', value: 'text' },
    { name: 'stable', valueFrom: { podTemplateHashValue: 'Stable' } },
    { name: 'latest', valueFrom: { podTemplateHashValue: 'Latest' } },
    { name: 'app', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
  ],
  dryRun: [{ metricName: 'extra' }],
  measurementRetention: [{ metricName: 'shared', limit: 2 }],
  analysisRunMetadata: marks('run'),
};
const LIMITS = { analysis: { successfulRunHistoryLimit: 1, unsuccessfulRunHistoryLimit: 1 } };

const IN_A_RELEASE = [
  given('step analysis: passes', inStep('pass'), yellow, at('Paused', 2), promote, healthy),
  given('step analysis: fails', inStep('fail'), yellow, degraded, retry, degraded),
  ...alsoAtOnce(
    given(
      'step analysis: is inconclusive',
      inStep('doubt'),
      yellow,
      at('Paused', 1),
      promote,
      at('Paused', 2),
    ),
  ),
  given('step analysis: is skipped', inStep('long'), yellow, measuring, promote, at('Paused', 2)),
  given(
    'step analysis: is aborted',
    inStep('long'),
    yellow,
    measuring,
    abort,
    degraded,
    retry,
    measuring,
    promoteFull,
    healthy,
  ),
  given(
    'step analysis: is terminated',
    inStep('long'),
    yellow,
    measuring,
    terminate('AnalysisRun'),
    at('Paused', 2),
  ),
  given(
    'step analysis: is terminated with nothing measured',
    inStep('silent'),
    yellow,
    measuring,
    terminate('AnalysisRun'),
    paused,
  ),
  given('step analysis: is superseded', inStep('long'), yellow, measuring, release('blue'), measuring),
  given(
    'step analysis: every field',
    [...RICH_TEMPLATES, ...canary([25, { analysis: RICH }, 'pause'])],
    yellow,
    at('Paused', 2),
  ),
  given(
    'step analysis: history',
    inStep('pass', { spec: LIMITS }),
    yellow,
    paused,
    release('blue'),
    paused,
    release('green'),
    paused,
  ),
  { name: 'step analysis: a missing template', manifests: inStep('missing'), script: [degraded] },
  given('background analysis: runs to the end', behind('long'), yellow, paused, promote, healthy),
  given('background analysis: passes', behind('pass'), yellow, paused, promote, healthy),
  given('background analysis: fails', behind('fail'), yellow, degraded, release('red'), healthy),
  given(
    'background analysis: is inconclusive in a timed pause',
    behind('doubt', '1h', { startingStep: 1 }),
    yellow,
    paused,
    abort,
    degraded,
  ),
  given(
    'background analysis: is inconclusive as a pause runs out',
    [...TEMPLATES, ...canary([25, '12s', 50, 'pause'], { analysis: analysis('doubt', { startingStep: 1 }) })],
    yellow,
    at('Paused', 2),
    promote,
    rest,
  ),
  given(
    'background analysis: is inconclusive and promoted',
    behind('doubt', 'pause', { startingStep: 1 }),
    yellow,
    paused,
    promote,
    rest,
  ),
  given('background analysis: has measured nothing', behind('silent'), yellow, paused, promote, rest),
  given(
    'background analysis: every field',
    [...RICH_TEMPLATES, ...canary([25, 'pause'], { analysis: RICH })],
    yellow,
    paused,
  ),
  given(
    'pre-promotion analysis: passes',
    before('pass', { autoPromotionEnabled: false }),
    yellow,
    paused,
    promote,
    healthy,
  ),
  given('pre-promotion analysis: fails', before('fail'), yellow, degraded, retry, degraded),
  given('pre-promotion analysis: is inconclusive', before('doubt'), yellow, paused, promote, rest),
  given(
    'pre-promotion analysis: is skipped',
    before('long', { previewReplicaCount: 1 }),
    yellow,
    measuring,
    promoteFull,
    healthy,
  ),
  given('post-promotion analysis: passes', after('pass'), yellow, healthy),
  given('post-promotion analysis: fails', after('fail'), yellow, degraded),
  given('post-promotion analysis: is inconclusive', after('doubt'), yellow, paused),
  given('post-promotion analysis: is aborted', after('long'), yellow, measuring, abort, degraded),
];

const ended = allAre('AnalysisRun', 'Successful', 'Failed', 'Error', 'Inconclusive');
const running = allAre('AnalysisRun', 'Running');

const run = (name: string, spec: object, script: Case['script'] = [ended], beside: object[] = []): Case => ({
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

const ALONE = [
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
    [slowly(gone('AnalysisRun'), 45)],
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

export const ANALYSIS = [...IN_A_RELEASE, ...ALONE];
