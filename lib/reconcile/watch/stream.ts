import { ApiError, type Query } from '../../cluster/cluster.ts';
import type { KubeObject } from '../../core/kube/kube.ts';
import type { Context } from '../context.ts';

const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 30_000;

export interface Stream<T> {
  query: Query;
  see(object: T, deleted: boolean): void;
  /** The stream starts afresh from now, so whatever changed before must be found some other way. */
  missed(): void;
  /** It tells of everything after this version. With none, it has broken. */
  from(version?: string): void;
}

/** Where a watch of this query would start now. Undefined if the cluster does not have the kind. */
export async function currentVersion({ cluster }: Context, query: Query): Promise<string | undefined> {
  // Asking for one name, which need not exist, gets the version without the objects.
  for await (const page of cluster.pages({ ...query, fieldSelector: 'metadata.name=sluice' })) {
    return page.resourceVersion;
  }
  return undefined;
}

/** Follows one kind until the signal aborts, starting again whenever the server ends the stream. It never throws. */
export async function follow<T extends KubeObject>(
  context: Context,
  stream: Stream<T>,
  from: string | undefined,
  signal: AbortSignal,
): Promise<void> {
  const { clock, log } = context;
  let version = from;
  let retryMs = FIRST_RETRY_MS;
  stream.from(version);
  while (!signal.aborted) {
    const fields = { kind: stream.query.kind };
    const openedAt = clock.now();
    try {
      if (version === undefined) {
        version = await currentVersion(context, stream.query);
        if (version === undefined) return;
        stream.from(version);
        stream.missed();
      }
      const cause = await read(context, stream, version);
      stream.from();
      if (!signal.aborted) log.info('watch ended; listing again', { ...fields, cause });
    } catch (error) {
      stream.from();
      if (signal.aborted) return;
      log.error('watch failed', { ...fields, error: String(error) });
      // The other kinds go on, and the next sweep still finds what this one would have shown.
      if (error instanceof ApiError && error.status === 403) return;
    }
    version = undefined;
    if (clock.now() - openedAt > LONGEST_RETRY_MS) retryMs = FIRST_RETRY_MS;
    await clock.sleep(retryMs, signal);
    retryMs = Math.min(LONGEST_RETRY_MS, retryMs * 2);
  }
}

async function read<T extends KubeObject>(
  { cluster }: Context,
  stream: Stream<T>,
  from: string,
): Promise<string> {
  for await (const event of cluster.watch<T>(stream.query, from)) {
    if (event.type === 'ERROR') return event.message;
    if (event.type !== 'BOOKMARK') stream.see(event.object, event.type === 'DELETED');
  }
  return 'closed by the server';
}
