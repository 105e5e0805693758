import * as z from 'zod';
import { analysisPhase } from '../analysis.ts';
import { condition, optionalCount, optionalFlag, optionalText } from './fields.ts';

const runStatus = z.lazy(() => z.object({ name: z.string(), status: analysisPhase, message: optionalText }));

const weightDestination = z.lazy(() =>
  z.object({ weight: z.int(), serviceName: optionalText, podTemplateHash: optionalText }),
);

const albStatus = z.lazy(() => {
  const resource = z.object({ name: z.string(), arn: z.string(), fullName: optionalText }).optional();
  return z.object({
    ingress: optionalText,
    loadBalancer: resource,
    canaryTargetGroup: resource,
    stableTargetGroup: resource,
  });
});

const pauseCondition = z.lazy(() =>
  z.object({
    reason: z.enum([
      'CanaryPauseStep',
      'BlueGreenPause',
      'InconclusiveAnalysisRun',
      'InconclusiveExperiment',
    ]),
    startTime: z.string(),
  }),
);

const blueGreenStatus = z.lazy(() =>
  z.object({
    activeSelector: optionalText,
    previewSelector: optionalText,
    scaleUpPreviewCheckPoint: optionalFlag,
    prePromotionAnalysisRunStatus: runStatus.optional(),
    postPromotionAnalysisRunStatus: runStatus.optional(),
  }),
);

const canaryStatus = z.lazy(() =>
  z.object({
    currentStepAnalysisRunStatus: runStatus.optional(),
    currentBackgroundAnalysisRunStatus: runStatus.optional(),
    currentExperiment: optionalText,
    stablePingPong: z.enum(['ping', 'pong']).optional(),
    weights: z
      .object({
        canary: weightDestination,
        stable: weightDestination,
        additional: z.array(weightDestination).optional(),
        verified: optionalFlag,
      })
      .optional(),
  }),
);

const durationStatus = z.lazy(() =>
  z.object({
    rolloutStartedAt: optionalText,
    finishedAt: optionalText,
    manualPauseStartedAt: optionalText,
    totalManualPauseDurationSeconds: optionalCount,
    completionStatus: z
      .enum(['Promoted', 'FastPromoted', 'Aborted', 'Superseded', 'RolledBack', 'FastRolledBack'])
      .optional(),
  }),
);

export const rolloutStatus = z.lazy(() =>
  z.object({
    observedGeneration: optionalText,
    workloadObservedGeneration: optionalText,
    phase: z.enum(['Healthy', 'Progressing', 'Paused', 'Degraded']).optional(),
    message: optionalText,
    currentPodHash: optionalText,
    stableRS: optionalText,
    currentStepHash: optionalText,
    currentStepIndex: optionalCount,
    collisionCount: optionalCount,
    replicas: optionalCount,
    updatedReplicas: optionalCount,
    readyReplicas: optionalCount,
    availableReplicas: optionalCount,
    HPAReplicas: optionalCount,
    selector: optionalText,
    abort: optionalFlag,
    abortedAt: optionalText,
    promoteFull: optionalFlag,
    controllerPause: optionalFlag,
    pauseConditions: z.array(pauseCondition).optional(),
    restartedAt: optionalText,
    conditions: z.array(condition).optional(),
    blueGreen: blueGreenStatus.optional(),
    canary: canaryStatus.optional(),
    alb: albStatus.optional(),
    albs: z.array(albStatus).optional(),
    duration: durationStatus.optional(),
  }),
);

export type RunStatus = z.infer<typeof runStatus>;
export type WeightDestination = z.infer<typeof weightDestination>;
export type PauseCondition = z.infer<typeof pauseCondition>;
export type DurationStatus = z.infer<typeof durationStatus>;
export type RolloutStatus = z.infer<typeof rolloutStatus>;
