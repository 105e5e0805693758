/** The ways in which a user comes by Sluice. Each takes what is committed, not the working tree. */
import { mkdirSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { run } from '../infra/package.ts';

const ROOT = join(import.meta.dirname, '..', '..');

export const GIT_URL = `git+${pathToFileURL(ROOT)}`;

/** Without the variables by which `npm run` would point npm back at this checkout. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local_prefix)/.test(name)),
);

export const npmIn = (cwd: string, ...args: string[]) => run('npm', args, { cwd, env });

/** A clone that borrows this one's dependencies. */
export async function cloneAt(folder: string, commit: string) {
  await run('git', ['clone', '--quiet', '--shared', '--no-checkout', ROOT, folder]);
  await run('git', ['checkout', '--quiet', commit], { cwd: folder });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  // Or `npm run setup` would install them afresh.
  utimesSync(join(folder, 'package-lock.json'), 0, 0);
  return folder;
}

/** Returns the path of the command. */
export async function installed(folder: string, source: string) {
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{}');
  await npmIn(folder, 'install', '--no-audit', '--no-fund', source);
  return join(folder, 'node_modules', '.bin', 'sluice');
}
