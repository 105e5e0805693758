import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { PAGE_SIZE } from '../../cluster/client.ts';
import { type Clock, systemClock } from '../../cluster/clock.ts';
import { ApiError } from '../../cluster/cluster.ts';
import { messageOf } from '../../cluster/failures.ts';
import type { KubeObject, ObjectRef } from '../../core/kube/kube.ts';
import { Refusal } from '../../core/kube/refusal.ts';
import { standInFor } from '../../core/manifest/config.ts';
import { type Finding, ManifestRefusal } from '../../core/manifest/finding.ts';
import { admissionProblems } from '../../core/manifest/kinds.ts';
import type { Manifest } from '../../core/manifest/manifest.ts';
import type { RolloutView } from '../../core/model/view.ts';
import { type Address, targetText } from '../../core/view/address.ts';
import { ALL_CLUSTERS } from '../../lambda/http/routes.ts';
import type { Checkup, Diagnosis } from '../../operations/doctor/diagnosis.ts';
import { FIRST_VERSION } from '../../operations/version.ts';
import type { ViewPage } from '../../operations/view.ts';
import type { Applied, ApplyOptions, Client, Name, Request } from './client.ts';
import { type Call, signerFor } from './signer.ts';

export interface ApiOptions {
  url: string;
  cluster: string;
  namespace: string;
  env?: NodeJS.ProcessEnv;
  clock?: Clock;
  /** Ends every request. */
  signal?: AbortSignal;
}

/** Every request is safe to repeat: it reads, applies a whole value, or carries an idempotency key. */
const RETRY_DELAYS_MS = [250, 1000];
/** A little past API Gateway's own limit, so that its answer is the one reported. */
const TIMEOUT_MS = 35_000;
/** `sluice run` has no gateway in front, and may take four minutes over manifests. */
const MANIFESTS_TIMEOUT_MS = 290_000;

const problemBody = z.object({
  detail: z.string().optional(),
  /** API Gateway's own errors. */
  message: z.string().optional(),
  problems: z.array(z.custom<Finding>()).optional(),
});

/** Enough to tell Sluice's replies from those of another service at a mistaken address. */
const replyBody = z
  .looseObject({})
  .refine((body) =>
    ['rollouts', 'revisions', 'applied', 'items', 'clusters'].some((key) => Array.isArray(body[key])),
  );

type Caller = <T>(namespace: string, path: string, body?: object, key?: string) => Promise<T>;

function callerOf({ url, cluster, env = process.env, clock = systemClock, signal }: ApiOptions): {
  address: Address;
  call: Caller;
} {
  const base = baseOf(url);
  const sign = signerFor(base, env);
  const address = { api: base.href.replace(/\/$/, ''), cluster };

  async function call<T>(namespace: string, path: string, body?: object, key?: string): Promise<T> {
    const prefix = `${address.api}/clusters/${encodeURIComponent(cluster)}/namespaces`;
    const request = callOf(new URL(`${prefix}/${encodeURIComponent(namespace)}/${path}`), body, key);
    for (let attempt = 0; ; attempt++) {
      try {
        return await exchange<T>(await sign(request), signal);
      } catch (error) {
        const delay = RETRY_DELAYS_MS[attempt];
        if (!(error instanceof ApiError) || delay === undefined || signal?.aborted) throw error;
        await clock.sleep(delay);
      }
    }
  }
  return { address, call };
}

/** The request names the caller's namespace, so a policy that gives a team that namespace in every cluster allows it. */
export async function clusterNamesAt(options: Omit<ApiOptions, 'cluster'>): Promise<string[]> {
  const { call } = callerOf({ ...options, cluster: ALL_CLUSTERS });
  return (await call<{ clusters: string[] }>(options.namespace, 'clusters')).clusters;
}

export function apiClient(options: ApiOptions): Client {
  const { address, call } = callerOf(options);
  const onRollout = ({ namespace, name }: Name, path: string, body?: object): Promise<RolloutView> =>
    call(namespace, `rollouts/${encodeURIComponent(name)}${path}`, body, body && randomUUID());

  return {
    target: targetText(address),
    address,
    namespace: options.namespace,
    async list(namespace = '-'): Promise<RolloutView[]> {
      const views: RolloutView[] = [];
      let token: string | undefined;
      do {
        const from = token ? `&continue=${encodeURIComponent(token)}` : '';
        const page: ViewPage = await call(namespace, `rollouts?limit=${PAGE_SIZE}${from}`);
        views.push(...page.rollouts);
        token = page.continue;
      } while (token);
      return views;
    },
    view: (name: Name): Promise<RolloutView> => onRollout(name, ''),
    snapshot: async (
      namespace: string,
      manifests: Uint8Array | undefined,
      config: readonly ObjectRef[] = [],
    ): Promise<KubeObject[]> =>
      manifests
        ? (await call<{ items: KubeObject[] }>(namespace, 'snapshot', manifests)).items
        : config.map(standInFor),
    objections: async (namespace: string, manifests: readonly Manifest[]): Promise<Finding[]> =>
      manifests.flatMap(({ object, locate }) => admissionProblems(object, namespace).map(locate)),
    checks: async (namespace: string): Promise<Checkup> => {
      const { items, version } = await call<{ items: Diagnosis[]; version?: string }>(namespace, 'checks');
      return { checks: items, functions: version ?? FIRST_VERSION };
    },
    send: (name: Name, { verb, ...body }: Request): Promise<RolloutView> => onRollout(name, `/${verb}`, body),
    apply: (namespace: string, manifests: Uint8Array, options: ApplyOptions): Promise<Applied> =>
      call(namespace, `manifests${queryOf(options)}`, manifests, randomUUID()),
    setImages: (name: Name, images: Record<string, string>, reason?: string): Promise<RolloutView> =>
      onRollout(name, '/image', { images, reason }),
    step: async (): Promise<boolean> => false,
  };
}

function queryOf({ dryRun, reason }: ApplyOptions): string {
  if (dryRun) return '?dryRun=true';
  return reason ? `?reason=${encodeURIComponent(reason)}` : '';
}

function baseOf(url: string): URL {
  const base = URL.canParse(url) ? new URL(url) : undefined;
  if (base && /^https?:$/.test(base.protocol) && !base.search && !base.hash && !base.username) return base;
  throw new Error(
    `the API's address must be a plain URL, such as http://127.0.0.1:8080; check --api or SLUICE_API`,
  );
}

function callOf(url: URL, body?: object, key?: string): Call {
  if (body === undefined) return { url, method: 'GET', headers: {} };
  const keyed = key ? { 'idempotency-key': key } : undefined;
  // As bytes, because API Gateway would mangle UTF-16 under a text type.
  if (body instanceof Uint8Array)
    return { url, method: 'POST', headers: { 'content-type': 'application/octet-stream', ...keyed }, body };
  const headers = { 'content-type': 'application/json', ...keyed };
  return { url, method: 'POST', headers, body: JSON.stringify(body) };
}

async function exchange<T>({ url, ...init }: Call, ended?: AbortSignal): Promise<T> {
  let status: number;
  let text: string;
  const timeout = AbortSignal.timeout(
    url.pathname.endsWith('/manifests') ? MANIFESTS_TIMEOUT_MS : TIMEOUT_MS,
  );
  const signal = ended ? AbortSignal.any([timeout, ended]) : timeout;
  try {
    // A redirect would carry the signature to a host that the user did not name.
    const reply = await fetch(url, { ...init, redirect: 'manual', signal });
    [status, text] = [reply.status, await reply.text()];
  } catch (error) {
    const cause = messageOf(error instanceof Error && error.cause ? error.cause : error);
    const remedy = 'check the address, or go straight to the cluster with --context or --kubeconfig';
    throw new ApiError(`${url.origin} did not answer (${cause}); ${remedy}`, 0, false, { cause: error });
  }
  const body = jsonOf(text);
  if (status === 200 && replyBody.safeParse(body).success) return body as T;
  throw failureOf(url, status, problemBody.safeParse(body).data ?? {});
}

function jsonOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function failureOf(
  url: URL,
  status: number,
  { detail, message, problems }: z.infer<typeof problemBody>,
): Error {
  const answer = `${url.origin} answered ${status}${message ? ` (${message})` : ''}`;
  if (status >= 500 || status === 429) {
    return new ApiError(
      detail ?? `${answer}; if it lasts, go straight to the cluster with --context or --kubeconfig`,
      status,
    );
  }
  if (problems?.length) return new ManifestRefusal(status, problems);
  if (detail) return new Refusal(status, detail);
  if (status !== 403)
    return new Refusal(status, `${answer}, which is not a reply of Sluice's; check --api or SLUICE_API`);
  return new Refusal(status, `${answer}; your AWS identity needs execute-api:Invoke on ${url.pathname}`);
}
