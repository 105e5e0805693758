import { expect, test } from 'vitest';
import type { Stage } from '../../support/real-stage.ts';
import { policy } from '../rig.ts';

const HOURS = { from: '09:00', to: '16:00' };

export function crds(stage: Stage) {
  const stored = (object) => stage.plane.cluster.create(object, { dryRun: true });

  test('a valid policy is stored whole', async () => {
    const spec = {
      match: { namespaces: ['shop'], labels: { tier: 'web' } },
      freeze: { reason: 'INC-42', until: '2030-01-07T08:00:00+01:00' },
      windows: [
        { days: ['Mon'], ...HOURS, timeZone: 'Europe/London' },
        { from: '22:00', to: '24:00' },
      ],
      approvals: { count: 2, approvers: ['arn:aws:sts::*:assumed-role/ReleaseManager/*'] },
      alarms: ['site-5xx'],
    };
    expect((await stored(policy(spec))).spec).toEqual(spec);
  });

  test.each([
    ['a misspelt rule', policy({ freze: { reason: 'x' } }), /spec: .*unknown field.*freeze/],
    ['a misspelt field', policy({ windows: [{ ...HOURS, timezone: 'UTC' }] }), /windows\[0].*timeZone/],
    ['a rule beside spec', { ...policy({}), freeze: { reason: 'x' } }, /unknown field/],
    ['no spec', policy(undefined), /spec: Required/],
    ['an unknown time zone', policy({ windows: [{ ...HOURS, timeZone: 'Europe/Londn' }] }), /Europe\/London/],
    ['a bad time', policy({ windows: [{ ...HOURS, from: '9am' }] }), /windows\[0]\.from/],
    ['a bad day', policy({ windows: [{ ...HOURS, days: ['Monday'] }] }), /"Mon"/],
    ['an empty window', policy({ windows: [{ ...HOURS, to: '09:00' }] }), /same as from/],
    ['a bad end', policy({ freeze: { reason: 'x', until: 'tomorrow' } }), /freeze\.until/],
    ['a count out of reach', policy({ approvals: { count: 2, approvers: ['a'] } }), /more than there are/],
  ])('the server refuses a policy with %s', async (_, object, words) => {
    await expect(stored(object)).rejects.toMatchObject({
      status: 422,
      message: expect.stringMatching(words),
    });
  });
}
