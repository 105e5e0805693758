import * as build from '../../support/builders.ts';
import { type RouterName, routerFixture } from '../../support/router-fixtures.ts';

export const API = 'argoproj.io/v1alpha1';
export const HOUR = 3600;

const QUICK = { scaleDownDelaySeconds: 1, abortScaleDownDelaySeconds: 1 };

export const blueGreen = (options: build.Options = {}) =>
  build.blueGreen({ replicas: 2, ...QUICK, ...options });

/** With no router. */
export const canary = (steps: unknown[], options: build.Options = {}) =>
  build.basicCanary({ steps: build.steps(...steps), ...options });

export const podTemplate = (colour = 'red', labels: object = { app: 'web' }) => ({
  metadata: { labels },
  spec: {
    containers: [
      { name: 'web', image: `shop/web:${colour}`, ports: [{ containerPort: 8080, protocol: 'TCP' }] },
    ],
  },
});

/** `routing` is merged into the router's own settings, and `objects` edits what is applied beside the Rollout. */
export function routed(router: RouterName, steps: unknown[], options: build.Options = {}) {
  const { fixture, routing, objects: change, spec, ...rest } = options;
  const { canary: strategy, objects } = routerFixture(router, fixture);
  Object.assign(Object.values(strategy.trafficRouting)[0], routing);
  // With pods as targets, Sluice waits most of a minute for each to be healthy.
  for (const { metadata } of objects) metadata.annotations &&= { team: 'shop' };
  change?.(objects);
  const all = { ...QUICK, ...strategy, steps: build.steps(...steps), ...rest };
  return [...objects, build.rollout('canary', { ...all, spec: { template: podTemplate(), ...spec } })];
}

/** It measures a value: 1 passes, 0 fails, and any other is inconclusive. */
export const metric = (value: unknown, fields: object = {}) => ({
  name: 'score',
  successCondition: 'result == 1',
  failureCondition: 'result == 0',
  provider: { web: { url: `METRICS/value/${value}`, jsonPath: '{$.value}' } },
  ...fields,
});

export const template = (name: string, spec: object, kind = 'AnalysisTemplate') => ({
  apiVersion: API,
  kind,
  metadata: { name },
  spec,
});

/** Each is named for how it ends. The results come late, so that both controllers see the run going first. */
export const TEMPLATES = [
  template('pass', { metrics: [metric(1, { initialDelay: '3s' })] }),
  template('fail', { metrics: [metric(0, { initialDelay: '3s' })] }),
  template('doubt', { metrics: [metric(2, { initialDelay: '3s' })] }),
  template('long', { metrics: [metric(1, { interval: '1h', count: 2 })] }),
  template('silent', { metrics: [metric(1, { initialDelay: '1h' })] }),
];

export const analysis = (templateName: string, fields: object = {}) => ({
  templates: [{ templateName }],
  ...fields,
});

export const marks = (role: string) => ({ labels: { role }, annotations: { note: role } });
