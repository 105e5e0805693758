import { execFile } from 'node:child_process';
import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { codeOf, messageOf } from '../../lib/cluster/failures.ts';
import { waitFor } from './processes.ts';

/** Each program, with the conda-forge packages that provide it, separated by spaces. */
export type Wanted<Program extends string> = Record<Program, string>;

const KUBERNETES = 'kubernetes-server=1.34';

export const TOOLS = {
  controlPlane: { etcd: 'etcd', 'kube-apiserver': KUBERNETES, 'kube-controller-manager': KUBERNETES },
  kubectl: { kubectl: 'kubernetes-client=1.34' },
  helm: { helm: 'kubernetes-helm=4' },
  traefik: { traefik: 'traefik' },
  prometheus: { prometheus: 'prometheus' },
} as const;

const INSTALL_MS = 20 * 60_000;

const prefixOf = (): string => join(homedir(), '.cache', 'sluice', 'tools');
/** A link whose target is its holder's process id, because making one is atomic and carries that id. */
const lockOf = (): string => `${prefixOf()}.lock`;

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function onPath(program: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, program)).find(isProgram);
}

function lockHolder(): number | undefined {
  try {
    return Number(readlinkSync(lockOf()));
  } catch {
    return undefined;
  }
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

function tryLock(): boolean {
  const holder = lockHolder();
  if (holder && !isAlive(holder)) rmSync(lockOf(), { force: true });
  try {
    symlinkSync(String(process.pid), lockOf());
    return true;
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return false;
    throw error;
  }
}

/** Test files run side by side, and a program may be in place before its libraries are. So even looking takes the lock. */
async function install(wanted: readonly (readonly [program: string, packages: string])[]): Promise<void> {
  const prefix = prefixOf();
  mkdirSync(dirname(prefix), { recursive: true });
  await waitFor(`another installation to release ${lockOf()}`, tryLock, INSTALL_MS);
  try {
    const missing = wanted.filter(([program]) => !isProgram(join(prefix, 'bin', program)));
    if (missing.length === 0) return;
    const installer = onPath('micromamba') ?? onPath('conda');
    if (!installer) throw new Error('neither micromamba nor conda is on PATH');
    const packages = [...new Set(missing.flatMap(([, specs]) => specs.split(' ')))];
    const verb = existsSync(join(prefix, 'conda-meta')) ? 'install' : 'create';
    console.warn(`Installing ${packages.join(', ')} from conda-forge into ${prefix}`);
    const args = [
      verb,
      '--yes',
      '--quiet',
      '--prefix',
      prefix,
      '--override-channels',
      '--channel',
      'conda-forge',
    ];
    await promisify(execFile)(installer, [...args, ...packages], { timeout: INSTALL_MS, maxBuffer: 2 ** 26 });
    const absent = missing.find(([program]) => !isProgram(join(prefix, 'bin', program)));
    if (absent) throw new Error(`${absent[1]} has no program named ${absent[0]}`);
  } finally {
    rmSync(lockOf(), { force: true });
  }
}

/**
 * The paths of programs: from PATH (unless `fromPath` is false, for an exact version), or else from conda-forge.
 * Undefined if they cannot be had, so that a suite can skip. Under CI=true that is an error.
 */
export async function findTools<Program extends string>(
  wanted: Wanted<Program>,
  { fromPath = true }: { fromPath?: boolean } = {},
): Promise<Record<Program, string> | undefined> {
  const entries = Object.entries<string>(wanted);
  const found = (program: string): string | undefined => (fromPath ? onPath(program) : undefined);
  const notOnPath = entries.filter(([program]) => !found(program));
  try {
    if (notOnPath.length > 0) await install(notOnPath);
  } catch (error) {
    const programs = notOnPath.map(([program]) => program).join(', ');
    const problem = `cannot get ${programs}: ${messageOf(error).trim()}`;
    const message = `${problem}; put them on PATH, or install micromamba and the tests will fetch them from conda-forge`;
    if (process.env.CI === 'true') throw new Error(message, { cause: error });
    console.warn(`Skipping tests: ${message}`);
    return undefined;
  }
  const paths = entries.map(([program]) => [program, found(program) ?? join(prefixOf(), 'bin', program)]);
  return Object.fromEntries(paths);
}

// As a script it installs ahead: every tool above, and any more given as PROGRAM:PACKAGES.
if (process.argv[1] === import.meta.filename) {
  const more = Object.fromEntries(process.argv.slice(2).map((pair) => pair.split(':')));
  const paths = await findTools<string>(Object.assign({}, ...Object.values(TOOLS), more));
  if (paths) console.log(Object.values(paths).join('\n'));
  else process.exitCode = 1;
}
