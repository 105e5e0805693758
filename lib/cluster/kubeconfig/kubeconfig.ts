import { connect } from '../client.ts';
import type { Clock } from '../clock.ts';
import type { Cluster } from '../cluster.ts';
import { type HttpsOptions, httpsTransport } from '../https.ts';
import { contentsOf, type Selection, selectionOf } from './files.ts';
import { homeIn } from './home.ts';

export interface KubeconfigOptions {
  /** One file, or a list like KUBECONFIG, which is the default. */
  path?: string;
  context?: string;
  name?: string;
  /** Gives the cluster its context's name, so that an error says which one it was. */
  byContext?: boolean;
}

function pemOf(data: string | undefined, path: string | undefined): Buffer | undefined {
  if (data) return Buffer.from(data, 'base64');
  return path ? contentsOf(path) : undefined;
}

/** A token file is read for every request, because its owner rotates it. */
function headersOf(user: Selection['user']): Record<string, string> {
  const headers: Record<string, string> = {};
  const token = user.tokenFile ? contentsOf(user.tokenFile).toString() : user.token;
  if (token) headers.authorization = `Bearer ${String(token).trim()}`;
  else if (user.username) {
    headers.authorization = `Basic ${Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64')}`;
  }
  if (user.impersonateUser) headers['impersonate-user'] = user.impersonateUser;
  if (user.impersonateUid) headers['impersonate-uid'] = user.impersonateUid;
  return headers;
}

async function optionsOf(selection: Selection, clock: Clock): Promise<HttpsOptions> {
  const { cluster, user } = selection;
  const options: HttpsOptions = {
    server: cluster.server,
    ca: pemOf(cluster.caData, cluster.caFile),
    cert: pemOf(user.certData, user.certFile),
    key: pemOf(user.keyData, user.keyFile),
    servername: cluster.tlsServerName || undefined,
    insecure: cluster.skipTLSVerify,
    headers: async () => headersOf(user),
  };
  if (!user.exec && !user.authProvider && !cluster.proxyUrl) return options;
  // The client library costs more than the rest of a cold start, so only those who need it load it.
  const { withPlugins } = await import('./plugins.ts');
  return withPlugins(options, selection, clock);
}

/** Makes no request. `namespace` is the context's. */
export async function clusterFromKubeconfig(
  { path, context, name = 'default', byContext }: KubeconfigOptions,
  clock: Clock,
): Promise<Cluster & { namespace: string }> {
  const selection = selectionOf(path, context);
  const transport = Object.assign(httpsTransport(await optionsOf(selection, clock)), {
    home: homeIn(selection),
  });
  const cluster = connect(byContext ? selection.context : name, transport, clock);
  return Object.assign(cluster, { namespace: selection.namespace });
}
