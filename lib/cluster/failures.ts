import { ApiError } from './cluster.ts';
import type { ApiReply } from './transport.ts';

/** What a request was for. */
export interface Purpose {
  /** Completes "could not ...", such as `update ReplicaSet shop/web-red`. */
  action: string;
  /** It changes an object that was read before, so a 404 means that the object went meanwhile. */
  existing?: boolean;
  /** It is a JSON Patch with a `test`. */
  tested?: boolean;
  /** A 429 is then the answer of a disruption budget, not a plea to slow down. */
  eviction?: boolean;
}

interface Status {
  message?: string;
  details?: { causes?: unknown[] };
}

const TLS_FAILURE = /CERT|TLS|SSL|SELF_SIGNED|UNABLE_TO_VERIFY|EPROTO/;
const PASSING_FAILURE = /^(ECONNRESET|ECONNREFUSED|EPIPE|EAI_AGAIN)$/;

const REMEDIES: Record<string, string> = {
  401: 'the credentials were not accepted; renew them, or on EKS give the role an access entry',
  403: "grant Sluice's user that permission, or lift the quota or policy that is named",
  429: 'the API server is shedding load; try again later, or give Sluice a higher priority level',
  ETIMEDOUT: 'check that the API server is up, and that firewalls and security groups let Sluice reach it',
  ECONNREFUSED: 'check that the API server is running at that address',
  ENOTFOUND: "check the server's address, and that DNS resolves it from here",
  EAI_AGAIN: 'check that DNS works from here',
  ECONNRESET: 'the connection was cut; try again',
  ECREDENTIALS: 'log in again, or fix the user in the kubeconfig',
};

export function codeOf(error: unknown): string {
  return error instanceof Error && 'code' in error ? String(error.code) : '';
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** An error with a code, like Node's own, for the failures that Node has no error for. */
export function coded(code: string, message: string, cause?: unknown): Error {
  return Object.assign(new Error(message, { cause }), { code });
}

/** Whether asking again at once may help. A timeout has already used up the time for that. */
export const isPassing = (error: unknown): boolean => PASSING_FAILURE.test(codeOf(error));

function statusOf(body: string): Status {
  try {
    const status: Status = JSON.parse(body);
    if (typeof status.message === 'string') return status;
  } catch {
    // A load balancer in front of the API server answers in text or HTML.
  }
  return { message: body.replace(/\s+/g, ' ').trim().slice(0, 200) };
}

/**
 * kube-apiserver answers a patch that does not apply with the 422 of an invalid object. Validation lists its
 * causes and a webhook gives words of its own; a failed `test` has neither.
 */
function isFailedTest({ message = '', details }: Status): boolean {
  return !details?.causes?.length && /^(the server rejected our request|testing value)/.test(message);
}

/** A 404 for a missing object names it. One for a kind or a version that the server lacks does not. */
export const isUnserved = ({ status, body }: ApiReply): boolean =>
  status === 404 && !statusOf(body).message?.endsWith('" not found');

function sentence(cluster: string, action: string, cause: string, remedy: string | undefined): string {
  return `cluster ${cluster}: could not ${action}: ${cause}${remedy ? `; ${remedy}` : ''}`;
}

export function refusalOf(cluster: string, purpose: Purpose, { status, body }: ApiReply): ApiError {
  const details = statusOf(body);
  const failedTest = status === 422 && purpose.tested === true && isFailedTest(details);
  const conflict = status === 409 || failedTest || (status === 404 && purpose.existing === true);
  const cause = failedTest ? 'it has changed since it was read' : `${details.message} (HTTP ${status})`;
  let remedy = status >= 500 ? "check the API server's health and its admission webhooks" : REMEDIES[status];
  if (status === 429 && purpose.eviction) remedy = 'wait for more pods to be ready, or relax the budget';
  if (status === 404 && !conflict) remedy = 'check that the namespace exists and the CRD is installed';
  return new ApiError(sentence(cluster, purpose.action, cause, remedy), status, conflict);
}

/** The error for a request that got no reply. */
export function silenceOf(cluster: string, action: string, error: unknown, signal?: AbortSignal): ApiError {
  if (error instanceof ApiError) return error;
  const code = codeOf(error);
  const remedy = TLS_FAILURE.test(code)
    ? "TLS failed; check the cluster's certificate authority, server name and client certificate"
    : REMEDIES[code];
  const message = signal?.aborted
    ? sentence(cluster, action, 'time ran out before the reply', REMEDIES.ETIMEDOUT)
    : sentence(cluster, action, messageOf(error).trim() || code, remedy);
  return new ApiError(message, 0, false, { cause: error });
}
