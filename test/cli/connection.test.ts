import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { addressed } from '../../lib/core/view/address.ts';
import { blueGreen } from '../support/builders.ts';
import { World } from '../support/world.ts';
import { apiOf, clockOf, kubeconfigOf, run, SCREEN } from './rig.ts';

async function paused() {
  const world = await World.given(blueGreen({ autoPromotionEnabled: false }));
  await world.release('yellow');
  await world.untilPhase('Paused');
  return world;
}

/** The current context is staging. */
async function twoClusters() {
  const [staging, prod] = [await paused(), await paused()];
  const kubeconfig = await kubeconfigOf({ staging, prod });
  const commands = () =>
    Promise.all([staging, prod].map(async (one) => (await one.view()).lastCommand?.verb));
  return { prod, kubeconfig, commands };
}

/** The arguments of an advised promote, as a shell reads the row of the screen that has it. */
function pasted(screen: string) {
  const [, line] = /`sluice (promote [^`\n]+)/.exec(screen);
  return execFileSync('sh', ['-c', `printf '%s\\n' ${line}`], { encoding: 'utf8' })
    .trimEnd()
    .split('\n');
}

test.each(['explain', 'wait'])(
  'what %s advises acts on its cluster, and the result names it',
  async (verb) => {
    const { prod, kubeconfig, commands } = await twoClusters();
    const clock = clockOf(prod);
    const line = [verb, 'web', '-n', 'shop', '--kubeconfig', kubeconfig, '--context', 'prod'];
    const { out } = await run(line, { ...SCREEN, clock });
    const { code, target } = await run(pasted(out), { clock, env: { KUBECONFIG: kubeconfig } });
    expect([code, target, await commands()]).toEqual([0, 'context prod', [undefined, 'promote']]);
  },
);

test('advice from the API leads there from a shell that has only a kubeconfig', async () => {
  const { prod, kubeconfig, commands } = await twoClusters();
  const [clock, api] = [clockOf(prod), await apiOf(prod)];
  const { out } = await run('explain web -n shop', { clock, env: { SLUICE_API: api } });
  const { target } = await run(pasted(out), { clock, env: { KUBECONFIG: kubeconfig } });
  expect([target, await commands()]).toEqual([`cluster default through ${api}`, [undefined, 'promote']]);
});

test('the current context is named in advice, results and errors', async () => {
  const { prod, kubeconfig } = await twoClusters();
  const options = { clock: clockOf(prod), env: { KUBECONFIG: kubeconfig } };
  expect((await run('explain web -n shop', options)).out).toContain('-n shop --context staging`');
  expect(JSON.parse((await run('pause web -n shop -o json', options)).out).target).toBe('context staging');
  expect((await run('get web', options)).err).toContain('cluster "staging" has no Rollout');
});

test('a setting that names another cluster is never ignored for the current context', async () => {
  const { prod, kubeconfig, commands } = await twoClusters();
  const [clock, api] = [clockOf(prod), await apiOf(prod)];
  const unset = { KUBECONFIG: kubeconfig, SLUICE_API: '', SLUICE_CLUSTER: 'prod' };
  const set = { ...unset, SLUICE_API: api };
  for (const [line, env, cause] of [
    ['abort web -n shop', unset, 'SLUICE_CLUSTER'],
    [['abort', 'web', '-n', 'shop', '--kubeconfig', kubeconfig], unset, 'SLUICE_CLUSTER'],
    ['abort web -n shop --instance-id sluice', set, 'SLUICE_API is set'],
    ['release web -n shop', set, 'needs --context'],
    ['install', set, 'needs --context'],
  ])
    expect(await run(line, { clock, env })).toMatchObject({ code: 1, err: expect.stringContaining(cause) });
  expect(await commands()).toEqual([undefined, undefined]);
  expect((await run('abort web -n shop --context prod', { clock, env: unset })).code).toBe(0);
  expect(await commands()).toEqual([undefined, 'abort']);
});

test.each([
  ['sluice doctor', { context: 'a b', instanceId: 'x' }, " --context 'a b' --instance-id x"],
  ['sluice install', { context: 'prod', instanceId: 'x' }, ' --context prod'],
  ['kubectl describe pod p', { kubeconfig: 'k', context: 'prod' }, ' --kubeconfig k --context prod'],
  ['sluice install', { api: 'https://api.example.test', cluster: 'prod' }, ' --context CONTEXT'],
  ['sluice lint FILE', { context: 'prod' }, ''],
])('`%s` gets the flags that it takes of %j', (command, address, flags) => {
  expect(addressed(`Run \`${command}\`.`, address)).toBe(`Run \`${command}${flags}\`.`);
});
