import type {
  BlueGreen,
  Canary,
  CanaryStep,
  PodMetadata,
  Rollout,
  RolloutAnalysis,
  RolloutSpec,
} from '../api/rollout.ts';
import { type FieldPath, type Problem, repeatedNames, under, when } from '../kube/problem.ts';
import { MAX_REPLICAS, MAX_STEPS } from '../model/limits.ts';
import { annotationProblems } from './annotations.ts';
import { labelProblems, podProblems, selectorProblems } from './pods.ts';
import { routingProblems } from './routing.ts';

const SAME_SERVICE = 'names the same Service as';
const TWO_SERVICES = 'use two different Services';

function workloadProblems({ workloadRef, selector, template }: RolloutSpec): Problem[] {
  if (!workloadRef) {
    if (selector && template) return podProblems(selector, template);
    return [
      ...when(!selector, ['selector'], 'is required', "set matchLabels to the template's labels"),
      ...when(!template, ['template'], 'is required', 'add a pod template, or a workloadRef'),
    ];
  }
  const apiVersion = workloadRef.kind === 'PodTemplate' ? 'v1' : 'apps/v1';
  // Go clients write an absent template as an empty one.
  const inline =
    Object.keys({ ...template?.metadata?.labels, ...template?.metadata?.annotations }).length > 0;
  return [
    ...when(
      inline || template?.spec?.containers?.length,
      ['template'],
      'cannot be set beside workloadRef',
      'remove one',
    ),
    ...when(
      workloadRef.apiVersion !== apiVersion,
      ['workloadRef', 'apiVersion'],
      'does not fit the kind',
      `use ${apiVersion}`,
    ),
    ...(selector ? selectorProblems(selector) : []),
  ];
}

/** Ephemeral labels that changed a selected label would take pods away from their ReplicaSet. */
function ephemeralProblems(
  field: string,
  metadata: PodMetadata | undefined,
  { selector }: RolloutSpec,
): Problem[] {
  const labels = metadata?.labels ?? {};
  return [
    ...labelProblems([field, 'labels'], labels),
    ...Object.entries(selector?.matchLabels ?? {}).flatMap(([key, value]) =>
      when(
        Object.hasOwn(labels, key) && labels[key] !== value,
        [field, 'labels', key],
        'would stop the pods from matching spec.selector',
        'use a label that the selector does not name',
      ),
    ),
  ];
}

function analysisProblems(path: FieldPath, analysis: RolloutAnalysis | undefined): Problem[] {
  return (analysis?.args ?? []).flatMap(({ valueFrom }, index) =>
    when(
      valueFrom?.fieldRef && valueFrom.podTemplateHashValue,
      [...path, 'args', index, 'valueFrom'],
      'has two sources',
      'keep fieldRef or podTemplateHashValue',
    ),
  );
}

function blueGreenProblems(blueGreen: BlueGreen, spec: RolloutSpec): Problem[] {
  const { activeService, previewService, scaleDownDelayRevisionLimit = 0 } = blueGreen;
  const { revisionHistoryLimit = 10 } = spec;
  return [
    ...when(
      activeService === previewService,
      ['previewService'],
      `${SAME_SERVICE} activeService`,
      TWO_SERVICES,
    ),
    ...when(
      scaleDownDelayRevisionLimit > revisionHistoryLimit,
      ['scaleDownDelayRevisionLimit'],
      `is above revisionHistoryLimit (${revisionHistoryLimit})`,
      'lower it, or keep more history',
    ),
    ...ephemeralProblems('activeMetadata', blueGreen.activeMetadata, spec),
    ...ephemeralProblems('previewMetadata', blueGreen.previewMetadata, spec),
    ...analysisProblems(['prePromotionAnalysis'], blueGreen.prePromotionAnalysis),
    ...analysisProblems(['postPromotionAnalysis'], blueGreen.postPromotionAnalysis),
  ];
}

const EXCLUSIVE_ACTIONS = ['setWeight', 'pause', 'analysis', 'experiment'] as const;

function stepProblems(step: CanaryStep, maxWeight: number): Problem[] {
  const actions = EXCLUSIVE_ACTIONS.filter((action) => step[action] !== undefined);
  const { setWeight = 0, experiment } = step;
  return [
    ...when(
      Object.keys(step).length === 0,
      [],
      'is an empty step',
      'for a pause with no end, write "pause: {}"',
    ),
    ...when(
      actions.length > 1,
      [],
      `has ${actions.join(' and ')} in one step`,
      'start each with its own "- "',
    ),
    ...when(setWeight > maxWeight, ['setWeight'], `is ${setWeight}`, `use a weight from 0 to ${maxWeight}`),
    ...analysisProblems(['analysis'], step.analysis),
    ...repeatedNames(['experiment', 'templates'], experiment?.templates),
    ...repeatedNames(['experiment', 'analyses'], experiment?.analyses),
    ...(experiment?.analyses ?? []).flatMap((each, index) =>
      analysisProblems(['experiment', 'analyses', index], each),
    ),
  ];
}

function canaryProblems(canary: Canary, spec: RolloutSpec): Problem[] {
  const { stableService, canaryService, pingPong, maxSurge, maxUnavailable, steps = [] } = canary;
  const maxWeight = canary.trafficRouting?.maxTrafficWeight ?? 100;
  return [
    ...when(
      stableService && stableService === canaryService,
      ['canaryService'],
      `${SAME_SERVICE} stableService`,
      TWO_SERVICES,
    ),
    ...when(
      pingPong && pingPong.pingService === pingPong.pongService,
      ['pingPong', 'pongService'],
      `${SAME_SERVICE} pingService`,
      TWO_SERVICES,
    ),
    ...when(
      [maxSurge, maxUnavailable].every((limit) => Number.parseInt(String(limit), 10) === 0),
      ['maxSurge'],
      'and maxUnavailable are both 0, so no pod could be replaced',
      'raise one of them',
    ),
    ...steps.flatMap((step, index) => under(['steps', index], stepProblems(step, maxWeight))),
    ...routingProblems(canary),
    ...ephemeralProblems('stableMetadata', canary.stableMetadata, spec),
    ...ephemeralProblems('canaryMetadata', canary.canaryMetadata, spec),
    ...analysisProblems(['analysis'], canary.analysis),
  ];
}

function strategyProblems(spec: RolloutSpec): Problem[] {
  const { blueGreen, canary } = spec.strategy;
  if (blueGreen && canary)
    return [{ path: [], message: 'has both blueGreen and canary', remedy: 'remove one' }];
  if (blueGreen) return under(['blueGreen'], blueGreenProblems(blueGreen, spec));
  if (canary) return under(['canary'], canaryProblems(canary, spec));
  return [
    {
      path: [],
      message: 'has neither blueGreen nor canary',
      remedy: 'add one; "canary: {}" is a rolling update',
    },
  ];
}

function limitProblems({ replicas, strategy: { blueGreen, canary } }: Rollout['spec']): Problem[] {
  const steps = canary?.steps ?? [];
  const over = (count: number | undefined, path: Problem['path']): Problem[] =>
    when(
      (count ?? 0) > MAX_REPLICAS,
      path,
      `is ${count}, over the limit of ${MAX_REPLICAS} pods`,
      'lower it',
    );
  if (steps.length > MAX_STEPS)
    return [
      {
        path: ['strategy', 'canary', 'steps'],
        message: `has ${steps.length} steps, over the limit of ${MAX_STEPS}`,
        remedy: 'use fewer',
      },
    ];
  return [
    ...over(replicas, ['replicas']),
    ...over(blueGreen?.previewReplicaCount, ['strategy', 'blueGreen', 'previewReplicaCount']),
    ...steps.flatMap(({ setCanaryScale, experiment }, index) =>
      under(
        ['strategy', 'canary', 'steps', index],
        [
          ...over(setCanaryScale?.replicas, ['setCanaryScale', 'replicas']),
          ...(experiment?.templates ?? []).flatMap((one, at) =>
            over(one.replicas, ['experiment', 'templates', at, 'replicas']),
          ),
        ],
      ),
    ),
  ];
}

/** The rules between fields, for a Rollout that fits the schema. */
export function rolloutProblems(rollout: Rollout): Problem[] {
  const { progressDeadlineSeconds = 600, minReadySeconds = 0 } = rollout.spec;
  return [
    ...under(['spec'], [...limitProblems(rollout.spec), ...workloadProblems(rollout.spec)]),
    ...when(
      progressDeadlineSeconds <= minReadySeconds,
      ['spec', 'progressDeadlineSeconds'],
      `is ${progressDeadlineSeconds}, which no pod could meet`,
      `set it above minReadySeconds (${minReadySeconds})`,
    ),
    ...under(['spec', 'strategy'], strategyProblems(rollout.spec)),
    ...annotationProblems(rollout),
  ];
}

/** Fields that Argo accepts and that have no effect where they stand. */
export function rolloutWarnings({ spec }: Rollout): Problem[] {
  const { blueGreen, canary } = spec.strategy;
  const steps = canary?.steps?.length ?? 0;
  const startingStep = canary?.analysis?.startingStep ?? 0;
  const unrouted = (
    ['abortScaleDownDelaySeconds', 'scaleDownDelayRevisionLimit', 'minPodsPerReplicaSet'] as const
  ).filter((field) => canary?.[field] !== undefined && !canary.trafficRouting);
  return under(
    ['spec', 'strategy'],
    [
      ...when(
        blueGreen?.autoPromotionEnabled === false && blueGreen.autoPromotionSeconds,
        ['blueGreen', 'autoPromotionSeconds'],
        'has no effect while autoPromotionEnabled is false',
        'remove one of them',
      ),
      ...when(
        startingStep > 0 && startingStep >= steps,
        ['canary', 'analysis', 'startingStep'],
        'is past the last step',
        'count steps from 0',
      ),
      ...unrouted.flatMap((field) =>
        when(true, ['canary', field], 'has no effect without trafficRouting', 'remove it'),
      ),
    ],
  );
}
