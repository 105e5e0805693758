/** `sluice freeze` and `thaw`, through a kubeconfig. */
import { expect, test } from 'vitest';
import { apiOf, kubeconfigOf, run } from '../cli/rig.ts';
import { refuse } from '../reconcile/sweep/rig.ts';
import { blueGreen } from '../support/builders.ts';
import { Guarded, policy } from './rig.ts';

async function given(...policies: object[]) {
  const world = await Guarded.serving([...blueGreen({ autoPromotionEnabled: false }), ...policies]);
  const env = { KUBECONFIG: await kubeconfigOf({ prod: world }) };
  const sluice = (line: string | string[], more = {}) => run(line, { env: { ...env, ...more } });
  const specs = () =>
    Object.fromEntries(world.all('ReleasePolicy').map(({ metadata, spec }) => [metadata.name, spec]));
  return { world, sluice, specs };
}

test('a freeze holds the whole cluster and says what it holds, and a thaw ends it', async () => {
  const { world, sluice, specs } = await given();
  await world.release('yellow');
  await world.untilPhase('Paused');
  expect((await sluice('freeze --reason INC-42')).out).toMatchInlineSnapshot(`
    "It matches 1 Rollout. It holds the release of shop/web. Abort, rollback and scaling go on.
    End it with \`sluice thaw freeze --context prod\`.
    frozen: every Rollout in every namespace, until it is thawed: INC-42 (context prod)
    "
  `);
  await world.promote();
  await world.advance(120);
  expect([world.traffic(), await world.closed()]).toEqual([{ red: 100 }, ['freeze freeze']]);
  expect(await sluice('thaw --reason mended')).toMatchObject({
    code: 0,
    err: '',
    last: 'thawed: policy freeze no longer freezes every Rollout in every namespace',
  });
  await world.untilPhase('Healthy');
  expect(specs()).toEqual({});
  const events = world.all('Event').filter(({ involvedObject }) => involvedObject.kind === 'ReleasePolicy');
  expect(events.map(({ message }) => message)).toEqual([
    expect.stringMatching(/^\S+ froze releases until it is thawed: INC-42$/),
    expect.stringMatching(/^\S+ ended the freeze: mended$/),
  ]);
  expect(await sluice('thaw')).toMatchObject({ code: 0, last: 'unchanged: there is no such freeze' });
});

test('the flags that made a freeze end it, in any order, and thaw names those that still hold there', async () => {
  const { sluice, specs } = await given();
  await sluice('freeze --reason all');
  await sluice('freeze -n blog --reason elsewhere');
  const { out, err } = await sluice('freeze -n shop,mail -l tier=web -l zone=a --for 2h -o json');
  const { freeze } = JSON.parse(out);
  expect([specs()[freeze.policy], err]).toEqual([
    {
      match: { namespaces: ['mail', 'shop'], labels: { tier: 'web', zone: 'a' } },
      freeze: { reason: expect.stringMatching(/^by \S/), until: expect.stringMatching(/^2030-01-01T02:0/) },
    },
    'warning: it matches no Rollout yet\n',
  ]);
  expect(await sluice('thaw -n mail -n shop -l zone=a,tier=web')).toMatchObject({
    code: 0,
    err: 'warning: policy freeze still freezes every Rollout in every namespace, until it is thawed: all\n',
  });
  expect(Object.keys(specs())).toEqual(['freeze', 'freeze-blog']);
});

test("a thaw of one namespace leaves the whole cluster's freeze, and fails", async () => {
  const { sluice, specs } = await given();
  await sluice('freeze');
  expect(await sluice('thaw -n shop')).toMatchObject({
    code: 1,
    err: expect.stringContaining('policy freeze still'),
  });
  expect(Object.keys(specs())).toEqual(['freeze']);
});

test("a bare thaw ends the only freeze that freeze made, and never one in an operator's own policy", async () => {
  const { sluice, specs } = await given();
  await sluice('freeze -n shop');
  expect((await sluice('thaw')).code).toBe(0);
  expect(specs()).toEqual({});
  const other = await given(policy({ match: { namespaces: ['blog'] }, freeze: { reason: 'in Git' } }));
  expect(await other.sluice('thaw')).toMatchObject({ code: 1, err: expect.stringContaining('in Git') });
});

test('a policy that is named keeps its other rules through a freeze and a thaw', async () => {
  const rules = { match: { namespaces: ['blog'] }, alarms: ['web-5xx'] };
  const { sluice, specs } = await given(policy(rules));
  await sluice('freeze production --reason first');
  const { err } = await sluice('freeze production --reason second --until 2030-01-02T08:00:00+01:00');
  expect(err).toContain('this replaces the freeze until it is thawed: first');
  expect(specs().production).toEqual({
    ...rules,
    freeze: { reason: 'second', until: '2030-01-02T08:00:00+01:00' },
  });
  await sluice('thaw production');
  expect(specs()).toEqual({ production: rules });
});

test('bad input is refused with its cause, and nothing is written', async () => {
  const spec = { match: { namespaces: ['blog'] }, freeze: { reason: 'x' } };
  const { world, sluice, specs } = await given(policy(spec));
  const api = await apiOf(world);
  for (const [line, words, env] of [
    ['freeze --until tomorrow', 'write one like "2030-01-07T08:00:00Z"'],
    ['freeze --until 2030-01-07T08:00:00', 'with a zone'],
    ['freeze --until 2029-01-07T08:00:00Z', 'has passed'],
    ['freeze --for soon', 'Give a duration'],
    ['freeze --for 0s', 'has passed'],
    ['freeze -n prod-*', 'A name has only'],
    ['freeze -l tier!=web', 'KEY=VALUE'],
    ['freeze -l tier=web,tier=db', 'two values'],
    ['freeze -l tier=we/b', 'is not a label value'],
    ['freeze production -n shop', 'matches other Rollouts'],
    ['thaw production -n shop', 'matches other Rollouts'],
    ['thaw prodution', 'there is no policy prodution'],
    [`freeze --api ${api}`, 'choose the cluster with --context'],
    ['thaw', 'choose the cluster with --context', { SLUICE_API: api }],
  ] as const) {
    const { code, err } = await sluice(line, env);
    expect([line, code > 0, err]).toEqual([line, true, expect.stringContaining(words)]);
  }
  expect(specs()).toEqual({ production: spec });
});

test('a reason stays text', async () => {
  const { sluice } = await given();
  const { out } = await sluice(['freeze', '--reason', 'a\u001b[2J\nb `sluice x`']);
  expect(out).toContain('until it is thawed: a b `sluice x` (context prod)');
});

test('a freeze stands though its Event and the list of Rollouts are refused', async () => {
  const { world, sluice, specs } = await given();
  world.embedded.intercept = ({ path }) => (/\/(events|rollouts)/.test(path) ? refuse(403) : undefined);
  const { code, err } = await sluice('freeze');
  expect([code, Object.keys(specs()), err.match(/warning: could not/g).length]).toEqual([0, ['freeze'], 2]);
});
