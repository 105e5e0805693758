import * as z from 'zod';
import {
  anyObject,
  intOrString,
  nonEmpty,
  optionalCount,
  optionalFlag,
  optionalText,
  textMap,
  unsupported,
} from './fields.ts';

// Any string of a metric may hold `{{args.x}}`, so durations and choices are checked by rule, not by type.

const headers = z.lazy(() => z.array(z.strictObject({ key: nonEmpty, value: z.string() })));

const authentication = z.lazy(() =>
  z.strictObject({
    sigv4: z.strictObject({ region: optionalText, profile: optionalText, roleArn: optionalText }).optional(),
    oauth2: z
      .strictObject({
        tokenUrl: optionalText,
        clientId: optionalText,
        clientSecret: optionalText,
        scopes: z.array(z.string()).optional(),
      })
      .optional(),
    basicAuth: z.strictObject({ username: optionalText, password: optionalText }).optional(),
  }),
);

const prometheus = z.lazy(() =>
  z.strictObject({
    address: optionalText,
    query: optionalText,
    authentication: authentication.optional(),
    timeout: optionalCount,
    insecure: optionalFlag,
    headers: headers.optional(),
    rangeQuery: z.strictObject({ start: optionalText, end: optionalText, step: optionalText }).optional(),
  }),
);

const web = z.lazy(() =>
  z.strictObject({
    method: optionalText,
    url: nonEmpty,
    headers: headers.optional(),
    body: optionalText,
    jsonBody: z.unknown().optional(),
    timeoutSeconds: optionalCount,
    jsonPath: optionalText,
    insecure: optionalFlag,
    authentication: authentication.optional(),
  }),
);

const datadog = z.lazy(() =>
  z.strictObject({
    apiVersion: optionalText,
    interval: optionalText,
    query: optionalText,
    queries: textMap.optional(),
    formula: optionalText,
    aggregator: optionalText,
    secretRef: z.strictObject({ name: optionalText, namespaced: optionalFlag }).optional(),
    requestTimeout: optionalText,
  }),
);

const newRelic = z.lazy(() =>
  z.strictObject({ profile: optionalText, query: optionalText, timeout: optionalCount }),
);
const influxdb = z.lazy(() => z.strictObject({ profile: optionalText, query: optionalText }));
const graphite = z.lazy(() => z.strictObject({ address: optionalText, query: optionalText }));

const metricStat = z.lazy(() =>
  z.strictObject({
    metric: z
      .strictObject({
        namespace: optionalText,
        metricName: optionalText,
        dimensions: z.array(z.strictObject({ name: optionalText, value: optionalText })).optional(),
      })
      .optional(),
    period: intOrString.optional(),
    stat: optionalText,
    unit: optionalText,
  }),
);

const cloudWatch = z.lazy(() =>
  z.strictObject({
    interval: optionalText,
    metricDataQueries: z
      .array(
        z.strictObject({
          id: optionalText,
          expression: optionalText,
          label: optionalText,
          metricStat: metricStat.optional(),
          period: intOrString.optional(),
          returnData: optionalFlag,
        }),
      )
      .min(1),
  }),
);

const job = z.lazy(() =>
  z.strictObject({
    metadata: z.looseObject({ labels: textMap.optional(), annotations: textMap.optional() }).optional(),
    spec: anyObject,
  }),
);

export const PROVIDERS = [
  'prometheus',
  'cloudWatch',
  'datadog',
  'newRelic',
  'influxdb',
  'graphite',
  'web',
  'job',
] as const;

export const provider = z.lazy(() => {
  const refused = unsupported(`use one of ${PROVIDERS.join(', ')}; web can query most HTTP APIs`);
  return z.strictObject({
    prometheus: prometheus.optional(),
    cloudWatch: cloudWatch.optional(),
    datadog: datadog.optional(),
    newRelic: newRelic.optional(),
    influxdb: influxdb.optional(),
    graphite: graphite.optional(),
    web: web.optional(),
    job: job.optional(),
    kayenta: refused,
    plugin: refused,
    skywalking: refused,
    wavefront: refused,
  });
});

export type Authentication = z.infer<typeof authentication>;
export type PrometheusMetric = z.infer<typeof prometheus>;
export type WebMetric = z.infer<typeof web>;
export type DatadogMetric = z.infer<typeof datadog>;
export type NewRelicMetric = z.infer<typeof newRelic>;
export type InfluxdbMetric = z.infer<typeof influxdb>;
export type GraphiteMetric = z.infer<typeof graphite>;
export type CloudWatchMetric = z.infer<typeof cloudWatch>;
export type JobMetric = z.infer<typeof job>;
export type MetricProvider = z.infer<typeof provider>;
