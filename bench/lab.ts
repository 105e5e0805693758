import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';
import { systemClock } from '../lib/cluster/clock.ts';
import { install } from '../lib/operations/install.ts';
import { type ControlPlane, startControlPlane } from '../test/support/control-plane.ts';
import { findTools, TOOLS } from '../test/support/tools.ts';
import { CONTENDERS, type ContenderName, type Options } from './options.ts';

/** The one control plane that every contender meets. */
export interface Lab {
  plane: ControlPlane;
  options: Options;
}

export const distPath = (file: string): string => fileURLToPath(new URL(`../dist/${file}`, import.meta.url));

export async function startLab(options: Options): Promise<Lab> {
  const plane = await startControlPlane({
    crds: false,
    routerCrds: true,
    // That group is exempt from the server's own rate limits, which are not what is compared.
    users: CONTENDERS.map((name) => ({ name, groups: ['system:masters'] })),
    auditUsers: [...CONTENDERS],
    // A rotation would lose requests.
    apiServerFlags: ['--audit-log-maxsize=10000'],
  });
  try {
    const { argoCrds } = options;
    for (const file of argoCrds ? readdirSync(argoCrds).filter((name) => name.endsWith('-crd.yaml')) : []) {
      await plane.cluster.create(parse(readFileSync(join(argoCrds ?? '', file), 'utf8')));
    }
    await install(plane.cluster, systemClock);
  } catch (error) {
    await plane.stop();
    throw error;
  }
  return { plane, options };
}

/** Nothing else is inherited, so no process can find this machine's credentials or settings. */
export function plainEnv({ plane }: Lab, contender: ContenderName): Record<string, string> {
  return {
    PATH: process.env.PATH ?? '',
    HOME: plane.dir,
    KUBECONFIG: plane.kubeconfigOf(contender),
    AWS_ACCESS_KEY_ID: 'testing',
    AWS_SECRET_ACCESS_KEY: 'testing',
    AWS_REGION: 'us-east-1',
    AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
}

/** Argo waits for no proxy to settle, so Sluice's settle time is measured apart. */
export function sluiceEnv(lab: Lab): Record<string, string> {
  return { ...plainEnv(lab, 'sluice'), SLUICE_SETTLE_SECONDS: '0' };
}

let profiles = 0;

export function profileFlags({ options: { profile } }: Lab, label: string): string[] {
  if (!profile) return [];
  return [
    '--cpu-prof',
    `--cpu-prof-dir=${resolve(profile)}`,
    `--cpu-prof-name=${label}-${++profiles}.cpuprofile`,
  ];
}

/** The server answers a consistent list from its cache only if etcd is 3.4.31, 3.5.13 or later. */
export async function serversOf({ plane }: Lab): Promise<string> {
  const get = async (path: string): Promise<string> =>
    (await plane.cluster.send({ method: 'GET', path })).body;
  const [, etcd] = /etcd Version: ([\d.]+)/.exec(await etcdVersion()) ?? [];
  const cached = /^apiserver_watch_cache_consistent_read_total\{.*success="true"/m.test(
    await get('/metrics'),
  );
  const { gitVersion } = JSON.parse(await get('/version'));
  return `kube-apiserver ${gitVersion}, etcd ${etcd} (lists ${cached ? 'are' : 'are not'} served from the cache)`;
}

async function etcdVersion(): Promise<string> {
  const { etcd = 'etcd' } = (await findTools(TOOLS.controlPlane)) ?? {};
  return execFileSync(etcd, ['--version'], { encoding: 'utf8' });
}
