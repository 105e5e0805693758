import * as z from 'zod';
import type { KubeObject } from '../kube/kube.ts';
import { analysisPhase, argument, dryRun, measurementRetention, templateRef } from './analysis.ts';
import {
  condition,
  duration,
  labelSelector,
  nonEmpty,
  optionalCount,
  optionalFlag,
  optionalText,
  podMetadata,
  podTemplate,
} from './schema/fields.ts';

export const templateService = z.lazy(() => z.strictObject({ name: optionalText }));

const experimentTemplate = z.lazy(() =>
  z.strictObject({
    name: nonEmpty,
    replicas: optionalCount,
    minReadySeconds: optionalCount,
    selector: labelSelector,
    template: podTemplate,
    service: templateService.optional(),
  }),
);

const experimentAnalysis = z.lazy(() =>
  templateRef.unwrap().extend({
    name: nonEmpty,
    args: z.array(argument).optional(),
    requiredForCompletion: optionalFlag,
  }),
);

export const experimentSpec = z.lazy(() =>
  z.strictObject({
    templates: z.array(experimentTemplate).min(1),
    duration: duration.optional(),
    progressDeadlineSeconds: optionalCount,
    terminate: optionalFlag,
    analyses: z.array(experimentAnalysis).optional(),
    scaleDownDelaySeconds: optionalCount,
    dryRun: dryRun.optional(),
    measurementRetention: measurementRetention.optional(),
    analysisRunMetadata: podMetadata.optional(),
  }),
);

const templateStatus = z.lazy(() =>
  z.object({
    name: z.string(),
    replicas: z.int(),
    updatedReplicas: z.int(),
    readyReplicas: z.int(),
    availableReplicas: z.int(),
    collisionCount: optionalCount,
    status: z.enum(['Progressing', 'Running', 'Successful', 'Failed', 'Error']).optional(),
    message: optionalText,
    lastTransitionTime: optionalText,
    serviceName: optionalText,
    podTemplateHash: optionalText,
  }),
);

const experimentRunStatus = z.lazy(() =>
  z.object({ name: z.string(), analysisRun: z.string(), phase: analysisPhase, message: optionalText }),
);

export const experimentStatus = z.lazy(() =>
  z.object({
    phase: analysisPhase.optional(),
    message: optionalText,
    templateStatuses: z.array(templateStatus).optional(),
    availableAt: optionalText,
    conditions: z.array(condition).optional(),
    analysisRuns: z.array(experimentRunStatus).optional(),
  }),
);

export type ExperimentTemplate = z.infer<typeof experimentTemplate>;
export type ExperimentAnalysis = z.infer<typeof experimentAnalysis>;
export type ExperimentSpec = z.infer<typeof experimentSpec>;
export type TemplateStatus = z.infer<typeof templateStatus>;
export type ExperimentRunStatus = z.infer<typeof experimentRunStatus>;
export type ExperimentStatus = z.infer<typeof experimentStatus>;

export interface Experiment extends KubeObject {
  spec: ExperimentSpec;
  status?: ExperimentStatus;
}
