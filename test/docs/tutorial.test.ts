import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { controlPlaneForFile } from '../support/control-plane-suite.ts';
import { launch } from '../support/processes.ts';
import { CLI } from '../support/real-sluice.ts';
import { findTools, TOOLS } from '../support/tools.ts';
import { blocksOf } from './pages.ts';

/** test/infra/package/ has the demo's test. `npm link` would change the machine, so a link on PATH stands in. */
const NOT_RUN = ['npm start', 'npm link'];
/** A line, or a here-document. */
const COMMAND = /^.*<<'EOF'\n[\s\S]*?\nEOF$|^.+$/gm;

/** Each command, with its exit code. The last of a block also has the lines that the page shows under it. */
function stepsOf(page: string) {
  return blocksOf(page).flatMap(({ language, code }, at, blocks) => {
    if (language !== 'sh') return [];
    const shown = blocks[at + 1]?.language === 'text' ? blocks[at + 1].code : '';
    return code.match(COMMAND).map((command, index, all) => ({
      command,
      code: Number(/# exits (\d)$/.exec(command)?.[1] ?? 0),
      shown: index === all.length - 1 ? shown.split('\n').filter(Boolean) : [],
    }));
  });
}

/** The spacing of columns follows their contents, and `…` stands for any text. */
const patternOf = (line: string) =>
  new RegExp(
    line
      .replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')
      .replace(/ +/g, ' +')
      .replaceAll('…', '.*'),
  );

const tools = await findTools(TOOLS.kubectl);
const plane = tools && (await controlPlaneForFile({ crds: false, routerCrds: false }));

test.skipIf(!plane)("the tutorial's commands work as written, and print what it shows", async () => {
  const home = join(plane.dir, 'reader');
  mkdirSync(home);
  symlinkSync(CLI, join(home, 'sluice'));
  symlinkSync(tools.kubectl, join(home, 'kubectl'));
  const env = {
    // Never the API of whoever runs the tests.
    ...Object.fromEntries(
      Object.keys(process.env).flatMap((name) => (/^SLUICE_/.test(name) ? [[name, '']] : [])),
    ),
    HOME: home,
    PATH: `${home}:${process.env.PATH}`,
    KUBECONFIG: plane.kubeconfig,
    SLUICE_SETTLE_SECONDS: '1',
    NO_COLOR: '1',
  };
  execFileSync(tools.kubectl, ['config', 'rename-context', 'default', 'kind-kind'], { env });

  const all = stepsOf('docs/tutorial.md');
  const steps = all.filter(({ command }) => !NOT_RUN.includes(command));
  expect(all.length - steps.length).toBe(NOT_RUN.length);
  // One shell, as the reader has. It stops at the first surprise, and takes `sluice run` with it.
  const script = [
    `cd; trap 'kill $(jobs -p) 2>/dev/null' EXIT`,
    ...steps.map(
      ({ command, code }) => `${command}\ncode=$?; echo "<exit $code>"; [ $code = ${code} ] || exit`,
    ),
  ];
  const logFile = join(plane.dir, 'tutorial.log');
  const shell = launch('bash', ['-c', script.join('\n')], { env, logFile });
  onTestFinished(shell.stop);
  await shell.exited;

  const results = [...readFileSync(logFile, 'utf8').matchAll(/([\s\S]*?)<exit (\d+)>\n/g)];

  for (const [index, { command, code, shown }] of steps.entries()) {
    const [, output, exit] = results[index];
    expect(Number(exit), `${command}\n${output}`).toBe(code);
    for (const line of shown) expect(output, command).toMatch(patternOf(line));
  }
});
