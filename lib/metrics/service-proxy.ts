import { ApiError } from '../cluster/cluster.ts';
import { codeOf } from '../cluster/failures.ts';
import { pathOf } from '../cluster/paths.ts';
import type { Right } from '../cluster/rights.ts';
import type { ApiReply } from '../cluster/transport.ts';
import { Fault } from '../core/analysis/fault.ts';
import { OPEN_TO } from '../core/kube/keys.ts';
import { KINDS, type ObjectRef } from '../core/kube/kube.ts';
import { type HttpReply, type HttpRequest, MAX_REPLY_BYTES, TOO_LARGE } from './exchange.ts';
import { proxyGrantOf } from './grants.ts';
import { hostOf, portOf } from './guard.ts';
import type { Inquiry } from './inquiry.ts';

const SERVICE_HOST = /^([a-z][a-z0-9-]*)(?:\.([a-z0-9][a-z0-9-]*)(\.svc(?:\..+)?)?)?$/;
/** The API server would take these as said by Sluice, and passes none of them on. */
const API_HEADERS = /^(?:authorization$|impersonate-|x-remote-)/;
/** The query APIs of Prometheus, Datadog, InfluxDB and Graphite, below any plain prefix, such as Mimir's `/prometheus`. */
const QUERY_PATH = /^(?:\/[\w:.-]+)*\/(?:api\/v[12]\/query(?:_range|\/scalar)?|render)$/;

/** The Service that a host names. As in a pod, a Service wins over a public name that is spelt the same. */
export async function serviceOf(url: URL, inquiry: Inquiry): Promise<ObjectRef | undefined> {
  const host = hostOf(url);
  const [, name, namespace = inquiry.namespace, suffix] = SERVICE_HOST.exec(host) ?? [];
  if (!name || host === 'localhost') return undefined;
  const ref = { ...KINDS.service, namespace, name };
  if (suffix === '.svc' || suffix === '.svc.cluster.local') return ref;
  const service = await inquiry.cluster.get(ref).catch((error) => {
    if (!(error instanceof ApiError) || error.status !== 403) throw error;
  });
  return service ? ref : undefined;
}

/** The API server's own refusals come as a Status. Any other reply is the Service's. */
function refusalIn({ status, body }: ApiReply, { namespace = '', name }: ObjectRef): Fault | undefined {
  if (status < 400 || !/^\s*\{\s*"kind":\s*"Status"/.test(body)) return undefined;
  const [, message = '""'] = /"message":\s*("(?:[^"\\]|\\[\\"/bfnrt]|\\u[\da-f]{4})*")/.exec(body) ?? [];
  const cause = new ApiError(message.slice(1, -1).replaceAll('\\"', '"'), status);
  const unreached = `cannot reach Service ${namespace}/${name} through the API server: ${cause.message}`;
  return new Fault(status === 403 ? proxyGrantOf(namespace, name) : unreached, { cause });
}

const targetOf = ({ name }: ObjectRef, url: URL): string => `${url.protocol}${name}:${portOf(url)}`;

export function proxyRightOf(service: ObjectRef, url: URL, method: string): Right {
  const verb = { POST: 'create', PUT: 'update' }[method] ?? 'get';
  const { namespace } = service;
  return { verb, resource: 'services', subresource: 'proxy', namespace, name: targetOf(service, url) };
}

/**
 * The team boundary. A namespace grants its proxy to Sluice, and so to every team's templates, past any NetworkPolicy.
 * They may query a metric store there. For any other request, the Service itself must name their namespace.
 */
async function isOpen(service: ObjectRef, url: URL, { cluster, namespace }: Inquiry): Promise<boolean> {
  if (service.namespace === namespace || QUERY_PATH.test(url.pathname)) return true;
  const callers = (await cluster.get(service))?.metadata.annotations?.[OPEN_TO] ?? '';
  return callers.split(',').some((caller) => ['*', namespace].includes(caller.trim()));
}

/** Throws a `Fault` for a request that the proxy is not to be given, whatever RBAC allows. */
export async function checkProxied(
  url: URL,
  headers: readonly string[],
  service: ObjectRef,
  inquiry: Inquiry,
): Promise<void> {
  const { namespace, name } = service;
  const header = headers.find((each) => API_HEADERS.test(each));
  if (header)
    throw new Fault(
      `the API server's proxy cannot pass the ${header} header to ${url.host}; use an address that Sluice reaches directly`,
    );
  // The URL has lost its plain dot segments, but the API server decodes the path once more.
  if (/(?:\/|%2f|%5c)(?:\.|%2e){2}(?:\/|%2f|%5c|$)/i.test(url.pathname))
    throw new Fault(`the path would lead out of Service ${namespace}/${name}`);
  if (!(await isOpen(service, url, inquiry)))
    throw new Fault(
      `Service ${namespace}/${name} is not open to namespace ${inquiry.namespace}; its owner can add ` +
        `${inquiry.namespace} to its annotation ${OPEN_TO}`,
    );
}

export async function viaProxy(
  { url, method, headers, body }: HttpRequest,
  service: ObjectRef,
  inquiry: Inquiry,
): Promise<HttpReply> {
  const { cluster, signal } = inquiry;
  await checkProxied(url, Object.keys(headers), service, inquiry);
  const prefix = `${pathOf({ ...service, name: undefined })}/${targetOf(service, url)}/proxy`;
  const path = prefix + url.pathname + url.search;
  const reply = await cluster
    .send({ method, path, headers, body, signal, maxBytes: MAX_REPLY_BYTES })
    .catch((error) => {
      throw error instanceof Error && codeOf(error.cause) === 'ETOOLARGE' ? new Fault(TOO_LARGE) : error;
    });
  const refusal = refusalIn(reply, service);
  if (refusal) throw refusal;
  // The API server rewrites a redirect within the Service so that it leads through the proxy.
  const location = reply.headers.location?.split(prefix).at(-1);
  return { status: reply.status, headers: { location }, body: reply.body };
}
