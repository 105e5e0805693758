import type { CanaryStep, SetCanaryScale } from '../api/rollout.ts';
import { secondsOf } from '../kube/duration.ts';
import type { MatchRule } from '../routers/router.ts';
import type { Gate } from './strategy.ts';

/** What the steps up to and including one have asked for. */
export interface Setting {
  text: string;
  gate: Gate;
  weight: number;
  scale?: SetCanaryScale;
  rules: Record<string, MatchRule>;
}

function gateOf({ pause, analysis, experiment }: CanaryStep): Gate {
  if (pause) {
    const seconds = secondsOf(pause.duration ?? 'never');
    return {
      kind: 'pause',
      reason: 'CanaryPauseStep',
      seconds: seconds === undefined ? undefined : Math.floor(seconds),
    };
  }
  if (analysis) return { kind: 'analysis', slot: 'Step', analysis };
  return experiment ? { kind: 'experiment', experiment } : { kind: 'ready' };
}

function describeStep(step: CanaryStep): string {
  const { setWeight, pause, analysis, experiment, setCanaryScale, setHeaderRoute, setMirrorRoute } = step;
  const scale = Object.entries(setCanaryScale ?? {}).map(([field, value]) => `${field}: ${value}`);
  const parts = [
    typeof setWeight === 'number' && `setWeight: ${setWeight}`,
    setCanaryScale && `setCanaryScale{${scale.join(', ')}}`,
    setHeaderRoute && `setHeaderRoute: ${setHeaderRoute.name}`,
    setMirrorRoute && `setMirrorRoute: ${setMirrorRoute.name}`,
    pause && (pause.duration === undefined ? 'pause' : `pause: ${pause.duration}`),
    analysis && 'analysis',
    experiment && 'experiment',
  ];
  return parts.filter(Boolean).join(', ');
}

function rulesAfter(
  rules: Setting['rules'],
  { setHeaderRoute, setMirrorRoute }: CanaryStep,
): Setting['rules'] {
  const next = new Map(Object.entries(rules));
  for (const [route, rule] of [
    [setHeaderRoute, { setHeaderRoute }],
    [setMirrorRoute, { setMirrorRoute }],
  ] as const) {
    if (route?.match?.length) next.set(route.name, rule);
    else if (route) next.delete(route.name);
  }
  return Object.fromEntries(next);
}

export function settingsOf(steps: readonly CanaryStep[]): Setting[] {
  let last: Pick<Setting, 'weight' | 'scale' | 'rules'> = { weight: 0, rules: {} };
  return steps.map((step) => {
    const scale = step.setCanaryScale ?? last.scale;
    last = {
      weight: step.setWeight ?? last.weight,
      scale: scale?.matchTrafficWeight ? undefined : scale,
      rules: rulesAfter(last.rules, step),
    };
    return { ...last, text: describeStep(step), gate: gateOf(step) };
  });
}
