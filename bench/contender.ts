import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { kubeconfigText } from '../lib/local/embedded/serve.ts';
import { certificateIn } from '../test/support/control-plane-servers.ts';
import { freePorts, waitFor } from '../test/support/processes.ts';
import { delayedLink } from './delay.ts';
import { distPath, type Lab, plainEnv, profileFlags, sluiceEnv } from './lab.ts';
import type { ContenderName } from './options.ts';

export interface Tuning {
  /** Added to each round trip to the API server. */
  delayMs?: number;
  /** The rest is for Sluice alone. A process with a label is one that `--profile` covers. */
  label?: string;
  env?: Record<string, string>;
  nodeFlags?: string[];
}

export interface Running {
  pid: number;
  /** Resolves with an error that holds the end of its log. */
  exited: Promise<Error>;
  stop(): Promise<void>;
}

const STOP_MS = 10_000;
let started = 0;

/** Resolves once it is at work. The tests' launcher would hide its pid, and kill it before it wrote a profile. */
export async function startContender(lab: Lab, name: ContenderName, tuning: Tuning = {}): Promise<Running> {
  const logFile = join(lab.plane.dir, `${name}-${++started}.log`);
  const { plane } = lab;
  const link = tuning.delayMs ? await delayedLink(plane.server, tuning.delayMs) : undefined;
  const kubeconfig = `${logFile}.kubeconfig`;
  const access = { server: (link ?? plane).server, token: plane.tokenOf(name), ca: certificateIn(plane.dir) };
  writeFileSync(kubeconfig, kubeconfigText(access), { mode: 0o600 });
  const [program = '', ...args] = await commandOf(lab, name, `--kubeconfig=${kubeconfig}`, tuning);
  const env = name === 'sluice' ? { ...sluiceEnv(lab), ...tuning.env } : plainEnv(lab, name);
  const output = openSync(logFile, 'a');
  const child = spawn(program, args, { env, stdio: ['ignore', output, output] });
  closeSync(output);
  await once(child, 'spawn');
  const log = (): string => readFileSync(logFile, 'utf8');
  const kill = (): boolean => child.kill('SIGKILL');
  process.once('exit', kill);
  const exited = once(child, 'exit').then(() => {
    process.off('exit', kill);
    link?.close();
    return new Error(`${name} exited:\n${log().slice(-2000)}`);
  });
  await waitFor(
    `${name} to start`,
    async () => {
      if (child.exitCode !== null || child.signalCode !== null) throw await exited;
      return /listening on|Started controller/.test(log());
    },
    300_000,
  );
  async function stop(): Promise<void> {
    child.kill('SIGTERM');
    const timer = setTimeout(kill, STOP_MS);
    await exited;
    clearTimeout(timer);
  }
  return { pid: child.pid ?? 0, exited, stop };
}

async function commandOf(
  lab: Lab,
  name: ContenderName,
  kubeconfig: string,
  { label, nodeFlags = [] }: Tuning,
): Promise<string[]> {
  const [port, otherPort] = await freePorts(2);
  if (name === 'sluice') {
    const node = [process.execPath, ...nodeFlags, ...(label ? profileFlags(lab, label) : [])];
    return [...node, distPath('sluice.mjs'), 'run', kubeconfig, `--port=${port}`];
  }
  return [
    lab.options.argoController ?? '',
    kubeconfig,
    `--metricsPort=${port}`,
    `--healthzPort=${otherPort}`,
    // Its lease would outlive it, and Sluice would refuse to take its turn.
    '--leader-elect=false',
    ...(name === 'argo-unthrottled' ? ['--qps=100000', '--burst=100000'] : []),
  ];
}
