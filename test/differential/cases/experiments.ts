import {
  abort,
  allAre,
  at,
  type Case,
  degraded,
  given,
  healthy,
  paused,
  promote,
  release,
  retry,
  terminate,
} from '../script.ts';
import { API, canary, marks, metric, podTemplate, routed, TEMPLATES, template } from './parts.ts';

const yellow = release('yellow');
const running = allAre('Experiment', 'Running');
const ended = allAre('Experiment', 'Successful', 'Failed', 'Error', 'Inconclusive');

const PAIR = [
  { name: 'old', specRef: 'stable' },
  { name: 'new', specRef: 'canary' },
];
const step = (fields: object) => ({ experiment: { templates: PAIR, scaleDownDelaySeconds: 1, ...fields } });
const judgedBy = (templateName: string, requiredForCompletion?: boolean) => ({
  analyses: [{ name: 'judge', templateName, requiredForCompletion }],
});
const inStep = (fields: object) => [
  ...TEMPLATES,
  ...canary([step(fields), 'pause'], { replicas: 2, spec: { template: podTemplate() } }),
];

const ARGUED = template(
  'argued',
  { args: [{ name: 'hash' }], metrics: [metric(1, { initialDelay: '3s' }), metric(0, { name: 'trial' })] },
  'ClusterAnalysisTemplate',
);
const RICH = {
  analyses: [
    {
      name: 'judge',
      templateName: 'argued',
      clusterScope: true,
      requiredForCompletion: true,
      args: [{ name: 'hash', value: '{{templates.new.podTemplateHash}}' }],
    },
  ],
  dryRun: [{ metricName: 'trial' }],
  analysisRunMetadata: marks('run'),
};
const RICH_TEMPLATE = {
  name: 'new',
  specRef: 'canary',
  replicas: 2,
  metadata: marks('trial'),
  selector: { matchLabels: { app: 'web' } },
  service: { name: 'trial' },
};

const own = (colour: string, fields: object = {}) => ({
  name: 'new',
  selector: { matchLabels: { app: 'web' } },
  template: podTemplate(colour),
  ...fields,
});
const alone = (name: string, spec: object, ...script: Case['script']): Case => ({
  name: `experiment: ${name}`,
  manifests: [
    ...TEMPLATES,
    ARGUED,
    {
      apiVersion: API,
      kind: 'Experiment',
      metadata: { name: 'trial' },
      spec: { templates: [own('red')], scaleDownDelaySeconds: 1, ...spec },
    },
  ],
  script,
});

export const EXPERIMENTS = [
  given('experiment step: a duration', inStep({ duration: '3s' }), yellow, at('Paused', 1), promote, healthy),
  given(
    'experiment step: is aborted',
    inStep({}),
    yellow,
    running,
    abort,
    degraded,
    retry,
    at('Progressing'),
  ),
  given('experiment step: is skipped', inStep({}), yellow, running, promote, at('Paused', 1)),
  given('experiment step: fails', inStep(judgedBy('fail')), yellow, degraded),
  given('experiment step: is inconclusive', inStep(judgedBy('doubt', true)), yellow, paused),
  given(
    'experiment step: every field',
    [ARGUED, ...inStep({ ...RICH, templates: [RICH_TEMPLATE] })],
    yellow,
    at('Paused', 1),
  ),
  ...(['istio', 'istio-subsets', 'alb', 'smi'] as const).map((router) =>
    given(
      `experiment step: weights on ${router}`,
      routed(router, [25, step({ templates: PAIR.map((one) => ({ ...one, weight: 10 })) }), 'pause']),
      yellow,
      running,
      terminate('Experiment'),
      at('Paused', 2),
    ),
  ),
  alone('a duration', { duration: '3s', ...judgedBy('long') }, ended),
  alone(
    'terminate',
    { templates: [own('red', { replicas: 2, minReadySeconds: 1, service: {} })] },
    running,
    terminate('Experiment'),
    ended,
  ),
  alone('every field', { ...RICH, measurementRetention: [{ metricName: 'score', limit: 2 }] }, ended),
  alone('the progress deadline', { templates: [own('broken')], progressDeadlineSeconds: 3 }, ended),
  alone('a missing template', judgedBy('missing'), ended),
];
