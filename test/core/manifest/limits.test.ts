import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { describeFinding } from '../../../lib/core/manifest/finding.ts';
import { MAX_BYTES, MAX_OBJECTS } from '../../../lib/core/manifest/limits.ts';
import { lint } from '../../../lib/core/manifest/lint.ts';
import { readManifests } from '../../../lib/core/manifest/read.ts';
import { rollout, steps } from '../../support/builders.ts';
import { OVERSIZED } from './oversized.ts';

test('every oversized input is refused for its own reason, in a heap of 160 MB', async () => {
  const script = fileURLToPath(new URL('oversized.ts', import.meta.url));
  const args = ['--max-old-space-size=160', '--import=tsx', script];
  const { stdout } = await promisify(execFile)(process.execPath, args);
  const said = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .map(({ name, problem }) => [name, describeFinding(problem)]);
  expect(said).toEqual(
    Object.entries(OVERSIZED).map(([name, [, why]]) => [name, expect.stringMatching(why)]),
  );
});

test.each(['one byte too many', 'too many objects', 'nested brackets', 'aliases of aliases', 'many keys'])(
  '%s gets a 413',
  (name) => {
    const [make] = OVERSIZED[name];
    expect(() => readManifests(Buffer.from(make()))).toThrow(expect.objectContaining({ status: 413 }));
  },
);

test('a file at the limits of size and objects is read whole', () => {
  const one = stringify(rollout('canary', { steps: steps(10, '1m', 50, 'pause') }));
  const text = Array.from({ length: MAX_OBJECTS }, (_, index) => one.replace('web', `web-${index}`)).join(
    '---\n',
  );
  expect(lint(Buffer.from(text.padEnd(MAX_BYTES, '#')))).toEqual({
    problems: [],
    warnings: [],
    checked: MAX_OBJECTS,
  });
});

test('a limit that is passed late names that document', () => {
  const { problems } = lint(Buffer.from(`a: 1\n---\n---\nb: 2\n---\nc:\n  [${'1,'.repeat(40_001)}]`));
  expect(problems).toMatchObject([{ document: 3, line: 7 }]);
});
