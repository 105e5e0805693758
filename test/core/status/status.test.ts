import { describe, expect, test } from 'vitest';
import { blueGreen, istioHosts, steps } from '../../support/builders.ts';
import { bySuccessRate, successRate } from '../../support/measurements.ts';
import { World } from '../../support/world.ts';
import { inBackground, measured, pausedOn, promoted, watching } from '../../way-back/moves.ts';

describe('an inconclusive background analysis in a timed pause', () => {
  async function inDoubt() {
    const template = watching({ failureCondition: 'result[0] < 0.5' });
    const manifests = istioHosts({ steps: steps(25, '5m', 50, 'pause'), ...inBackground });
    const { world, metric } = await measured([template, ...manifests]);
    await pausedOn(world, 'yellow');
    metric.value = 0.7;
    await world.advance(60);
    metric.value = 0.99;
    return world;
  }
  const shownBy = ({ status }) => [status.message, status.currentStepIndex, status.pauseConditions.length];

  test('is named once the pause has run out, and still holds the traffic', async () => {
    const world = await inDoubt();
    expect(shownBy(world)).toEqual(['CanaryPauseStep', 1, 2]);
    await world.advance(600);
    expect(shownBy(world)).toEqual(['InconclusiveAnalysisRun', 2, 1]);
    expect(world.traffic().yellow).toBe(25);
    expect(world.status.duration.totalManualPauseDurationSeconds).toBeUndefined();
  });

  test('is lifted by one promote, and the pause is not served again', async () => {
    const world = await inDoubt();
    await world.advance(600);
    await world.patchStatus({ pauseConditions: null });
    await world.advance(60);
    expect([...shownBy(world), world.traffic().yellow]).toEqual(['CanaryPauseStep', 3, 1, 50]);
    expect(world.story.match(/step 2\/4 completed/g)).toHaveLength(1);
  });
});

describe('completionStatus', () => {
  async function inThirdRelease() {
    const world = await World.given(istioHosts({ steps: steps(25, 'pause') }));
    await promoted(world, 'yellow');
    await pausedOn(world, 'blue');
    return { world, started: world.status.duration.rolloutStartedAt };
  }

  test('is RolledBack when a release turns to an old revision, through the steps', async () => {
    const { world, started } = await inThirdRelease();
    await promoted(world, 'red');
    expect(world.status.duration).toMatchObject({
      completionStatus: 'RolledBack',
      rolloutStartedAt: started,
    });
  });

  test('is FastRolledBack when a release turns to stable', async () => {
    const { world } = await inThirdRelease();
    await world.release('yellow');
    await world.untilPhase('Healthy');
    expect(world.status.duration.completionStatus).toBe('FastRolledBack');
  });

  test('is Promoted for a new revision that supersedes another, which is timed afresh', async () => {
    const { world, started } = await inThirdRelease();
    await promoted(world, 'green');
    expect(world.status.duration.completionStatus).toBe('Promoted');
    expect(world.status.duration.rolloutStartedAt > started).toBe(true);
  });
});

test('a lower step index passes no gate, though the edit clears the pause too', async () => {
  const world = await World.given(istioHosts({ steps: steps(25, 'pause', 75, 'pause') }));
  await pausedOn(world, 'yellow');
  await world.promote();
  await world.untilPhase('Paused', 3);
  await world.patchStatus({ currentStepIndex: 0, pauseConditions: null });
  await world.advance(60);
  expect([world.status.phase, world.status.currentStepIndex, world.traffic().yellow]).toEqual([
    'Paused',
    3,
    75,
  ]);
});

test("blue-green's analyses stay in status after the promotion, and Events tell their course", async () => {
  const analyses = { prePromotionAnalysis: bySuccessRate, postPromotionAnalysis: bySuccessRate };
  const { world } = await measured([successRate, ...blueGreen(analyses)]);
  await world.release('yellow');
  await world.untilPhase('Healthy');
  const { prePromotionAnalysisRunStatus: pre, postPromotionAnalysisRunStatus: post } = world.status.blueGreen;
  expect([pre?.status, post?.status]).toEqual(['Successful', 'Successful']);
  expect(world.story.match(/\w+ Analysis Run .* New: '\w+'/g)).toEqual([
    "PrePromotion Analysis Run 'web-yellow-2-pre' Status New: 'Running'",
    "PrePromotion Analysis Run 'web-yellow-2-pre' Status New: 'Successful'",
    "PostPromotion Analysis Run 'web-yellow-2-post' Status New: 'Running'",
    "PostPromotion Analysis Run 'web-yellow-2-post' Status New: 'Successful'",
  ]);
});

test("an experiment's failed analysis is told on the Rollout, where people subscribe to it", async () => {
  const experiment = {
    templates: [{ name: 'trial', specRef: 'canary' }],
    analyses: [{ name: 'judge', templateName: 'success-rate' }],
  };
  const { world, metric } = await measured([successRate, ...istioHosts({ steps: [{ experiment }] })]);
  metric.value = 0.2;
  await world.release('yellow');
  await world.untilPhase('Degraded');
  const told = world.all('Event').filter(({ involvedObject }) => involvedObject.kind === 'Rollout');
  expect(told.map(({ reason }) => reason)).toContain('AnalysisRunFailed');
  const own = world.all('Event').filter(({ involvedObject }) => involvedObject.kind === 'Experiment');
  expect(own.map(({ reason }) => reason).join(' ')).toMatch(
    /^TemplateProgressing ExperimentPending .*ExperimentRunning AnalysisRunPending .*AnalysisRunFailed ExperimentFailed TemplateSuccessful/,
  );
});

test('an analysis that an abort cuts short leaves status', async () => {
  const manifests = istioHosts({ steps: steps(25, 'pause'), ...inBackground });
  const { world } = await measured([watching(), ...manifests]);
  await pausedOn(world, 'yellow');
  const shown = () => world.status.canary.currentBackgroundAnalysisRunStatus?.status;
  expect(shown()).toBe('Running');
  await world.command('abort');
  await world.advance(60);
  expect(shown()).toBeUndefined();
});

test('an invalid edit at rest is not called progress', async () => {
  const world = await World.given(istioHosts({ steps: steps(25) }));
  await world.edit((rollout) => Object.assign(rollout.spec.strategy.canary.steps[0], { setWeight: 101 }));
  await world.untilPhase('Degraded');
  expect(world.status.conditions.find(({ type }) => type === 'Progressing').reason).toBe(
    'NewReplicaSetAvailable',
  );
});

test('a revision that replaces a first deploy which never served waits at its gate', async () => {
  const world = new World();
  world.startsIn('broken', 'never');
  await world.apply(blueGreen({ colour: 'broken', autoPromotionEnabled: false }));
  await world.advance(60);
  await world.release('yellow');
  await world.advance(120);
  expect(world.status.message).toMatch(/^BlueGreenPause/);
});
