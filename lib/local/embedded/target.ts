import { Rejection } from './rejection.ts';

/** What the path of a request addresses. */
export interface ResourcePath {
  apiVersion: string;
  resource: string;
  namespace?: string;
  name?: string;
  subresource?: string;
  query: URLSearchParams;
}

const PATH =
  /^\/(?:api|apis\/([^/]+))\/([^/]+)(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+)(?:\/([^/]+).*)?)?$/;

export function targetOf(url: string): ResourcePath {
  const mark = url.indexOf('?');
  const [, group = '', version, namespace, plural, name, subresource] =
    PATH.exec(mark < 0 ? url : url.slice(0, mark)) ?? [];
  if (!version) throw new Rejection(404, 'the server could not find the requested resource');
  return {
    apiVersion: group ? `${group}/${version}` : version,
    resource: `${group}/${plural}`,
    namespace,
    name: name?.includes('%') ? decodeURIComponent(name) : name,
    subresource,
    query: new URLSearchParams(mark < 0 ? undefined : url.slice(mark + 1)),
  };
}
