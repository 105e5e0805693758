import { describe, expect, test } from 'vitest';
import { APPROVAL } from '../../../lib/core/api/policy.ts';
import { isListed, personOf } from '../../../lib/core/gates/approvers.ts';
import { rulesFor } from '../../../lib/operations/rules.ts';
import { sluice } from '../../cli/rig.ts';
import { policy } from '../rig.ts';
import {
  ANN,
  approveAs,
  asking,
  BOB,
  call,
  clientAs,
  FREEZE,
  governed,
  held,
  MANAGERS,
  sendAs,
  session,
  untilPreviewed,
} from './rig.ts';

const OVERRIDE = { override: true, reason: 'fixes INC-42' };
const approversIn = (world) => world.all('ReleaseApproval').map(({ spec }) => spec.approver);

/** Sends an approval that must be refused, with nothing written. */
async function refusal(world, sender: string, body?: object) {
  const before = [world.writes, approversIn(world)];
  const { status, detail } = await approveAs(world, sender, body);
  expect([world.writes, approversIn(world)], detail).toEqual(before);
  return `${status} ${detail}`;
}

test('a release has no pod until two people approve, and each is stored and recorded once', async () => {
  const world = await held(asking(2, ANN, BOB));
  await approveAs(world, ANN, { reason: 'CHG-1' });
  expect((await approveAs(world, ANN)).status).toBe(200);
  await world.advance(120);
  expect([await world.closed(), world.created]).toEqual([['approval production'], []]);

  await approveAs(world, BOB);
  await untilPreviewed(world);
  expect(approversIn(world).sort()).toEqual([ANN, BOB]);
  expect(world.signings).toEqual([
    `approve of revision 2, sent by ${ANN}: CHG-1`,
    `approve of revision 2, sent by ${BOB}`,
  ]);
});

test('twin requests store one approval, and both succeed', async () => {
  const world = await held(asking(1));
  const request = {
    method: 'POST',
    path: '/clusters/default/namespaces/shop/rollouts/web/approve',
    sender: ANN,
  };
  const replies = await world.clock.run(Promise.all([1, 2].map(() => world.runner.request(request))));
  expect([replies.map(({ statusCode }) => statusCode), approversIn(world)]).toEqual([[200, 200], [ANN]]);
});

describe('a refusal says why, and writes nothing', () => {
  test('to the wrong person', async () => {
    const world = await held(
      { ...asking(2, MANAGERS, 'arn:aws:iam::111122223333:user/*'), ...FREEZE },
      session('cat', 'Developer'),
    );
    expect(await refusal(world, '')).toMatch(/^403 .*needs the caller's IAM ARN/);
    expect(await refusal(world, session('ann', 'Developer'))).toMatch(
      /^403 .*Developer\/ann is not an approver.*production lists .*Manager\/\*/,
    );
    for (const body of [{}, OVERRIDE])
      expect(await refusal(world, session('cat'), body)).toMatch(
        /^403 .*sent by \S+Developer\/cat, who cannot be told from/,
      );
    expect(await refusal(world, session('cat'), { approver: ANN })).toMatch(/^400 .*approver/);

    await approveAs(world, ANN);
    expect(await refusal(world, 'arn:aws:iam::111122223333:user/staff/ann')).toMatch(
      /^409 .*has the approval of \S+Manager\/ann/,
    );
  });

  test('for another release than the one that was shown', async () => {
    const world = await held(asking(1));
    const { revision, pin, template } = await world.view();
    await sendAs(world, BOB, 'green');
    expect(await refusal(world, ANN, { revision })).toBe('409 shop/web is at revision 3, not 2');
    expect(await refusal(world, ANN, { pin })).toMatch(/^409 .*has moved on/);
    expect(await refusal(world, ANN, { template })).toMatch(/^409 .*another pod template/);
    expect(await refusal(world, ANN, { template: 'abc' })).toMatch(/^400 .*template/);
  });

  test('where there is nothing to approve or override', async () => {
    const world = await governed(asking(1));
    expect(await refusal(world, ANN)).toMatch(/^409 .*no release under way/);
    await sendAs(world, BOB, 'yellow');
    expect(await refusal(world, ANN, OVERRIDE)).toMatch(/^409 .*no freeze and no window/);
    await world.apply(policy({ ...asking(0), ...FREEZE }));
    expect(await refusal(world, ANN)).toMatch(/^409 .*needs no approval/);
    expect(await refusal(world, ANN, { override: true, reason: ' ' })).toMatch(/^400 .*needs a reason/);
    await world.apply(policy(FREEZE));
    expect(await refusal(world, ANN, OVERRIDE)).toMatch(/^403 .*production lists none/);
    await world.abort();
    expect(await refusal(world, ANN)).toMatch(/^409 .*is aborted/);
    await world.annotate({ 'sluice/bake': 'soon' });
    expect(await refusal(world, ANN)).toMatch(/^409 .*invalid spec/);
  });

  test('while what is to be approved cannot be read', async () => {
    const world = await held(asking(1));
    world.tolerate.errors = true;
    for (const resource of ['replicasets', 'releasepolicies', 'releaseapprovals']) {
      world.embedded.intercept = ({ path }) =>
        path.includes(resource)
          ? { status: 500, headers: {}, body: '{"message":"etcd is down"}' }
          : undefined;
      expect(await refusal(world, ANN)).toMatch(/^502 .*cannot be read.*etcd is down/);
    }
  });

  test('to manifests that hold an approval or a policy', async () => {
    const world = await held(asking(1));
    for (const object of [{ ...APPROVAL, metadata: { name: 'mine' }, spec: {} }, policy({})])
      expect(await call(world, ANN, 'POST', 'manifests', object)).toMatchObject({
        status: 422,
        detail: expect.stringContaining(object.kind),
      });
    expect([approversIn(world), await world.closed()]).toEqual([[], ['approval production']]);
  });
});

test("an approval whose name another's has taken is not mistaken for given", async () => {
  const world = await held(asking(2));
  await approveAs(world, ANN);
  const [
    {
      metadata: { name },
    },
  ] = world.all('ReleaseApproval');
  await world.cluster.patch({ ...APPROVAL, name }, { spec: { approver: BOB } });
  expect(await approveAs(world, ANN)).toMatchObject({
    status: 409,
    detail: expect.stringMatching(/says something else/),
  });
});

test('the gate counts no approval of the sender, an outsider, a twin, another template or another Rollout', async () => {
  const listed = ['ann', 'Ann', 'bob', 'cat', 'dan', 'eve'].map((name) => session(name));
  const world = await held(asking(2, ...listed), BOB);
  await world.sign(ANN);
  await world.sign(session('Ann'));
  await world.sign(BOB);
  await world.sign('mallory');
  await world.sign(session('cat'), { template: '0'.repeat(64) });
  await world.sign(session('dan'), { rollout: { namespace: 'shop', name: 'web', uid: 'deleted' } });
  await world.sign(session('eve'), OVERRIDE);
  await world.advance(120);
  await world.forge(null);
  await world.advance(120);
  expect([await world.closed(), world.created]).toEqual([['approval production'], []]);

  await world.sign(session('cat'));
  await untilPreviewed(world);
});

test('an approval stays with its template and an override with its revision, and neither is the other', async () => {
  const world = await held({ ...asking(1), ...FREEZE });
  await approveAs(world, ANN, OVERRIDE);
  expect(await world.closed()).toEqual(['approval production']);
  await approveAs(world, ANN);
  await untilPreviewed(world);
  expect(world.signings).toEqual([
    `override of revision 2, sent by ${ANN}: fixes INC-42`,
    `approve of revision 2, sent by ${ANN}`,
  ]);
  await world.abort();
  await world.command('retry');
  expect(await world.closed()).toEqual([]);

  await sendAs(world, BOB, 'green');
  expect(await world.closed()).toEqual(['approval production', 'freeze production']);
  await sendAs(world, BOB, 'yellow');
  expect(await world.closed()).toEqual(['freeze production']);
});

test("an override opens only the policies that list its giver, and one that lists nobody takes another's list", async () => {
  const world = await held({ ...asking(0, ANN), windows: [{ days: ['Sun'], from: '09:00', to: '10:00' }] });
  await world.apply(policy({ ...asking(0, BOB), ...FREEZE }, 'audit'), policy(FREEZE, 'incident'));
  await approveAs(world, ANN, OVERRIDE);
  expect(await world.closed()).toEqual(['freeze audit']);
});

test("a view tells its reader whether their word would count, and only while someone's would", async () => {
  const world = await held({ ...asking(2), ...FREEZE }, BOB);
  const offered = async (name) => {
    const { caller } = await call(world, name, 'GET', 'rollouts/web');
    return caller && [caller.mayApprove, caller.mayOverride];
  };
  expect(await offered(ANN)).toEqual([true, true]);
  for (const name of [BOB, 'mallory']) expect(await offered(name)).toEqual([false, false]);
  await approveAs(world, ANN);
  expect(await offered(ANN)).toEqual([false, true]);
  await approveAs(world, ANN, OVERRIDE);
  expect(await offered(session('cat'))).toEqual([true, false]);
  await approveAs(world, session('cat'));
  expect(await offered(session('dan'))).toBeUndefined();
});

describe('sluice approve', () => {
  test('prints what it approves and as whom, and needs a reason to override', async () => {
    const world = await held({ ...asking(1, 'admin'), ...FREEZE });
    const open = () => clientAs(world, 'admin');
    const { code, out } = await sluice(world, 'approve web --reason CHG-1', { open });
    expect([code, out]).toEqual([
      0,
      expect.stringContaining('Approving shop/web revision 2 (shop/web:yellow), as admin.'),
    ]);
    expect(await sluice(world, 'approve web --override', { open })).toMatchObject({
      code: 1,
      err: expect.stringContaining('needs --reason'),
    });
    expect((await sluice(world, 'approve web --override --reason INC-42', { open })).last).toMatch(
      /^overridden/,
    );
    await untilPreviewed(world);
  });

  test('is refused if the template changes after it was printed, even under the same revision', async () => {
    const world = await held(asking(1, 'admin'));
    const client = await clientAs(world, 'admin');
    const send = async (...request) => {
      await sendAs(world, BOB, 'green');
      await world.forge({ revision: 2 });
      return client.send(...request);
    };
    const { err } = await sluice(world, 'approve web', { open: async () => ({ ...client, send }) });
    expect([err, approversIn(world)]).toEqual([expect.stringContaining('another pod template'), []]);
  });

  test('is refused where the cluster does not say who is asking', async () => {
    const world = await held(asking(1, '*'));
    const { err } = await sluice(world, 'approve web');
    expect([err, approversIn(world)]).toEqual([expect.stringContaining('does not say who you are'), []]);
  });
});

test.each([
  [200, '{"resources":[{"kind":"ValidatingWebhookConfiguration"}]}', false],
  [200, '{"resources":[{"kind":"ValidatingAdmissionPolicyBinding"}]}', true],
  [503, '', true],
])(
  'after a discovery of %i %s, an install has the admission policy and the role that needs it: %s',
  async (status, body, has) => {
    const rules = await rulesFor({ send: async () => ({ status, body }) });
    const names = rules
      .map(({ metadata }) => metadata.name)
      .filter((name) => name.startsWith('sluice-approv'));
    expect(names).toEqual(has ? ['sluice-approvals', 'sluice-approvals', 'sluice-approver'] : []);
  },
);

test('once an hour, tick deletes the approvals that are spent and no other', async () => {
  const world = await held({ ...asking(1), ...FREEZE });
  const left = async () => {
    await world.advance(3600);
    return (await world.cluster.list(APPROVAL)).map(({ spec }) => spec.reason).sort();
  };
  const old = { creationTimestamp: '2020-01-01T00:00:00Z' };
  await world.sign(ANN, { reason: 'orphan', rollout: { namespace: 'shop', name: 'web', uid: 'deleted' } });
  await world.sign(ANN, { reason: 'earlier override', revision: 1, override: true });
  await world.sign(ANN, { reason: 'recent', revision: 1 });
  const [
    {
      apiVersion,
      kind,
      metadata: { labels },
      spec,
    },
  ] = world.all('ReleaseApproval').filter((one) => one.spec.reason === 'recent');
  world.embedded.load([
    { apiVersion, kind, metadata: { name: 'a', labels, ...old }, spec: { ...spec, reason: 'old' } },
    {
      apiVersion,
      kind,
      metadata: { name: 'b', labels, ...old },
      spec: { ...spec, reason: 'current', revision: 2 },
    },
  ]);
  expect(await left()).toEqual(['current', 'old', 'recent']);
  await world.abort();
  expect(await left()).toEqual(['current', 'recent']);
});

test.each([
  ['ann', session('ann'), true],
  ['arn:aws:iam::111122223333:user/staff/ann', session('Ann', 'Developer'), true],
  [session('ann@example.com'), session('ann-example.com'), true],
  [session('botocore-session-1893456000'), session('aws-sdk-js-1893456000123'), true],
  [session('botocore-session-1893456000'), session('EKSGetTokenAuth'), true],
  [session('EKSGetTokenAuth', 'Developer'), session('EKSGetTokenAuth'), false],
  [ANN, BOB, false],
  ['oidc:team/ann', 'oidc:staff/ann', false],
])('%s and %s are one person: %s', (one, other, same) => {
  expect(personOf(one) === personOf(other)).toBe(same);
});

test.each([
  [MANAGERS, ANN, true],
  [MANAGERS, session('ann', 'ReleaseManagerTrainee'), false],
  ['admin', 'admin2', false],
  ['admin', 'not-admin', false],
  ['ann@example.com', 'ann@example-com', false],
])('%s lists %s: %s', (pattern, name, listed) => {
  expect(isListed([pattern], name)).toBe(listed);
});
