import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Command } from 'commander';
import { expect, test } from 'vitest';
import { programOf } from '../../lib/cli/program.ts';
import { alarmsOf } from '../../lib/deploy/stack/alarms.ts';
import { optionsOf } from '../../lib/deploy/stack/options.ts';
import { blocksOf, PAGES, proseOf, textOf } from './pages.ts';

/** Each link that stays in the repository. */
const linksOf = (page: string) =>
  [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
    file: path ? join(dirname(page), path) : page,
    anchor,
  }));

/** As GitHub makes them. */
const anchorsOf = (page: string) =>
  [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.each(PAGES)('every link and anchor in %s resolves', (page) => {
  const broken = linksOf(page).filter(
    ({ file, anchor }) => !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor)),
  );
  expect(broken).toEqual([]);
});

test('the README links to every page', () => {
  const linked = ['README.md', ...linksOf('README.md').map(({ file }) => file)];
  expect(PAGES.filter((page) => !linked.includes(page))).toEqual([]);
});

test('the runbook has a section for each alarm of the stack, and for no other', () => {
  const raised = Object.entries(alarmsOf(optionsOf({ SLUICE_CLUSTERS: 'prod' })))
    .filter(([, { Type }]) => Type === 'AWS::CloudWatch::Alarm')
    .map(([id]) => id.replace(/(?<=Alarm).*/, ''));
  expect(new Set(textOf('docs/runbook.md').match(/(?<=^### )\w+Alarm$/gm))).toEqual(new Set(raised));
});

const leavesOf = (command: Command, path = ''): [string, Command][] =>
  command.commands.flatMap((child) =>
    child.commands.length > 0 ? leavesOf(child, `${child.name()} `) : [[path + child.name(), child]],
  );
const commands = new Map(leavesOf(programOf({}, () => async () => {})));
const flagsOf = ({ options }: Command) => ['--help', ...options.flatMap(({ short, long }) => [short, long])];

/** What is wrong with a command line, but for its arguments. */
function faultsOf(line: string) {
  const name = /^(set image|\S+)/.exec(line)[0];
  if (!commands.has(name)) return /^[a-z]+$/.test(name) ? [`sluice ${name}`] : [];
  const used = line.replace(/'.*?'|".*?"/g, '').match(/(?<=[ [])--?[a-zA-Z][a-z-]*/g) ?? [];
  return used.filter((flag) => !flagsOf(commands.get(name)).includes(flag)).map((flag) => `${name} ${flag}`);
}

test.each(PAGES)('every sluice command in %s exists, with its flags', (page) => {
  const inline = proseOf(page).match(/(?<=`sluice )[^`]+/g) ?? [];
  const typed = blocksOf(page).flatMap(
    ({ code }) => code.match(/(?<=(?:^|\$ |[|&] |--no |=\S+ )sluice )[^|&>#\n]+/gm) ?? [],
  );
  expect([...inline, ...typed].flatMap(faultsOf)).toEqual([]);
});

test("the CLI's reference has every flag, and lists no command or flag that the CLI lacks", () => {
  const page = textOf('docs/cli.md');
  const described = new Set(page.match(/(?<![\w-])--?[a-zA-Z][a-z-]*/g));
  const missing = [...commands].flatMap(([name, { options }]) =>
    options
      .filter(({ short, long }) => !described.has(long) && !described.has(short))
      .map(({ long }) => `${name} ${long}`),
  );
  const [table] = /^\| Command [\s\S]*?\n\n/m.exec(page);
  expect([...missing, ...table.match(/(?<=^\| `)[^`]+/gm).flatMap(faultsOf)]).toEqual([]);
});
