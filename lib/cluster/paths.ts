import type { Kind } from '../core/kube/kube.ts';
import { ApiError } from './cluster.ts';

/** Follows Kubernetes' own naming rule, which saves a discovery request on every cold start. */
export function pluralOf(kind: string): string {
  const word = kind.toLowerCase();
  if (word === 'endpoints') return word;
  if (/(s|x|ch|sh)$/.test(word)) return `${word}es`;
  return /[^aeiou]y$/.test(word) ? `${word.slice(0, -1)}ies` : `${word}s`;
}

/** An empty name or a dot would address the whole collection instead of one object. */
function segmentOf(name: string): string {
  if (name === '' || name === '.' || name === '..') {
    throw new ApiError(`"${name}" is not the name of a Kubernetes object; fix the name`, 400);
  }
  return encodeURIComponent(name);
}

/** The path of an object or, without a name, of its collection. */
export function pathOf({
  apiVersion,
  kind,
  namespace,
  name,
}: Kind & { namespace?: string; name?: string }): string {
  const api = apiVersion.includes('/') ? 'apis' : 'api';
  const version = /^[\w-][\w.-]*(\/\w+)?$/.test(apiVersion) ? apiVersion : segmentOf(apiVersion);
  const scope = namespace ? `/namespaces/${segmentOf(namespace)}` : '';
  const object = name === undefined ? '' : `/${segmentOf(name)}`;
  return `/${api}/${version}${scope}/${segmentOf(pluralOf(kind))}${object}`;
}

export function withQuery(path: string, query: Record<string, string | undefined>): string {
  let result = path;
  for (const [key, value] of Object.entries(query)) {
    if (value) result += `${result === path ? '?' : '&'}${key}=${encodeURIComponent(value)}`;
  }
  return result;
}
