import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { EXIT } from '../../lib/cli/exit.ts';
import { blueGreen } from '../support/builders.ts';
import { World } from '../support/world.ts';
import { run, sluice } from './rig.ts';

const wordsOf = ({ out }) => out.split('\n').filter(Boolean);
const commands = wordsOf(await run(['__complete', ''])).map((name) => (name === 'set' ? 'set image' : name));
const manual = readFileSync('docs/cli.md', 'utf8');

test.each(commands)('%s has help with examples that fits 80 columns, and is in the manual', async (name) => {
  const { code, out } = await run(`${name} --help`);
  expect([code, out]).toEqual([0, expect.stringMatching(new RegExp(`Examples:\n[^]*sluice ${name}`))]);
  expect(out.split('\n').filter((row) => row.length > 80)).toEqual([]);
  expect(manual).toContain(`| \`${name}`);
});

test('the manual has every exit code', () => {
  for (const code of Object.values(EXIT)) expect(manual).toMatch(new RegExp(`^\\| ${code} +\\|`, 'm'));
});

test.each([
  ['gte web', 'Did you mean get?'],
  ['get', "missing required argument 'name'"],
  ['get Web/1', 'only lower-case letters'],
  ['get web -o wide', 'json, yaml'],
  ['get web --api http://127.0.0.1:9 --context production', 'cannot be used with'],
  ['wait web --timeout soon', 'such as 90s'],
  ['wait web --revision 2 --image web:2', 'cannot be used with'],
  ['promote web --step 1.5', 'whole number'],
  ['set image web shop/web:yellow', 'CONTAINER=IMAGE'],
  ['apply', '--filename'],
  ['rollback web --to-revision 0', 'at least 1'],
  [`abort web --reason ${'x'.repeat(501)}`, 'at most 500 characters'],
  ['abort web --context=', 'It is empty'],
  ['abort web --kubeconfig=', 'It is empty'],
  ['abort web --cluster=', 'It is empty'],
  ['promote web --pin=', 'It is empty'],
])('`sluice %s` is a usage error', async (line, message) => {
  expect(await run(line)).toMatchObject({ code: 2, out: '', err: expect.stringContaining(message) });
});

test.each([
  ['apply -f missing.yaml', 'cannot read missing.yaml: no such file or directory'],
  ['apply -f lib/cli/terminal', 'holds no .yaml'],
  ['plan --from - -f -', 'only one file can be standard input'],
  ['list --kubeconfig missing.kubeconfig', 'missing.kubeconfig'],
])('`sluice %s` fails, and names the cause', async (line, message) => {
  expect(await run(line)).toMatchObject({ code: 1, out: '', err: expect.stringContaining(message) });
});

test('lint names the line and the field, and still reports the valid files', async () => {
  const stdin = blueGreen({ autoPromotionEnabld: false });
  const { code, out } = await run('lint - examples/standby.yaml', { stdin });
  expect(code).toBe(1);
  expect(out).toMatch(/^error: stdin:\d+: Rollout\/web spec.strategy.blueGreen.autoPromotionEnabld: /);
  expect(out).toContain('valid: examples/standby.yaml');
  expect((await run('lint examples')).code).toBe(0);
});

test('completion offers commands, flags, choices and the names of Rollouts', async () => {
  const world = await World.given(blueGreen());
  const offers = async (...words: string[]) => wordsOf(await sluice(world, ['__complete', ...words]));
  expect(await offers('pro')).toEqual(['promote']);
  expect(await offers('promote', '--fu')).toEqual(['--full']);
  expect(await offers('rollback', '--to')).toEqual(['--to-revision']);
  expect(await offers('resume', 'w')).toEqual(['web']);
  expect(await offers('plan', '-o', '')).toEqual(['json', 'yaml', 'markdown']);
  expect(await offers('set', 'image', 'w')).toEqual(['web']);
  expect(await offers('get', '-n', 'other', '')).toEqual([]);
  expect(await offers('get', 'web', '')).toEqual([]);
});

test("bash's script passes the words up to the cursor, and offers each line of the answer", async () => {
  const script = `sluice() { printf '[%s]\\n' "$@"; }
${(await run('completion bash')).out}
COMP_WORDS=(sluice get '' --watch); COMP_CWORD=2; _sluice; echo "\${COMPREPLY[*]}"`;
  expect(execFileSync('bash', ['-c', script], { encoding: 'utf8' })).toBe('[__complete] [get] []\n');
});
