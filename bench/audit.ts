/** What a user asked of the API server, by its audit log. */
import { truncateSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { auditLogIn } from '../test/support/control-plane-servers.ts';
import type { Lab } from './lab.ts';
import type { ContenderName } from './options.ts';

export interface Request {
  verb: string;
  resource: string;
  namespace?: string;
  uri: string;
  code: number;
  at: number;
}

export const isWrite = ({ verb }: Request): boolean => !['get', 'list', 'watch'].includes(verb);

/** The whole log is read for each count, so it is kept short. */
export const forgetRequests = ({ plane }: Lab): void => truncateSync(auditLogIn(plane.dir));

/** Earliest first. A watch counts once, when it begins. */
export async function requestsOf({ plane }: Lab, user: ContenderName, since: number): Promise<Request[]> {
  // The server logs a request after it has answered it.
  await sleep(100);
  return plane
    .auditEvents()
    .filter((event) => event.user.username === user)
    .filter(({ verb, stage }) => stage === (verb === 'watch' ? 'ResponseStarted' : 'ResponseComplete'))
    .map(({ verb, objectRef, requestURI, responseStatus, requestReceivedTimestamp }) => ({
      verb,
      resource: [objectRef?.resource, objectRef?.subresource].filter(Boolean).join('/'),
      namespace: objectRef?.namespace,
      uri: requestURI,
      code: responseStatus?.code ?? 0,
      // `Date` drops what is finer than a millisecond.
      at: Date.parse(requestReceivedTimestamp) + Number(`0.${requestReceivedTimestamp.slice(23, -1)}`),
    }))
    .filter(({ at }) => at >= since)
    .sort((a, b) => a.at - b.at);
}

/** Such as "events 3, replicasets 2". */
export function breakdownOf(requests: readonly Request[], keyOf: (request: Request) => string): string {
  const counts = new Map<string, number>();
  for (const key of requests.map(keyOf)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return [...counts]
    .map(([key, count]) => `${key} ${count}`)
    .sort()
    .join(', ');
}

/** For `--trace`: each request since then, or of very many, how many there were of each kind. */
export async function trace(lab: Lab, user: ContenderName, title: string, since: number): Promise<void> {
  if (!lab.options.trace) return;
  const requests = await requestsOf(lab, user, since);
  const lines =
    requests.length > 400
      ? breakdownOf(requests, ({ verb, resource, code }) => `${verb} ${resource} (${code}):`).split(', ')
      : requests.map(
          ({ at, verb, uri, code }) => `${(at - since).toFixed(1).padStart(8)} ${code} ${verb} ${uri}`,
        );
  console.error([`${user}: ${title}`, ...lines].join('\n'));
}

/** The lists among these requests, side by side, compressed and unpacked as Sluice's are, but never parsed. */
export async function downloadMsOf({ plane }: Lab, requests: readonly Request[]): Promise<number> {
  const lists = requests.filter(
    ({ verb, uri, code }) => verb === 'list' && code === 200 && !uri.includes('continue='),
  );
  const startedAt = performance.now();
  await Promise.all(
    [...new Set(lists.map(({ uri }) => uri))].map(async (uri) => {
      let token: string | undefined;
      do {
        const path = token ? `${uri}&continue=${encodeURIComponent(token)}` : uri;
        const headers = { 'accept-encoding': 'gzip' };
        const { status, body } = await plane.cluster.send({ method: 'GET', path, headers });
        if (status !== 200) throw new Error(`GET ${uri} answered ${status}`);
        token = /"continue":"([^"]+)"/.exec(body.slice(0, 1000) + body.slice(-1000))?.[1];
      } while (token);
    }),
  );
  return performance.now() - startedAt;
}
