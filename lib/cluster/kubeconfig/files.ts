import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { type Cluster, newClusters, newUsers, type User } from '@kubernetes/client-node/dist/config_types.js';
import { parseDocument } from 'yaml';
import { codeOf } from '../failures.ts';

/** The fields of a user that the client library drops. */
interface UserEntry {
  tokenFile?: string;
  'as-uid'?: string;
  'as-groups'?: string[];
  'as-user-extra'?: object;
}

interface ConfigFile {
  path: string;
  'current-context'?: string;
  contexts?: { name: string; context?: { cluster?: string; user?: string; namespace?: string } }[];
  clusters?: { name: string; cluster?: { server?: string } }[];
  users?: { name: string; user?: UserEntry }[];
}

/** One context, with every path made absolute. */
export interface Selection {
  context: string;
  cluster: Cluster;
  user: User & { tokenFile?: string; impersonateUid?: string };
  namespace: string;
}

/** The parser's own messages and warnings quote the text, which may hold a token, so none is passed on. */
function parsed(text: string, path: string): unknown {
  const document = parseDocument(text, { uniqueKeys: false, merge: true, logLevel: 'error' });
  const [error] = document.errors;
  if (error) throw new Error(`kubeconfig ${path} is not valid YAML; fix line ${error.linePos?.[0].line}`);
  try {
    return document.toJS();
  } catch {
    throw new Error(
      `kubeconfig ${path} is not valid YAML; fix its aliases, or quote a value that starts with *`,
    );
  }
}

export function contentsOf(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new Error(`cannot read ${path} (${codeOf(error)}); check the kubeconfig's paths`, { cause: error });
  }
}

function fileAt(path: string): ConfigFile {
  // Windows PowerShell redirects in UTF-16, with a byte-order mark.
  const config = parsed(legacyHookDecode(contentsOf(path)), path) ?? {};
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
function clusterIn(files: readonly ConfigFile[], name: string | undefined): Cluster | undefined {
  for (const { clusters, path } of files) {
    const entry = clusters?.find((candidate) => candidate.name === name);
    if (!entry?.cluster) continue;
    const [cluster] = newClusters([entry], { onInvalidEntry: 'filter' });
    return cluster && { ...cluster, caFile: beside(path, cluster.caFile) };
  }
  return undefined;
}

function userIn(files: readonly ConfigFile[], name: string): Selection['user'] | undefined {
  for (const { users, path } of files) {
    const entry = users?.find((candidate) => candidate.name === name);
    if (!entry) continue;
    const fields = entry.user ?? {};
    for (const field of ['as-groups', 'as-user-extra'] as const) {
      if (Object.keys(fields[field] ?? {}).length === 0) continue;
      throw new Error(
        `the kubeconfig user's "${field}" is not supported; remove it or choose another context`,
      );
    }
    // The library would open `token-file`, a key that kubectl does not know.
    const [user] = newUsers([{ name, user: { ...fields, 'token-file': undefined } }]) as [User];
    const command: string | undefined = user.exec?.command;
    return {
      ...user,
      tokenFile: beside(path, fields.tokenFile),
      impersonateUid: fields['as-uid'],
      certFile: beside(path, user.certFile),
      keyFile: beside(path, user.keyFile),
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

function filesAt(pathList: string | undefined): { where: string; files: ConfigFile[] } {
  const where = pathList || process.env.KUBECONFIG || join(homedir(), '.kube', 'config');
  const files = where.split(delimiter).filter(existsSync).map(fileAt);
  if (files.length === 0) throw new Error(`no kubeconfig at ${where}; pass --kubeconfig or set KUBECONFIG`);
  return { where, files };
}

export function contextsIn(pathList: string | undefined): string[] {
  const contexts = filesAt(pathList).files.flatMap((file) => file.contexts ?? []);
  return [...new Set(contexts.flatMap(({ name }) => (name ? String(name) : [])))];
}

/**
 * Merges a list of files by kubectl's rules, and has the client library read the chosen entries. Its own loader
 * refuses a missing file or a repeated name, lets the last current context win, drops `tokenFile` and `as-groups`,
 * quotes the file in its errors, and with no file at all falls back to localhost.
 */
export function selectionOf(pathList: string | undefined, contextName?: string): Selection {
  const { where, files } = filesAt(pathList);
  const contexts = files.flatMap((file) => file.contexts ?? []);
  const name = contextName || files.find((file) => file['current-context'])?.['current-context'];
  const context = contexts.find((entry) => entry.name === name)?.context;
  if (!name || !context) {
    const names = contextsIn(pathList).join(', ');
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
  const user = context.user ? userIn(files, context.user) : { name: 'anonymous' };
  if (!user) throw new Error(`kubeconfig ${where} has no user "${context.user}"; add it or fix the context`);
  return { context: name, cluster: { ...cluster, server }, user, namespace: context.namespace || 'default' };
}
