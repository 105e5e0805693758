import * as z from 'zod';
import type { KubeObject } from '../kube/kube.ts';
import {
  labelSelector,
  nonEmpty,
  optionalCount,
  optionalFlag,
  optionalText,
  podMetadata,
  podsOrPercent,
  podTemplate,
  timestamp,
} from './schema/fields.ts';
import { trafficRouting } from './schema/routing.ts';
import type { RolloutStatus } from './schema/status.ts';
import { canaryStep, rolloutAnalysis } from './schema/steps.ts';

export type { PodMetadata } from './schema/fields.ts';
export type * from './schema/routing.ts';
export type * from './schema/status.ts';
export type * from './schema/steps.ts';

const antiAffinity = z.lazy(() =>
  z
    .strictObject({
      preferredDuringSchedulingIgnoredDuringExecution: z
        .strictObject({ weight: z.int().min(1).max(100) })
        .optional(),
      requiredDuringSchedulingIgnoredDuringExecution: z.strictObject({}).optional(),
    })
    .refine((modes) => Object.values(modes).filter(Boolean).length === 1, {
      error: 'must have exactly one of the preferred and required modes',
    }),
);

const eitherStrategy = z.lazy(() =>
  z.strictObject({
    maxUnavailable: podsOrPercent.optional(),
    scaleDownDelaySeconds: optionalCount,
    scaleDownDelayRevisionLimit: optionalCount,
    abortScaleDownDelaySeconds: optionalCount,
    antiAffinity: antiAffinity.optional(),
  }),
);

const blueGreen = z.lazy(() =>
  eitherStrategy.unwrap().extend({
    activeService: nonEmpty,
    previewService: optionalText,
    previewReplicaCount: optionalCount,
    autoPromotionEnabled: optionalFlag,
    autoPromotionSeconds: optionalCount,
    prePromotionAnalysis: rolloutAnalysis.optional(),
    postPromotionAnalysis: rolloutAnalysis.optional(),
    activeMetadata: podMetadata.optional(),
    previewMetadata: podMetadata.optional(),
  }),
);

const canary = z.lazy(() =>
  eitherStrategy.unwrap().extend({
    stableService: optionalText,
    canaryService: optionalText,
    steps: z.array(canaryStep).optional(),
    trafficRouting: trafficRouting.optional(),
    maxSurge: podsOrPercent.optional(),
    analysis: rolloutAnalysis.unwrap().extend({ startingStep: optionalCount }).optional(),
    canaryMetadata: podMetadata.optional(),
    stableMetadata: podMetadata.optional(),
    dynamicStableScale: optionalFlag,
    minPodsPerReplicaSet: optionalCount,
    pingPong: z.strictObject({ pingService: nonEmpty, pongService: nonEmpty }).optional(),
    replicaProgressThreshold: z
      .strictObject({ type: z.enum(['Percent', 'Pods']), value: z.int().min(0) })
      .optional(),
  }),
);

const workloadRef = z.lazy(() =>
  z.strictObject({
    apiVersion: nonEmpty,
    kind: z.enum(['Deployment', 'ReplicaSet', 'PodTemplate']),
    name: nonEmpty,
    scaleDown: z.enum(['never', 'onsuccess', 'progressively', '']).optional(),
  }),
);

export const rolloutSpec = z.lazy(() =>
  z.strictObject({
    replicas: optionalCount,
    selector: labelSelector.optional(),
    template: podTemplate.optional(),
    workloadRef: workloadRef.optional(),
    minReadySeconds: optionalCount,
    revisionHistoryLimit: optionalCount,
    rollbackWindow: z.strictObject({ revisions: optionalCount }).optional(),
    paused: optionalFlag,
    progressDeadlineSeconds: optionalCount,
    progressDeadlineAbort: optionalFlag,
    restartAt: timestamp.optional(),
    analysis: z
      .strictObject({ successfulRunHistoryLimit: optionalCount, unsuccessfulRunHistoryLimit: optionalCount })
      .optional(),
    strategy: z.strictObject({ blueGreen: blueGreen.optional(), canary: canary.optional() }),
  }),
);

export type BlueGreen = z.infer<typeof blueGreen>;
export type Canary = z.infer<typeof canary>;
export type RolloutSpec = z.infer<typeof rolloutSpec>;

/** Only an object in which `problemsOf` finds nothing has this shape. */
export interface Rollout extends KubeObject {
  spec: RolloutSpec;
  status?: RolloutStatus;
}
