import {
  abort,
  allAre,
  alsoAtOnce,
  at,
  degraded,
  edit,
  given,
  healthy,
  once,
  paused,
  promote,
  promoteFull,
  release,
  rest,
  retry,
  slowly,
  terminate,
} from '../script.ts';
import { analysis, blueGreen, canary, marks, metric, TEMPLATES, template } from './parts.ts';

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

/** Gives a silent background run its result once a pause has begun, where a timer would race the pods. */
const measuredAt = (step: number, value: number) =>
  once(
    {
      text: `a run at the pause of step ${step}`,
      holds: (scene) =>
        at('Paused', step).holds(scene) &&
        scene.rollout.status.canary?.currentBackgroundAnalysisRunStatus?.status === 'Running',
    },
    edit(`measure ${value}`, { metrics: [metric(value)] }, 'AnalysisRun'),
  );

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

export const ANALYSIS = [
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
  given(
    'background analysis: fails',
    behind('silent'),
    yellow,
    measuredAt(1, 0),
    degraded,
    release('red'),
    healthy,
  ),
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
    [
      ...TEMPLATES,
      ...canary([25, '20s', 50, 'pause'], { analysis: analysis('silent', { startingStep: 1 }) }),
    ],
    yellow,
    measuredAt(1, 2),
    slowly(at('Paused', 2), 40),
    promote,
    measuredAt(3, 2),
    allAre('AnalysisRun', 'Inconclusive'),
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
