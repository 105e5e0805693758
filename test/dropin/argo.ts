import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { parse } from 'yaml';
import { refOf } from '../../lib/core/kube/kube.ts';
import type { ControlPlane } from '../support/control-plane.ts';
import { freePorts, launch, waitFor } from '../support/processes.ts';

/** Argo's controller, its kubectl plugin, and the folder of its CRDs. */
export const { ARGO_CONTROLLER, ARGO_PLUGIN, ARGO_CRDS } = process.env;

export const ARGO_NAMESPACE = 'argo-rollouts';

/** The controller and the dashboard listen on every address, and have no flag to stop that. */
function requireIsolation() {
  const addresses = Object.values(networkInterfaces()).flat();
  if (addresses.every(({ internal }) => internal)) return;
  throw new Error(
    "run Argo's programs in a network namespace that has only loopback: see docs/compatibility.md",
  );
}

/** In place of those that are there, before any object of theirs is made. */
export async function useArgoCrds({ cluster }: ControlPlane) {
  for (const file of readdirSync(ARGO_CRDS).filter((name) => name.endsWith('-crd.yaml'))) {
    const crd = parse(readFileSync(join(ARGO_CRDS, file), 'utf8'));
    const { resourceVersion } = (await cluster.get(refOf(crd))).metadata;
    await cluster.update({ ...crd, metadata: { ...crd.metadata, resourceVersion } });
  }
}

/** Once it holds its lease. */
export async function startController(
  { cluster, kubeconfig, dir }: ControlPlane,
  instanceId?: string,
  more: string[] = [],
) {
  requireIsolation();
  const namespace = ARGO_NAMESPACE;
  await cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  const [metrics, health] = await freePorts(2);
  const flags = ['--kubeconfig', kubeconfig, `--metricsPort=${metrics}`, `--healthzPort=${health}`];
  if (instanceId) flags.push(`--instance-id=${instanceId}`);
  // A short resync makes it look at every Service and Ingress again and again, as it would over hours.
  const patient = ['--leader-election-lease-duration=120s', '--leader-election-renew-deadline=100s'];
  const running = launch(ARGO_CONTROLLER, [...flags, ...patient, '--rollout-resync=3', ...more], {
    env: { POD_NAMESPACE: namespace, KUBECONFIG: kubeconfig },
    logFile: join(dir, 'argo.log'),
  });
  const lease = {
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    namespace,
    name: `argo-rollouts-controller-lock${instanceId ? `-${instanceId}` : ''}`,
  };
  await waitFor("Argo's lease", () => running.check() ?? cluster.get(lease));
  return running;
}

const flagsOf = ({ kubeconfig }: ControlPlane, namespace: string) => [
  '--kubeconfig',
  kubeconfig,
  '-n',
  namespace,
];

export async function plugin(plane: ControlPlane, namespace: string, line: string) {
  const args = [...line.split(' '), ...flagsOf(plane, namespace)];
  return (await promisify(execFile)(ARGO_PLUGIN, args, { env: { HOME: plane.dir } })).stdout;
}

/** A command of the plugin that runs until it is stopped. */
export function pluginInBackground(plane: ControlPlane, namespace: string, line: string) {
  requireIsolation();
  const logFile = join(plane.dir, `${namespace}-${line.split(' ')[0]}.log`);
  const running = launch(ARGO_PLUGIN, [...line.split(' '), ...flagsOf(plane, namespace)], {
    env: { HOME: plane.dir },
    logFile,
  });
  return { stop: running.stop, output: () => running.check() ?? readFileSync(logFile, 'utf8') };
}
