import * as z from 'zod';
import { secondsOf } from '../../kube/duration.ts';
import { dryRun, fieldRef, measurementRetention, templateRef } from '../analysis.ts';
import { templateService } from '../experiment.ts';
import {
  duration,
  intOrString,
  labelSelector,
  NOT_A_DURATION,
  nonEmpty,
  optionalCount,
  optionalFlag,
  optionalText,
  podMetadata,
  unsupported,
} from './fields.ts';

const rolloutArgument = z.lazy(() =>
  z.strictObject({
    name: nonEmpty,
    value: optionalText,
    valueFrom: z
      .strictObject({
        podTemplateHashValue: z.enum(['Stable', 'Latest']).optional(),
        fieldRef: fieldRef.optional(),
      })
      .optional(),
  }),
);

export const rolloutAnalysis = z.lazy(() =>
  z.strictObject({
    templates: z.array(templateRef).optional(),
    args: z.array(rolloutArgument).optional(),
    dryRun: dryRun.optional(),
    measurementRetention: measurementRetention.optional(),
    analysisRunMetadata: podMetadata.optional(),
  }),
);

const experimentStep = z.lazy(() =>
  z.strictObject({
    templates: z
      .array(
        z.strictObject({
          name: nonEmpty,
          specRef: z.enum(['stable', 'canary']),
          replicas: optionalCount,
          metadata: podMetadata.optional(),
          selector: labelSelector.optional(),
          weight: optionalCount,
          service: templateService.optional(),
        }),
      )
      .min(1),
    duration: duration.optional(),
    analyses: z
      .array(
        templateRef.unwrap().extend({
          name: nonEmpty,
          args: z.array(rolloutArgument).optional(),
          requiredForCompletion: optionalFlag,
        }),
      )
      .optional(),
    dryRun: dryRun.optional(),
    analysisRunMetadata: podMetadata.optional(),
    scaleDownDelaySeconds: optionalCount,
  }),
);

const stringMatch = z.lazy(() =>
  z
    .strictObject({ exact: optionalText, prefix: optionalText, regex: optionalText })
    .refine(({ exact, prefix, regex }) => [exact, prefix, regex].filter(Boolean).length === 1, {
      error: 'must have exactly one of exact, prefix and regex',
    }),
);

const headerRoute = z.lazy(() =>
  z.strictObject({
    name: nonEmpty,
    match: z.array(z.strictObject({ headerName: nonEmpty, headerValue: stringMatch })).optional(),
  }),
);

const mirrorRoute = z.lazy(() =>
  z.strictObject({
    name: nonEmpty,
    percentage: z.int().min(0).max(100).optional(),
    match: z
      .array(
        z.strictObject({
          method: stringMatch.optional(),
          path: stringMatch.optional(),
          headers: z.record(z.string(), stringMatch).optional(),
        }),
      )
      .optional(),
  }),
);

const canaryScale = z.lazy(() =>
  z.strictObject({ weight: optionalCount, replicas: optionalCount, matchTrafficWeight: optionalFlag }),
);

export const canaryStep = z.lazy(() =>
  z.strictObject({
    setWeight: optionalCount,
    pause: z
      .strictObject({
        duration: intOrString.refine((value) => secondsOf(value) !== undefined, NOT_A_DURATION).optional(),
      })
      .optional(),
    setCanaryScale: canaryScale.optional(),
    analysis: rolloutAnalysis.optional(),
    experiment: experimentStep.optional(),
    setHeaderRoute: headerRoute.optional(),
    setMirrorRoute: mirrorRoute.optional(),
    plugin: unsupported('run the work as an analysis step with the job or web provider'),
  }),
);

export type RolloutArgument = z.infer<typeof rolloutArgument>;
export type RolloutAnalysis = z.infer<typeof rolloutAnalysis>;
export type ExperimentStep = z.infer<typeof experimentStep>;
export type SetHeaderRoute = z.infer<typeof headerRoute>;
export type SetCanaryScale = z.infer<typeof canaryScale>;
export type CanaryStep = z.infer<typeof canaryStep>;
