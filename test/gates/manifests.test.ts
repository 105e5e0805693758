/** Policies in `lint`, `apply`, `plan` and `doctor`. */
import { describe, expect, test } from 'vitest';
import { APPROVAL } from '../../lib/core/api/policy.ts';
import { lint } from '../../lib/core/manifest/lint.ts';
import { policiesOf } from '../../lib/operations/doctor/policies.ts';
import { clientOf, run, sluice, throughApi, WAYS, yamlOf } from '../cli/rig.ts';
import { blueGreen } from '../support/builders.ts';
import { Guarded, migrate, policy } from './rig.ts';

const HOURS = { from: '09:00', to: '16:00' };
const linted = (...objects: object[]) => lint(Buffer.from(yamlOf(objects)));

describe('lint', () => {
  test('names the document, line, field and remedy', async () => {
    const stdin = [policy({}, 'first'), policy({ windows: [{ ...HOURS, timeZone: 'Europe/Londn' }] })];
    expect((await run('lint -', { stdin })).code).toBe(1);
    expect(linted(...stdin).problems).toEqual([
      {
        document: 2,
        line: 15,
        object: 'ReleasePolicy/production',
        field: 'spec.windows[0].timeZone',
        message: 'is not a known time zone',
        remedy: 'write one like "Europe/London"',
      },
    ]);
  });

  test.each([
    ['spec.windows[0].from', policy({ windows: [{ ...HOURS, from: '9am' }] }), '"09:00"'],
    ['spec.windows[0].to', policy({ windows: [{ ...HOURS, to: '24:30' }] }), '"16:00"'],
    ['spec.windows[0].to', policy({ windows: [{ ...HOURS, to: '09:00' }] }), 'a whole day'],
    ['spec.windows[0].days[0]', policy({ windows: [{ ...HOURS, days: ['mon'] }] }), '"Mon"'],
    ['spec.windows', policy({ windows: [] }), 'give it a value'],
    ['spec.freeze.until', policy({ freeze: { reason: 'x', until: '2h' } }), '2030-01-07T08:00:00Z'],
    ['spec.freeze.until', policy({ freeze: { reason: 'x', until: '2030-01-07T08:00Z' } }), '08:00:00Z'],
    ['spec.freeze.until', policy({ freeze: { reason: 'x', until: '2030-02-30T08:00:00Z' } }), 'write one'],
    ['spec.freeze.reason', policy({ freeze: { reason: 'x'.repeat(501) } }), '500 or fewer'],
    ['spec.approvals.count', policy({ approvals: { count: 2, approvers: ['a', 'a'] } }), 'list more'],
    ['spec.approvals.count', policy({ approvals: { count: 11, approvers: ['*'] } }), '10 or less'],
    ['spec.match.namespaces[0]', policy({ match: { namespaces: ['prod-*'] } }), 'in full'],
    ['spec.match.labels.tier', policy({ match: { labels: { tier: 'web*' } } }), 'letters'],
    ['spec.freze', policy({ freze: { reason: 'x' } }), '"freeze"'],
    ['freeze', { ...policy({}), freeze: { reason: 'x' } }, 'under spec'],
    ['kind', { ...policy({}), kind: 'ReleasePolicies' }, 'ReleasePolicy'],
    ['apiVersion', { ...policy({}), apiVersion: 'sluice.dev/v1' }, 'v1alpha1'],
    ['metadata.name', policy({}, 'Production'), 'lower-case'],
  ])('refuses a bad %s', (field, object, remedy) => {
    expect(linted(object).problems).toMatchObject([{ field, remedy: expect.stringContaining(remedy) }]);
  });

  test('takes times without quotes, and counts a policy as checked', () => {
    const spec =
      'spec: {windows: [{from: 09:00, to: 16:00}], freeze: {reason: x, until: 2030-01-07T08:00:00Z}}';
    const text = yamlOf([policy(undefined)]) + spec;
    expect(lint(Buffer.from(text))).toMatchObject({ problems: [], warnings: [], checked: 1 });
  });

  test("warns that a policy's own namespace narrows nothing", () => {
    const { warnings } = linted({ ...policy({}), metadata: { name: 'ours', namespace: 'shop' } });
    expect(warnings).toMatchObject([{ field: 'metadata.namespace' }]);
  });
});

test('an invalid policy in the cluster holds only what it matches, and says why', async () => {
  const windows = [{ ...HOURS, timeZone: 'Mars/Olympus' }];
  const world = await Guarded.serving([policy({ match: { namespaces: ['blog'] }, windows }), ...blueGreen()]);
  await world.apply(policy({ match: { namespaces: ['shop'] }, windows }));
  await world.release('yellow');
  await world.untilPhase('Paused');
  expect(world.status.message).toContain(
    'policy production is invalid: spec.windows[0].timeZone: is not a known',
  );
});

test('the API applies no policy and no approval, nor what is beside them', async () => {
  const world = await Guarded.serving(blueGreen());
  const rollout = { namespace: 'shop', name: 'web', uid: 'u' };
  const spec = { rollout, template: 't', revision: 2, approver: 'admin' };
  for (const object of [policy({}), { ...APPROVAL, metadata: { name: 'forged' }, spec }]) {
    const stdin = [object, ...blueGreen({ colour: 'yellow' })];
    const { code, err } = await throughApi(world, 'apply -f -', { stdin });
    expect([code, err]).toEqual([1, expect.stringContaining('apply it with your own rights')]);
    expect([world.all(object.kind), world.sizes]).toEqual([[], { red: 4 }]);
  }
});

describe('plan', () => {
  const yellow = blueGreen({ colour: 'yellow' });
  const guardsIn = ({ out }) =>
    JSON.parse(out)
      .rollouts[0].timeline.filter(({ kind }) => kind === 'guard')
      .map(({ seconds, text }) => `${Math.round(seconds / 3600)}h ${text}`);

  test.each(WAYS)('$way shows the gates that would hold a release, and writes nothing', async ({ cli }) => {
    const world = await Guarded.serving(blueGreen());
    await world.apply(
      policy({ windows: [HOURS], approvals: { approvers: ['admin'] } }),
      policy({ match: { namespaces: ['blog'] }, freeze: { reason: 'elsewhere' } }, 'blog'),
    );
    const { writes } = world;
    const result = await cli(world, 'plan -f - -o json', { stdin: yellow });
    expect(guardsIn(result)).toEqual([
      '0h waits for an approval: policy production asks for an approval, and it has none (assumed to open)',
      '0h waits for a release window: the next release window of policy production opens at 2030-01-01T09:00:00Z',
    ]);
    expect(JSON.parse(result.out).rollouts[0].leastSeconds / 3600).toBeCloseTo(9, 0);
    expect([result.code, world.writes, world.all('ReleasePolicy').length]).toEqual([0, writes, 2]);
  });

  test('does not wait for an approval that has been given', async () => {
    const world = await Guarded.serving(blueGreen());
    await world.apply(policy({ freeze: { reason: 'INC-42' }, approvals: { approvers: ['admin'] } }), yellow);
    await world.advance(60);
    await world.sign('admin');
    expect(guardsIn(await sluice(world, 'plan -f - -o json', { stdin: yellow }))).toEqual([
      '0h waits for a freeze to end: policy production has frozen releases: INC-42 (assumed to open)',
    ]);
  });

  test('plays a hook, a bake and a policy that are in the file', async () => {
    const world = await Guarded.serving(blueGreen());
    const annotations = {
      'sluice/before-release': 'migrate',
      'sluice/bake': '2h',
      'sluice/alarms': 'web-5xx',
    };
    const rollout = yellow.at(-1);
    const stdin = [
      policy({ freeze: { reason: 'new', until: '2030-01-01T03:00:00Z' } }),
      migrate,
      { ...rollout, metadata: { ...rollout.metadata, annotations } },
    ];
    const { code, out } = await sluice(world, 'plan -f -', { stdin });
    expect([code, out]).toMatchInlineSnapshot(`
      [
        0,
        "shop/web  blue-green, 4 replicas
      From  revision 1 (shop/web:red)
      To    revision 2 (shop/web:yellow)

      TIME   TRAFFIC  PODS  WHAT HAPPENS
      0s     0%       4     waits for a freeze to end: policy production has frozen releases until 2030-01-01T03:00:00Z: new
      0s     0%       4     waits for the before-release hook: before-release migrate has yet to run (assumed to open)
      2h57m  0%       4     waits for the before-release hook (assumed to pass)
      2h57m  0%       8     revision 2 grows from 0 to 4 pods
      2h57m  0%       8     service/web-preview → revision 2
      2h57m  100%     8     service/web-active → revision 2
      2h57m  100%     8     waits for a bake to end: revision 2 is baking until 2030-01-01T05:00:00Z
      2h57m  100%     8     the Rollout is Healthy
      2h57m  100%     4     revision 1 shrinks from 4 to 0 pods

      Least duration   2h57m
      Peak extra pods  4, beside the 4 replicas
      Gates            freeze production, before-release, bake, 1 analysis
      Alarms           web-5xx (assumed not to fire)

      Traffic is the share of the revision being released; Pods counts every revision.
      This assumes that each promote comes at once, that each analysis passes, and that pods are ready at once (see --pod-start).
      Nothing was applied.
      ",
      ]
    `);
  });
});

test("doctor fails for a namespace's invalid policy and warns of its freeze, but not of another's", async () => {
  const world = new Guarded();
  const windows = [{ ...HOURS, timeZone: 'Mars/Olympus' }];
  const match = { namespaces: ['shop'] };
  await world.apply(policy({ match, windows }), policy({ match, freeze: { reason: 'INC-42' } }, 'incident'));
  expect(await policiesOf(world.cluster, 'shop')).toMatchObject([
    { state: 'failed', message: expect.stringContaining('spec.windows[0].timeZone') },
    { state: 'warning', remedy: expect.stringContaining('sluice thaw incident') },
  ]);
  expect(await policiesOf(world.cluster, 'blog')).toMatchObject({ state: 'ok' });
});

test("a plan's snapshot holds no policy of another team's", async () => {
  const world = await Guarded.serving(blueGreen());
  await world.apply(policy({}), policy({ match: { namespaces: ['blog'] } }, 'blog'));
  const objects = await (await clientOf(world)).snapshot('shop', Buffer.from(yamlOf(blueGreen())), []);
  const policies = objects.filter(({ kind }) => kind === 'ReleasePolicy');
  expect(policies.map(({ metadata }) => metadata.name)).toEqual(['production']);
});
