import { useEffect, useState } from 'preact/hooks';
import { DATA_PATH, type Located, type Posted, type Shown } from '../protocol.ts';

export interface Failure {
  /** 0 if the dashboard's own server did not answer. */
  status: number;
  detail: string;
  /** The answer may still come. */
  late?: boolean;
}

type Answer<T> = { data: T; failure?: undefined } | { data?: undefined; failure: Failure };

export interface Polled<T> {
  /** The last that was read, which outlasts a failure. */
  data?: T;
  failure?: Failure;
  /** Reads again at once, and drops any reply that is on its way. */
  refresh(): void;
}

const TIMEOUT_MS = 60_000;
/** A read is late after twice as long as the last one took, within these bounds. */
const [LEAST_PATIENCE_MS, MOST_PATIENCE_MS] = [3000, 10_000];
const LATE: Failure = { status: 0, detail: 'The last request has had no answer yet.', late: true };

export const pathOf = ({ namespace, name, cluster }: Located): string =>
  `${DATA_PATH}/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}${cluster ? `?${new URLSearchParams({ cluster })}` : ''}`;

export async function ask<T>(path: string, command?: Posted, unwanted?: AbortSignal): Promise<Answer<T>> {
  const post = command && {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(command),
  };
  try {
    const signal = AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(unwanted ? [unwanted] : [])]);
    const reply = await fetch(path, { ...post, signal });
    const body = await reply.json();
    return reply.ok ? { data: body } : { failure: { status: reply.status, detail: String(body.detail) } };
  } catch (error) {
    if (error instanceof DOMException && error.name === 'TimeoutError')
      return { failure: { status: 0, detail: 'There was no answer in a minute.' } };
    const detail = 'The dashboard’s server did not answer. Check that it is still running in your terminal.';
    return { failure: { status: 0, detail } };
  }
}

/** Reads while the tab is in sight. A slow source rests for as long as it took, so a large fleet is not hammered. */
export function usePolled<T>(path: string, everyMs: (data?: T) => number): Polled<T> {
  const [state, setState] = useState<Omit<Polled<T>, 'refresh'>>({});
  const [round, setRound] = useState(0);
  const refresh = (): void => setRound((before) => before + 1);

  useEffect(() => {
    const unwanted = new AbortController();
    let timer: number | undefined;
    async function read(patienceMs = LEAST_PATIENCE_MS): Promise<void> {
      const startedAt = performance.now();
      timer = setTimeout(
        () => setState((before) => ({ ...before, failure: before.failure ?? LATE })),
        patienceMs,
      );
      const { data, failure } = await ask<T>(path, undefined, unwanted.signal);
      if (unwanted.signal.aborted) return;
      clearTimeout(timer);
      setState((before) => ({ data: data ?? before.data, failure }));
      const tookMs = Math.min(performance.now() - startedAt, MOST_PATIENCE_MS);
      const next = Math.min(Math.max(LEAST_PATIENCE_MS, 2 * tookMs), MOST_PATIENCE_MS);
      if (!document.hidden) timer = setTimeout(read, Math.max(everyMs(data) - tookMs, tookMs), next);
    }
    void read();
    document.addEventListener('visibilitychange', refresh);
    return (): void => {
      // A browser has only a few connections to a server, and those that hang would use them up.
      unwanted.abort();
      clearTimeout(timer);
      document.removeEventListener('visibilitychange', refresh);
    };
  }, [path, everyMs, round]);

  return { ...state, refresh };
}

const eachSecond = (): number => 1000;

export function useRollout(rollout: Located): Polled<Shown> {
  const polled = usePolled<Shown>(pathOf(rollout), eachSecond);
  // A Rollout that was deleted is not merely out of date.
  return polled.failure?.status === 404 ? { ...polled, data: undefined } : polled;
}
