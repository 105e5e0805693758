import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';
import { systemClock } from '../lib/cluster/clock.ts';
import { install } from '../lib/operations/install.ts';
import { type ControlPlane, startControlPlane } from '../test/support/control-plane.ts';
import { CONTENDERS, type ContenderName, type Options } from './options.ts';

/** The one control plane that every contender meets. */
export interface Lab {
  plane: ControlPlane;
  options: Options;
}

/** One entry of the audit log. */
export interface Request {
  verb: string;
  resource: string;
  namespace?: string;
  uri: string;
  code: number;
  at: number;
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

export function profileFlags({ options: { profile } }: Lab): string[] {
  return profile ? ['--cpu-prof', `--cpu-prof-dir=${resolve(profile)}`] : [];
}

export const isWrite = ({ verb }: Request): boolean => !['get', 'list', 'watch'].includes(verb);

/** Earliest first. */
export async function requestsOf(
  { plane }: Lab,
  contender: ContenderName,
  since: number,
): Promise<Request[]> {
  // The server logs a request after it has answered it.
  await sleep(200);
  return plane
    .auditEvents()
    .filter(({ user, stage }) => user.username === contender && stage === 'ResponseComplete')
    .map(({ verb, objectRef, requestURI, responseStatus, requestReceivedTimestamp }) => ({
      verb,
      resource: [objectRef?.resource, objectRef?.subresource].filter(Boolean).join('/'),
      namespace: objectRef?.namespace,
      uri: requestURI,
      code: responseStatus?.code ?? 0,
      at: Date.parse(requestReceivedTimestamp),
    }))
    .filter(({ at }) => at >= Math.floor(since))
    .sort((a, b) => a.at - b.at);
}
