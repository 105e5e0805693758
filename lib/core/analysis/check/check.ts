import type {
  AnalysisPhase,
  AnalysisRun,
  AnalysisTemplate,
  AnalysisTemplateRef,
} from '../../api/analysis.ts';
import type { Experiment } from '../../api/experiment.ts';
import type { ExperimentStep, Rollout, RolloutAnalysis } from '../../api/rollout.ts';
import { BEFORE_RELEASE } from '../../kube/keys.ts';
import type { Hash, KubeObject, ReplicaSet } from '../../kube/kube.ts';
import { type RouteId, serviceRoute } from '../../model/route.ts';
import { Fault, orFault } from '../fault.ts';
import { CANCELLED, HOLD, isMarked, SLOT_LABEL } from '../marks.ts';
import { serviceNameOf } from '../names.ts';
import { hasEnded, isFailure } from '../phase.ts';
import { argumentsOf } from '../rollout-arguments.ts';
import { hasPassingMeasurement, troubleOf } from '../run/status.ts';

/** An analysis or an experiment that a release calls for. */
export type Check = { attempt: number; step?: number } & (
  | {
      slot: 'Step' | 'Background' | 'PrePromotion' | 'PostPromotion' | 'BeforeRelease';
      analysis: RolloutAnalysis;
    }
  | { slot: 'Experiment'; experiment: ExperimentStep }
);

/** The runs and Experiments that a Rollout controls, and the templates of both kinds that it reaches. */
export interface CheckObjects {
  runs: AnalysisRun[];
  experiments: Experiment[];
  templates: AnalysisTemplate[];
}

export interface CheckInput {
  rollout: Rollout;
  stable: Hash;
  candidate: Hash;
  revision: number;
  replicaSets: readonly ReplicaSet[];
  checkObjects: CheckObjects;
  /** How long a load balancer takes to trust the pods behind a new leg, if one does. */
  warmSeconds?: number;
}

export interface Verdict {
  name: string;
  phase: 'Absent' | AnalysisPhase;
  message?: string;
  /** Each metric that counts has passed at least once. Without that, a run that is still going has shown nothing. */
  proven?: boolean;
}

export interface Judged {
  check: Check;
  verdict: Verdict;
}

/** An experiment's Service that takes a share of the traffic. */
export interface ExperimentLeg {
  id: RouteId;
  /** As in the step. */
  weight: number;
  /** Empty until its Service exists. */
  hash: Hash;
  /** Its Service exists. */
  made: boolean;
  ready: boolean;
}

/** A migration runs in the new version's image, so a template that declares these arguments is given them. */
export function hookOf({ metadata, spec }: Rollout): Check | undefined {
  const templateName = metadata.annotations?.[BEFORE_RELEASE];
  if (!templateName) return undefined;
  const { containers = [] } = spec.template?.spec ?? {};
  const args: RolloutAnalysis['args'] = [
    { name: 'image', value: containers[0]?.image ?? '' },
    ...containers.map(({ name, image = '' }) => ({
      name: `image-${name}`,
      value: image,
    })),
    { name: 'latest-hash', valueFrom: { podTemplateHashValue: 'Latest' } },
  ];
  return { slot: 'BeforeRelease', analysis: { templates: [{ templateName }], args }, attempt: 0 };
}

export const isHook = ({ metadata }: KubeObject): boolean =>
  metadata.labels?.[SLOT_LABEL] === 'BeforeRelease';

/** Every check that the Rollout names, at its first attempt. */
export function checksOf(rollout: Rollout): Check[] {
  const { blueGreen, canary } = rollout.spec.strategy ?? {};
  const analyses = [
    { slot: 'PrePromotion', analysis: blueGreen?.prePromotionAnalysis },
    { slot: 'PostPromotion', analysis: blueGreen?.postPromotionAnalysis },
    { slot: 'Background', analysis: canary?.analysis },
    ...(canary?.steps ?? []).map(({ analysis }, step) => ({ slot: 'Step', analysis, step }) as const),
  ] as const;
  return [
    ...[hookOf(rollout) ?? []].flat(),
    ...analyses.flatMap(({ analysis, ...where }): Check[] =>
      analysis?.templates?.length ? [{ ...where, analysis, attempt: 0 }] : [],
    ),
    ...(canary?.steps ?? []).flatMap(({ experiment }, step): Check[] =>
      experiment ? [{ slot: 'Experiment', experiment, step, attempt: 0 }] : [],
    ),
  ];
}

export function templateRefsOf(check: Check): readonly AnalysisTemplateRef[] {
  return (check.slot === 'Experiment' ? check.experiment.analyses : check.analysis.templates) ?? [];
}

/** The runs and the Experiment that a Rollout's status shows. */
export function namesInStatus({ status }: Rollout): string[] {
  return [
    status?.blueGreen?.prePromotionAnalysisRunStatus?.name,
    status?.blueGreen?.postPromotionAnalysisRunStatus?.name,
    status?.canary?.currentStepAnalysisRunStatus?.name,
    status?.canary?.currentBackgroundAnalysisRunStatus?.name,
    status?.canary?.currentExperiment,
  ].flatMap((name) => name || []);
}

function prefixOf({ rollout, candidate, revision }: CheckInput): string {
  return `${rollout.metadata.name}-${candidate}-${revision}`;
}

export function nameOf({ slot, step = 0, attempt }: Check, input: CheckInput): string {
  const suffix = {
    Step: `-${step}`,
    Experiment: `-${step}`,
    Background: '',
    PrePromotion: '-pre',
    PostPromotion: '-post',
    BeforeRelease: '-before',
  };
  // An Experiment's name goes into those of Services, which cannot hold a dot.
  const again = attempt > 0 ? `${slot === 'Experiment' ? '-' : '.'}${attempt}` : '';
  // A template that is released again has a new number, and must find the hook that it has run.
  const prefix =
    slot === 'BeforeRelease' ? `${input.rollout.metadata.name}-${input.candidate}` : prefixOf(input);
  return prefix + suffix[slot] + again;
}

export function objectOf(check: Check, input: CheckInput): AnalysisRun | Experiment | undefined {
  const name = nameOf(check, input);
  const objects = check.slot === 'Experiment' ? input.checkObjects.experiments : input.checkObjects.runs;
  return objects.find(({ metadata }) => metadata.name === name);
}

/** Cut short by Sluice before it found a failure, so it proves nothing. If it is wanted again, it starts afresh. */
export function isVoid(object: AnalysisRun | Experiment): boolean {
  return isMarked(object, CANCELLED) && !isFailure(object.status?.phase);
}

export function verdictOf(check: Check, input: CheckInput): Verdict {
  const name = nameOf(check, input);
  const object = objectOf(check, input);
  if (object && isVoid(object)) return { name, phase: 'Pending', message: 'Interrupted; it will run again' };
  // A run ends only once its Jobs have stopped. One that cannot be must not keep a failed metric from counting.
  const run = check.slot === 'Experiment' ? undefined : (object as AnalysisRun | undefined);
  const failed =
    run &&
    troubleOf(run) &&
    run.status?.metricResults?.find(({ dryRun, phase }) => !dryRun && isFailure(phase));
  if (failed)
    return { name, phase: failed.phase, message: `Metric "${failed.name}" assessed ${failed.phase}` };
  if (object) {
    const proven = check.slot !== 'Experiment' && hasPassingMeasurement(object as AnalysisRun);
    return { name, phase: object.status?.phase || 'Pending', message: object.status?.message, proven };
  }
  // An argument taken from the Rollout's status can only be checked now.
  const takers = check.slot === 'Experiment' ? (check.experiment.analyses ?? []) : [check.analysis];
  const fault = orFault(() => takers.map(({ args }) => argumentsOf(args, input)));
  return fault instanceof Fault
    ? { name, phase: 'Error', message: fault.message }
    : { name, phase: 'Absent' };
}

export function experimentLegsOf(check: Check, input: CheckInput): ExperimentLeg[] {
  if (check.slot !== 'Experiment') return [];
  const name = nameOf(check, input);
  const experiment = input.checkObjects.experiments.find(({ metadata }) => metadata.name === name);
  const running = experiment?.status?.phase === 'Running' && !experiment.spec.terminate;
  return check.experiment.templates.flatMap((template) => {
    if (template.weight === undefined) return [];
    const status = experiment?.status?.templateStatuses?.find((each) => each.name === template.name);
    const service = serviceNameOf(name, template);
    const available = (status?.availableReplicas ?? 0) >= Math.max(1, template.replicas ?? 1);
    const ready = running && available && status?.status === 'Running' && status.serviceName === service;
    return {
      id: serviceRoute(service),
      weight: template.weight,
      hash: status?.podTemplateHash ?? '',
      made: status?.serviceName === service && !experiment?.spec.terminate,
      ready,
    };
  });
}

/** The attempt of this revision that an object's name gives, or 0. */
export function attemptOf({ kind, metadata: { name } }: AnalysisRun | Experiment, input: CheckInput): number {
  const prefix = prefixOf(input);
  const suffix = kind === 'Experiment' ? /^-\d+-(\d+)$/ : /^(?:-\d+|-pre|-post)?\.(\d+)$/;
  return name.startsWith(prefix) ? Number(suffix.exec(name.slice(prefix.length))?.[1] ?? 0) : 0;
}

/** The highest attempt that this revision has left an object for, or 0. */
export function lastAttempt(input: CheckInput): number {
  const { runs, experiments } = input.checkObjects;
  return Math.max(0, ...[...runs, ...experiments].map((object) => attemptOf(object, input)));
}

/** Whether the Rollout may still have something to terminate or release, whatever its spec now says. */
export function unsettled({ runs, experiments }: CheckObjects): boolean {
  return [...runs, ...experiments].some(
    (object) => isMarked(object, HOLD) || !(object.spec.terminate || hasEnded(object.status?.phase)),
  );
}
