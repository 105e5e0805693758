import pMap from 'p-map';
import type { Cluster } from '../../cluster/cluster.ts';
import { refusalOf } from '../../cluster/failures.ts';
import { pluralOf } from '../../cluster/paths.ts';
import { isGranted } from '../../cluster/rights.ts';
import type { ApiRequest } from '../../cluster/transport.ts';
import { API_VERSION, SCHEMAS } from '../../core/api/schema.ts';
import type { Context } from '../../reconcile/context.ts';
import { CONTROLLER_RULES, RBAC_GROUP, STEP_RULES } from '../rbac.ts';
import { listText, type Result } from './diagnosis.ts';

interface Right {
  group: string;
  resource: string;
  verb: string;
}

const AT_ONCE = 16;
/** 1.29 has `preStop.sleep` too, but only behind a feature gate that is off. */
const SLEEP_MINOR = 30;

async function ask<T>(cluster: Cluster, request: ApiRequest): Promise<T | undefined> {
  const reply = await cluster.send(request);
  if (reply.status === 404) return undefined;
  if (reply.status >= 300)
    throw refusalOf(cluster.name, { action: `${request.method} ${request.path}` }, reply);
  return JSON.parse(reply.body);
}

async function versionOf(cluster: Cluster): Promise<string | undefined> {
  return (await ask<{ gitVersion?: string }>(cluster, { method: 'GET', path: '/version' }))?.gitVersion;
}

export async function accessOf(cluster: Cluster): Promise<Result> {
  // Anyone may read the version, but discovery needs an identity.
  await ask(cluster, { method: 'GET', path: '/api' });
  const version = await versionOf(cluster);
  const kubernetes = version ? `Kubernetes ${version}` : 'the cluster';
  return { state: 'ok', message: `${kubernetes} answers, and accepts the credentials` };
}

/** What the server is too old for. */
export async function shortfallsOf(cluster: Cluster): Promise<Result[]> {
  const version = await versionOf(cluster);
  const minor = /^v1\.(\d+)/.exec(version ?? '')?.[1];
  if (!minor || Number(minor) >= SLEEP_MINOR) return [];
  return [
    {
      state: 'warning',
      message: `Kubernetes ${version} is too old for preStop.sleep, so pods get no stop delay, and requests may fail when one stops`,
      remedy: `upgrade to 1.${SLEEP_MINOR}, or give each container a preStop hook that waits for the settle time`,
    },
  ];
}

export async function crdsOf(cluster: Cluster): Promise<Result> {
  const discovery = await ask<{ resources: { name: string }[] }>(cluster, {
    method: 'GET',
    path: `/apis/${API_VERSION}`,
  });
  const served = new Set(discovery?.resources.map(({ name }) => name));
  const kinds = Object.keys(SCHEMAS).map(pluralOf);
  const needed = served.has('rollouts') ? [...kinds, 'rollouts/status', 'rollouts/scale'] : kinds;
  const missing = needed.filter((name) => !served.has(name));
  if (missing.length === 0)
    return { state: 'ok', message: `all ${kinds.length} kinds of ${API_VERSION} are served` };
  return { state: 'failed', message: `not served: ${missing.join(', ')}`, remedy: 'run `sluice install`' };
}

export async function rbacOf({ cluster, guest }: Context, namespace: string): Promise<Result> {
  // Only the functions keep approvals in others' names, and a person is not meant to.
  const rights = (guest ? STEP_RULES : CONTROLLER_RULES).flatMap(({ apiGroups, resources, verbs }) =>
    apiGroups.flatMap((group) =>
      resources.flatMap((resource) => verbs.map((verb) => ({ group, resource, verb }))),
    ),
  );
  const everywhere = await refused(cluster, rights);
  if (everywhere.length === 0)
    return {
      state: 'ok',
      message: `this identity has all ${rights.length} rights that ${guest ? 'the CLI' : 'Sluice'} uses`,
    };

  const remedy = `run \`sluice install\`, and put this identity in the Kubernetes group "${RBAC_GROUP}" (on EKS, by an access entry)`;
  const namespaced = everywhere.filter(
    ({ resource }) =>
      !/^(namespaces|leases|clusteranalysistemplates|release(policies|approvals))$/.test(resource),
  );
  const here = await refused(cluster, namespaced, namespace);
  if (here.length > 0)
    return {
      state: 'failed',
      message: `in namespace ${namespace}, this identity may not ${rightsText(here)}`,
      remedy,
    };
  const message = `this identity can release in namespace ${namespace}, but across the cluster may not ${rightsText(everywhere)}`;
  return { state: 'warning', message, remedy: `that is enough for the CLI; for the functions, ${remedy}` };
}

/** One review for each right: a review of all the rules leaves out those that EKS's access policies grant. */
async function refused(cluster: Cluster, rights: readonly Right[], namespace?: string): Promise<Right[]> {
  async function isAllowed({ group, resource: path, verb }: Right): Promise<boolean> {
    const [resource = '', subresource] = path.split('/');
    return (await isGranted(cluster, { namespace, group, resource, subresource, verb })) === true;
  }
  const allowed = await pMap(rights, isAllowed, { concurrency: AT_ONCE });
  return rights.filter((_, index) => !allowed[index]);
}

function rightsText(rights: readonly Right[]): string {
  const verbsOn = (name: string): string =>
    [...new Set(rights.filter(({ resource }) => resource === name).map(({ verb }) => verb))].join('/');
  const resources = [...new Set(rights.map(({ resource }) => resource))];
  return listText(resources.map((resource) => `${verbsOn(resource)} ${resource}`));
}
