import type { Agent } from 'node:http';
import type { RequestOptions } from 'node:https';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { exportCluster } from '@kubernetes/client-node/dist/config_types.js';
import type { Clock } from '../clock.ts';
import { coded, messageOf } from '../failures.ts';
import type { ClientCertificate, HttpsOptions } from '../https.ts';
import type { Selection } from './files.ts';

/** The library runs a plugin anew for every request unless its credential has an expiry. */
const REUSE_MS = 60_000;

interface Credential {
  headers: Record<string, string>;
  certificate: ClientCertificate;
}

/** Plugins learn from this variable which version of the protocol to speak. The library does not set it. */
function execOf({ cluster, user: { exec } }: Selection): object | undefined {
  if (!exec) return undefined;
  const spec = {
    interactive: false,
    cluster: exec.provideClusterInfo ? exportCluster(cluster).cluster : undefined,
  };
  const value = JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec });
  return { ...exec, env: [...(exec.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value }] };
}

function configOf({ server }: Selection['cluster'], plugin: object, proxyUrl?: string): KubeConfig {
  const config = new KubeConfig();
  // The flag only gets a plain HTTP server past the library; the transport decides what is verified.
  const cluster = { name: 'cluster', server, proxyUrl, skipTLSVerify: server.startsWith('http:') };
  config.loadFromClusterAndUser(cluster, { name: 'user', ...plugin });
  return config;
}

async function credentialOf(config: KubeConfig): Promise<Credential> {
  const applied: RequestOptions = {};
  try {
    await config.applyToHTTPSOptions(applied);
  } catch (error) {
    // A parser's message quotes the plugin's output, which may be a token.
    const cause = error instanceof SyntaxError ? 'its output is not JSON' : messageOf(error).trim();
    throw coded('ECREDENTIALS', `the credential plugin failed: ${cause}`);
  }
  const { cert, key } = applied as ClientCertificate;
  return { headers: applied.headers as Record<string, string>, certificate: cert ? { cert, key } : {} };
}

async function proxyAgentOf({ cluster }: Selection): Promise<Agent | undefined> {
  if (!cluster.proxyUrl) return undefined;
  const applied: RequestOptions = {};
  await configOf(cluster, {}, cluster.proxyUrl).applyToHTTPSOptions(applied);
  return applied.agent as Agent;
}

/** Adds what only the client library can do: exec plugins, auth providers and proxies. */
export async function withPlugins(
  base: HttpsOptions,
  selection: Selection,
  clock: Clock,
): Promise<HttpsOptions> {
  const plugin = { exec: execOf(selection), authProvider: selection.user.authProvider };
  let config = configOf(selection.cluster, plugin);
  let cached: { credential: Promise<Credential>; until: number } | undefined;

  function current(): Promise<Credential> {
    if (!cached || clock.now() >= cached.until) {
      cached = { credential: credentialOf(config), until: clock.now() + REUSE_MS };
      cached.credential.catch(refresh);
    }
    return cached.credential;
  }

  /** A new KubeConfig is the only way to empty the library's own cache. */
  function refresh(): void {
    config = configOf(selection.cluster, plugin);
    cached = undefined;
  }

  return {
    ...base,
    agent: await proxyAgentOf(selection),
    headers: async () => ({ ...(await current()).headers, ...(await base.headers?.()) }),
    certificate: async () => (await current()).certificate,
    refresh,
  };
}
