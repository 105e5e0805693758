import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { codeOf } from '../failures.ts';

export interface ClusterEntry {
  server?: string;
  'certificate-authority'?: string;
  'certificate-authority-data'?: string;
  'insecure-skip-tls-verify'?: boolean;
  'tls-server-name'?: string;
  'proxy-url'?: string;
}

export interface UserEntry {
  token?: string;
  tokenFile?: string;
  username?: string;
  password?: string;
  'client-certificate'?: string;
  'client-certificate-data'?: string;
  'client-key'?: string;
  'client-key-data'?: string;
  as?: string;
  'as-uid'?: string;
  'as-groups'?: string[];
  'as-user-extra'?: unknown;
  exec?: {
    apiVersion?: string;
    command?: string;
    env?: { name: string; value: string }[] | null;
    provideClusterInfo?: boolean;
  };
  'auth-provider'?: unknown;
}

interface ConfigFile {
  path: string;
  'current-context'?: string;
  contexts?: { name: string; context?: { cluster?: string; user?: string; namespace?: string } }[];
  clusters?: { name: string; cluster?: ClusterEntry }[];
  users?: { name: string; user?: UserEntry }[];
}

/** One context, with every path made absolute. */
export interface Selection {
  cluster: ClusterEntry & { server: string };
  user: UserEntry;
  namespace: string;
}

async function parsed(text: string, path: string): Promise<unknown> {
  try {
    return JSON.parse(text);
  } catch {
    // Only now is the YAML parser worth its share of a cold start.
    const { parseDocument } = await import('yaml');
    const document = parseDocument(text, { uniqueKeys: false, merge: true });
    const [error] = document.errors;
    // The parser's own message quotes the line, which may hold a token.
    if (error) throw new Error(`kubeconfig ${path} is not valid YAML; fix line ${error.linePos?.[0].line}`);
    return document.toJS();
  }
}

export function contentsOf(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new Error(`cannot read ${path} (${codeOf(error)}); check the kubeconfig's paths`, { cause: error });
  }
}

async function fileAt(path: string): Promise<ConfigFile> {
  const bytes = contentsOf(path);
  // Windows PowerShell redirects in UTF-16.
  const text = new TextDecoder(bytes[0] === 0xff ? 'utf-16le' : 'utf-8').decode(bytes);
  const config = (await parsed(text, path)) ?? {};
  const file: ConfigFile = { ...config, path };
  const lists = [file.contexts, file.clusters, file.users];
  if (
    typeof config !== 'object' ||
    lists.some((list) => list && !(Array.isArray(list) && list.every(Boolean)))
  ) {
    throw new Error(`${path} is not a kubeconfig; it needs lists of clusters, contexts and users`);
  }
  return file;
}

/** The first file to define a name wins, and its paths are relative to that file. */
function clusterIn(files: readonly ConfigFile[], name: string | undefined): ClusterEntry | undefined {
  for (const { clusters, path } of files) {
    const cluster = clusters?.find((entry) => entry.name === name)?.cluster;
    if (cluster)
      return { ...cluster, 'certificate-authority': beside(path, cluster['certificate-authority']) };
  }
  return undefined;
}

function userIn(files: readonly ConfigFile[], name: string): UserEntry | undefined {
  for (const { users, path } of files) {
    const entry = users?.find((candidate) => candidate.name === name);
    if (!entry) continue;
    const user = entry.user ?? {};
    const command = user.exec?.command;
    return {
      ...user,
      tokenFile: beside(path, user.tokenFile),
      'client-certificate': beside(path, user['client-certificate']),
      'client-key': beside(path, user['client-key']),
      // A bare command is looked up on PATH.
      exec: user.exec && {
        ...user.exec,
        command: /[/\\]/.test(command ?? '') ? beside(path, command) : command,
      },
    };
  }
  return undefined;
}

function beside(configPath: string, path: string | undefined): string | undefined {
  return path ? resolve(dirname(configPath), path) : undefined;
}

/**
 * Merges a list of files by kubectl's rules. The client library's own merge refuses a missing file or a repeated
 * name, lets the last current context win, and with no file at all falls back to localhost.
 */
export async function selectionOf(pathList: string | undefined, contextName?: string): Promise<Selection> {
  const where = pathList || process.env.KUBECONFIG || join(homedir(), '.kube', 'config');
  const files = await Promise.all(where.split(delimiter).filter(existsSync).map(fileAt));
  if (files.length === 0) throw new Error(`no kubeconfig at ${where}; pass --kubeconfig or set KUBECONFIG`);

  const contexts = files.flatMap((file) => file.contexts ?? []);
  const name = contextName || files.find((file) => file['current-context'])?.['current-context'];
  const context = contexts.find((entry) => entry.name === name)?.context;
  if (!context) {
    const names = [...new Set(contexts.map((entry) => entry.name))].join(', ');
    const remedy = names ? `choose one of: ${names}` : 'add one';
    throw new Error(
      `kubeconfig ${where} has no ${name ? `context "${name}"` : 'current context'}; ${remedy}`,
    );
  }

  const cluster = clusterIn(files, context.cluster);
  if (!cluster?.server)
    throw new Error(`kubeconfig ${where} has no server for cluster "${context.cluster}"; add it`);
  const server = cluster.server.includes('://') ? cluster.server : `https://${cluster.server}`;
  if (!/^https?:/.test(server) || !URL.canParse(server)) {
    throw new Error(
      `kubeconfig ${where}: the server of cluster "${context.cluster}" is not an HTTP URL; fix it`,
    );
  }
  const user = context.user ? userIn(files, context.user) : {};
  if (!user) throw new Error(`kubeconfig ${where} has no user "${context.user}"; add it or fix the context`);
  return { cluster: { ...cluster, server }, user, namespace: context.namespace || 'default' };
}
