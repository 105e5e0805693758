/** What the record says of each way that a release can go. */
import { expect, test } from 'vitest';
import { migrate, policy } from '../gates/rig.ts';
import { basicCanary, blueGreen, steps } from '../support/builders.ts';
import { bySuccessRate, successRate } from '../support/measurements.ts';
import { painted, Recorded } from './rig.ts';

const web = basicCanary({ steps: steps(25, 'pause') });

test('a canary keeps its sender, each gate, each command with its reason, and its outcome', async () => {
  const gates = [{ setWeight: 25 }, { pause: { duration: 30 } }, { analysis: bySuccessRate }, { pause: {} }];
  const manifests = [successRate, ...basicCanary({ steps: gates, analysis: bySuccessRate })];
  const world = await Recorded.serving(manifests);
  await world.applyAs('alice', painted(manifests, 'yellow'), 'a new colour');
  await world.untilPhase('Paused', 3);
  await world.sendAs('bob', 'pause', { reason: 'lunch' });
  await world.sendAs('bob', 'resume');
  await world.sendAs('carol', 'promote', { reason: 'it looks fine' });
  await world.untilPhase('Healthy');
  expect(await world.told()).toMatchInlineSnapshot(`
    [
      "1 release (shop/web:red)",
      "1 promoted (a first deploy)",
      "2 apply by alice: a new colour",
      "2 release by alice (shop/web:yellow)",
      "2 background analysis waiting (analysis web-yellow-2)",
      "2 step 2 pause waiting (a pause of 30s)",
      "2 background analysis passed (web-yellow-2)",
      "2 step 2 pause passed",
      "2 step 3 analysis passed (web-yellow-2-2)",
      "2 step 4 pause waiting (promote)",
      "2 pause by bob: lunch",
      "2 spec.paused waiting",
      "2 resume by bob",
      "2 spec.paused lifted",
      "2 promote by carol: it looks fine",
      "2 step 4 pause lifted",
      "2 promoted",
    ]
  `);
});

test('a failed analysis, a retry, a full promotion, a rollback and an undo are each told', async () => {
  const manifests = [successRate, ...blueGreen({ prePromotionAnalysis: bySuccessRate })];
  const world = await Recorded.serving(manifests);
  world.metric.value = 0.5;
  await world.sendAs('alice', 'image', { images: { web: 'shop/web:yellow' } });
  await world.untilPhase('Degraded');
  world.metric.value = 0.99;
  await world.sendAs('bob', 'retry', { reason: 'the metric was wrong' });
  await world.advance(5);
  await world.sendAs('bob', 'promote', { full: true });
  await world.untilPhase('Healthy');
  await world.sendAs('carol', 'rollback', { reason: 'it was not' });
  await world.advance(60);
  await world.sendAs('carol', 'undo', { toRevision: 1 });
  await world.untilPhase('Healthy');
  expect(await world.told(2, 3)).toMatchInlineSnapshot(`
    [
      "2 image by alice",
      "2 release by alice (shop/web:yellow)",
      "2 pre-promotion analysis failed (Blue/green pre-promotion analysis phase error/failed: Metric "success-rate" assessed Failed due to failed (1) > failureLimit (0))",
      "2 aborted (Blue/green pre-promotion analysis phase error/failed: Metric "success-rate" assessed Failed due to failed (1) > failureLimit (0))",
      "2 retry by bob: the metric was wrong",
      "2 promote by bob (--full)",
      "2 pre-promotion analysis lifted",
      "2 promoted (in full)",
      "2 rollback by carol: it was not",
      "2 rolled back (rolled back to revision 1)",
      "2 undo by carol (--to-revision 1)",
      "3 release by carol (shop/web:red)",
      "3 promoted (a return to a good revision, with no steps)",
    ]
  `);
});

test('edits to status are commands with no sender, and one that is dropped is none', async () => {
  const world = await Recorded.serving(basicCanary({ steps: steps(25, 'pause', 'pause') }));
  const plugin = { fieldManager: 'kubectl-argo-rollouts', subresource: 'status' } as const;
  const edit = (status) => world.cluster.patch(world.ref, { status }, plugin).then(() => world.advance(20));
  await world.release('yellow');
  await world.untilPhase('Paused');
  await edit({ pauseConditions: null });
  await edit({ abort: true });
  await edit({ currentStepIndex: 2 });
  await edit({ abort: false });
  await world.release('green');
  await edit({ promoteFull: true });
  await world.untilPhase('Healthy');
  expect(await world.told(2, 3)).toMatchInlineSnapshot(`
    [
      "2 release (shop/web:yellow)",
      "2 step 2 pause waiting (promote)",
      "2 promote (an edit to status)",
      "2 step 2 pause lifted",
      "2 step 3 pause waiting (promote)",
      "2 abort (an edit to status)",
      "2 aborted",
      "2 retry (an edit to status)",
      "2 step 2 pause waiting (promote)",
      "2 superseded (revision 3 took its place)",
      "3 release (shop/web:green)",
      "3 promote (--full, an edit to status)",
      "3 promoted (in full)",
    ]
  `);
});

test('guards and a bake are told from their answers', async () => {
  const world = await Recorded.serving([migrate, ...web], { drive: 'sweep' });
  await world.annotate({ 'sluice/before-release': 'migrate', 'sluice/bake': '10m' });
  const rules = { alarms: ['web-5xx'] };
  await world.apply(policy({ ...rules, freeze: { reason: 'INC-42' } }));
  await world.release('yellow');
  await world.advance(300);
  await world.apply(policy(rules));
  await world.step();
  await world.advance(60);
  await world.endJobs('Complete');
  await world.untilPhase('Paused', 1);
  await world.sendAs('bob', 'promote');
  await world.until(() => world.state.bake);
  await world.advance(120);
  world.alarms['web-5xx'] = 'ALARM';
  await world.step();
  expect(await world.told(2)).toMatchInlineSnapshot(`
    [
      "2 release (shop/web:yellow)",
      "2 freeze production waiting (policy production has frozen releases: INC-42)",
      "2 alarm web-5xx passed",
      "2 before-release waiting (before-release migrate has yet to run)",
      "2 freeze production lifted",
      "2 before-release waiting (before-release web-yellow-before is running)",
      "2 before-release passed",
      "2 step 2 pause waiting (promote)",
      "2 promote by bob",
      "2 step 2 pause lifted",
      "2 promoted",
      "2 bake waiting (revision 2 is baking until 2030-01-01T00:23:00Z)",
      "2 alarm web-5xx failed (alarm web-5xx fired: 12 errors)",
      "2 rolled back (rolled back to revision 1, for it failed while baking: alarm web-5xx fired: 12 errors)",
    ]
  `);
});

test('each approval and override is told once, even if the state is wiped', async () => {
  const world = await Recorded.serving(web);
  await world.apply(policy({ approvals: { approvers: ['bob', 'carol'] }, freeze: { reason: 'INC-42' } }));
  await world.applyAs('alice', painted(web, 'yellow'));
  await world.sign('bob', { reason: 'reviewed' });
  await world.forge(null);
  await world.sign('carol', { override: true, reason: 'it is the fix' });
  await world.untilPhase('Paused', 1);
  expect(await world.told(2)).toMatchInlineSnapshot(`
    [
      "2 apply by alice",
      "2 release by alice (shop/web:yellow)",
      "2 approval production waiting (policy production asks for an approval, and it has none)",
      "2 freeze production waiting (policy production has frozen releases: INC-42)",
      "2 approval by bob: reviewed",
      "2 approval production passed",
      "2 gap (the state was lost or put back, and has been rebuilt; entries may be missing)",
      "2 override by carol: it is the fix",
      "2 freeze production passed",
      "2 step 2 pause waiting (promote)",
    ]
  `);
});

test('each closed guard has one entry, under the name that its wait has', async () => {
  const world = await Recorded.serving(web);
  await world.annotate({ 'sluice/after': 'default/shop/a, default/shop/b', 'sluice/alarms': 'c,d' });
  await world.apply(policy({ windows: [{ days: ['Sun'], from: '09:00', to: '10:00' }] }));
  await world.release('yellow');
  await world.sendAs('bob', 'restart');
  const gates = (await world.view()).record.entries.flatMap(({ gate }) => gate ?? []);
  expect([gates.length, gates]).toEqual([5, await world.closed()]);
});

test('a spec that is invalid for a while lifts no gate', async () => {
  const world = await Recorded.serving(web);
  await world.release('yellow');
  await world.untilPhase('Paused');
  const told = await world.told();
  await world.annotate({ 'sluice/settle-seconds': 'soon' });
  await world.annotate({ 'sluice/settle-seconds': '10' });
  await world.advance(60);
  expect([world.status.phase, await world.told()]).toEqual(['Paused', told]);
});
