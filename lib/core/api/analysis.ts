import * as z from 'zod';
import type { KubeObject } from '../kube/kube.ts';
import {
  intOrString,
  nonEmpty,
  optionalCount,
  optionalFlag,
  optionalText,
  textMap,
} from './schema/fields.ts';
import { provider } from './schema/providers.ts';

export type {
  Authentication,
  CloudWatchMetric,
  DatadogMetric,
  GraphiteMetric,
  InfluxdbMetric,
  JobMetric,
  MetricProvider,
  NewRelicMetric,
  PrometheusMetric,
  WebMetric,
} from './schema/providers.ts';

export const analysisPhase = z.lazy(() =>
  z.enum(['Pending', 'Running', 'Successful', 'Failed', 'Error', 'Inconclusive']),
);

export const fieldRef = z.lazy(() => z.strictObject({ fieldPath: nonEmpty }));
export const templateRef = z.lazy(() =>
  z.strictObject({ templateName: nonEmpty, clusterScope: optionalFlag }),
);
export const dryRun = z.lazy(() => z.array(z.strictObject({ metricName: nonEmpty })));
export const measurementRetention = z.lazy(() =>
  z.array(z.strictObject({ metricName: nonEmpty, limit: z.int().min(0) })),
);

export const argument = z.lazy(() =>
  z.strictObject({
    name: nonEmpty,
    value: optionalText,
    valueFrom: z
      .strictObject({
        secretKeyRef: z.strictObject({ name: nonEmpty, key: nonEmpty }).optional(),
        fieldRef: fieldRef.optional(),
      })
      .optional(),
  }),
);

const metric = z.lazy(() =>
  z.strictObject({
    name: nonEmpty,
    interval: optionalText,
    initialDelay: optionalText,
    count: intOrString.optional(),
    successCondition: optionalText,
    failureCondition: optionalText,
    failureLimit: intOrString.optional(),
    inconclusiveLimit: intOrString.optional(),
    consecutiveErrorLimit: intOrString.optional(),
    consecutiveSuccessLimit: intOrString.optional(),
    provider,
  }),
);

export const analysisTemplateSpec = z.lazy(() =>
  z.strictObject({
    metrics: z.array(metric).optional(),
    args: z.array(argument).optional(),
    dryRun: dryRun.optional(),
    measurementRetention: measurementRetention.optional(),
    templates: z.array(templateRef).optional(),
  }),
);

export const analysisRunSpec = z.lazy(() =>
  z.strictObject({
    metrics: z.array(metric).min(1),
    args: z.array(argument).optional(),
    terminate: optionalFlag,
    dryRun: dryRun.optional(),
    measurementRetention: measurementRetention.optional(),
    ttlStrategy: z
      .strictObject({
        secondsAfterCompletion: optionalCount,
        secondsAfterFailure: optionalCount,
        secondsAfterSuccess: optionalCount,
      })
      .optional(),
  }),
);

const measurement = z.lazy(() =>
  z.object({
    phase: analysisPhase,
    message: optionalText,
    startedAt: optionalText,
    finishedAt: optionalText,
    value: optionalText,
    metadata: textMap.optional(),
    resumeAt: optionalText,
  }),
);

const runSummary = z.lazy(() =>
  z.object({
    count: optionalCount,
    successful: optionalCount,
    failed: optionalCount,
    inconclusive: optionalCount,
    error: optionalCount,
  }),
);

const metricResult = z.lazy(() =>
  runSummary.unwrap().extend({
    name: z.string(),
    phase: analysisPhase,
    message: optionalText,
    measurements: z.array(measurement).optional(),
    consecutiveError: optionalCount,
    consecutiveSuccess: optionalCount,
    dryRun: optionalFlag,
    metadata: textMap.optional(),
  }),
);

export const analysisRunStatus = z.lazy(() =>
  z.object({
    phase: analysisPhase.optional(),
    message: optionalText,
    metricResults: z.array(metricResult).optional(),
    startedAt: optionalText,
    completedAt: optionalText,
    runSummary: runSummary.optional(),
    dryRunSummary: runSummary.optional(),
  }),
);

export type AnalysisPhase = z.infer<typeof analysisPhase>;
export type AnalysisTemplateRef = z.infer<typeof templateRef>;
export type Argument = z.infer<typeof argument>;
export type DryRun = z.infer<typeof dryRun>[number];
export type MeasurementRetention = z.infer<typeof measurementRetention>[number];
export type Metric = z.infer<typeof metric>;
export type Measurement = z.infer<typeof measurement>;
export type MetricResult = z.infer<typeof metricResult>;
export type RunSummary = z.infer<typeof runSummary>;
export type AnalysisTemplateSpec = z.infer<typeof analysisTemplateSpec>;
export type AnalysisRunSpec = z.infer<typeof analysisRunSpec>;
export type AnalysisRunStatus = z.infer<typeof analysisRunStatus>;

/** Also a ClusterAnalysisTemplate, which differs only in kind and scope. */
export interface AnalysisTemplate extends KubeObject {
  spec: AnalysisTemplateSpec;
}

export interface AnalysisRun extends KubeObject {
  spec: AnalysisRunSpec;
  status?: AnalysisRunStatus;
}
