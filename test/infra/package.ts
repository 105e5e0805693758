import { execFile } from 'node:child_process';
import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll } from 'vitest';
import { scratchFolder } from '../support/processes.ts';

export const run = promisify(execFile);

const ROOT = join(import.meta.dirname, '..', '..');
const SOURCES = ['package.json', 'tsconfig.json', 'serverless.yml', 'functions', 'lib', 'infra', 'examples'];

/** A copy of the project for this test file, since packaging writes into the folder that it runs in. */
export function projectForFile() {
  const { path, remove } = scratchFolder('package');
  afterAll(remove);
  for (const name of SOURCES) cpSync(join(ROOT, name), join(path, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(path, 'node_modules'));
  const bare = { PATH: process.env.PATH, HOME: path, npm_config_update_notifier: 'false' };
  const aws = Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith('AWS_')));
  return {
    path,
    /** With no settings but these. */
    npm: (args: string[], env: object) => run('npm', args, { cwd: path, env: { ...bare, ...aws, ...env } }),
  };
}

export const templatePathIn = (folder: string) => join(folder, 'cloudformation-template-update-stack.json');
export const templateIn = (folder: string) => JSON.parse(readFileSync(templatePathIn(folder), 'utf8'));
