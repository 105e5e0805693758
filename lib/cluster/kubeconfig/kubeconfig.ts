import { connect } from '../client.ts';
import type { Clock } from '../clock.ts';
import type { Cluster } from '../cluster.ts';
import { type HttpsOptions, httpsTransport } from '../https.ts';
import { contentsOf, type Selection, selectionOf, type UserEntry } from './files.ts';

export interface KubeconfigOptions {
  /** One file, or a list like KUBECONFIG, which is the default. */
  path?: string;
  context?: string;
  name?: string;
}

function pemOf(data: string | undefined, path: string | undefined): Buffer | undefined {
  if (data) return Buffer.from(data, 'base64');
  return path ? contentsOf(path) : undefined;
}

/** A token file is read for every request, because its owner rotates it. */
function headersOf(user: UserEntry): Record<string, string> {
  const headers: Record<string, string> = {};
  const token = user.tokenFile ? contentsOf(user.tokenFile).toString() : user.token;
  if (token) headers.authorization = `Bearer ${String(token).trim()}`;
  else if (user.username) {
    headers.authorization = `Basic ${Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64')}`;
  }
  if (user.as) headers['impersonate-user'] = user.as;
  if (user['as-uid']) headers['impersonate-uid'] = user['as-uid'];
  return headers;
}

async function optionsOf(selection: Selection, clock: Clock): Promise<HttpsOptions> {
  const { cluster, user } = selection;
  for (const field of ['as-groups', 'as-user-extra'] as const) {
    if (Object.keys(user[field] ?? {}).length > 0) {
      throw new Error(
        `the kubeconfig user's "${field}" is not supported; remove it or choose another context`,
      );
    }
  }
  const options: HttpsOptions = {
    server: cluster.server,
    ca: pemOf(cluster['certificate-authority-data'], cluster['certificate-authority']),
    cert: pemOf(user['client-certificate-data'], user['client-certificate']),
    key: pemOf(user['client-key-data'], user['client-key']),
    servername: cluster['tls-server-name'] || undefined,
    insecure: cluster['insecure-skip-tls-verify'] === true,
    headers: async () => headersOf(user),
  };
  if (!user.exec && !user['auth-provider'] && !cluster['proxy-url']) return options;
  // The client library costs more than the rest of a cold start, so only those who need it load it.
  const { withPlugins } = await import('./plugins.ts');
  return withPlugins(options, selection, clock);
}

/** Makes no request. `namespace` is the context's. */
export async function clusterFromKubeconfig(
  { path, context, name = 'default' }: KubeconfigOptions,
  clock: Clock,
): Promise<Cluster & { namespace: string }> {
  const selection = await selectionOf(path, context);
  const cluster = connect(name, httpsTransport(await optionsOf(selection, clock)), clock);
  return Object.assign(cluster, { namespace: selection.namespace });
}
