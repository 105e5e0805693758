import { ApiError } from '../cluster/cluster.ts';
import { codeOf } from '../cluster/failures.ts';
import { pathOf } from '../cluster/paths.ts';
import type { ApiReply } from '../cluster/transport.ts';
import { Fault } from '../core/analysis/fault.ts';
import { KINDS, type ObjectRef } from '../core/kube/kube.ts';
import { type HttpReply, type HttpRequest, MAX_REPLY_BYTES, TOO_LARGE } from './exchange.ts';
import { hostOf, portOf } from './guard.ts';
import type { Inquiry } from './inquiry.ts';

const SERVICE_HOST = /^([a-z][a-z0-9-]*)(?:\.([a-z0-9][a-z0-9-]*)(\.svc(?:\..+)?)?)?$/;
/** The API server would take these as said by Sluice, and passes none of them on. */
const API_HEADERS = /^(?:authorization$|impersonate-|x-remote-)/;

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
function refusalIn({ status, body }: ApiReply, { namespace, name }: ObjectRef): Fault | undefined {
  if (status < 400 || !/^\s*\{\s*"kind":\s*"Status"/.test(body)) return undefined;
  const [, message = '""'] = /"message":\s*("(?:[^"\\]|\\[\\"/bfnrt]|\\u[\da-f]{4})*")/.exec(body) ?? [];
  const cause =
    status === 403
      ? `Sluice may not use the proxy; bind the ClusterRole sluice-proxy in namespace ${namespace}`
      : message.slice(1, -1).replaceAll('\\"', '"');
  return new Fault(`cannot reach Service ${namespace}/${name} through the API server: ${cause}`);
}

export async function viaProxy(
  { url, method, headers, body }: HttpRequest,
  service: ObjectRef,
  { cluster, signal }: Inquiry,
): Promise<HttpReply> {
  const header = Object.keys(headers).find((name) => API_HEADERS.test(name));
  if (header)
    throw new Fault(
      `the API server's proxy cannot pass the ${header} header to ${url.host}; use an address that Sluice reaches directly`,
    );
  // The URL has lost its plain dot segments, but the API server decodes the path once more.
  if (/(?:\/|%2f|%5c)(?:\.|%2e){2}(?:\/|%2f|%5c|$)/i.test(url.pathname))
    throw new Fault(`the path would lead out of Service ${service.namespace}/${service.name}`);
  const target = `${url.protocol}${service.name}:${portOf(url)}`;
  const prefix = `${pathOf({ ...service, name: undefined })}/${target}/proxy`;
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
