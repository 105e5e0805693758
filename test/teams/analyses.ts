export const template = (provider: object, more: object = {}) => ({
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'AnalysisTemplate',
  metadata: { name: 'gate' },
  spec: { metrics: [{ name: 'gate', successCondition: 'result == 1', provider }], ...more },
});

export const analysis = { templates: [{ templateName: 'gate' }] };

export const DATADOG = { datadog: { query: 'avg:up{*}' } };

export const DATADOG_REPLY = JSON.stringify({ series: [{ pointlist: [[0, 1]] }] });

export const datadogSecret = (namespace: string, more: object = {}) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 'datadog', namespace },
  stringData: { 'api-key': `key-of-${namespace}`, 'app-key': 'app-key-value', ...more },
});

/** The argument `token`, from Datadog's Secret. */
export const TOKEN = {
  args: [{ name: 'token', valueFrom: { secretKeyRef: { name: 'datadog', key: 'api-key' } } }],
};
