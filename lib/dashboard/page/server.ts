import { useEffect, useState } from 'preact/hooks';
import type { Address } from '../../core/view/address.ts';
import { DATA_PATH, type Name, type Posted } from '../protocol.ts';

export interface Failure {
  /** 0 if the dashboard's own server did not answer. */
  status: number;
  detail: string;
}

type Answer<T> = { data: T; failure?: undefined } | { data?: undefined; failure: Failure };

export interface Polled<T> {
  /** The last that was read, which outlasts a failure. */
  data?: T;
  failure?: Failure;
  /** Reads again at once, and drops any reply that is on its way. */
  refresh(): void;
}

/** The flags that take a command to the cluster that the page shows. */
export const CONNECTION: Address = JSON.parse(document.body.dataset.address ?? '{}');

const TIMEOUT_MS = 60_000;

export const pathOf = ({ namespace, name }: Name): string =>
  `${DATA_PATH}/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`;

export async function ask<T>(path: string, command?: Posted): Promise<Answer<T>> {
  const post = command && {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(command),
  };
  try {
    const reply = await fetch(path, { ...post, signal: AbortSignal.timeout(TIMEOUT_MS) });
    const body = await reply.json();
    return reply.ok ? { data: body } : { failure: { status: reply.status, detail: String(body.detail) } };
  } catch {
    const detail = 'The dashboard’s server did not answer. Check that it is still running in your terminal.';
    return { failure: { status: 0, detail } };
  }
}

/** Reads while the tab is in sight. A slow source rests for as long as it took, so a large fleet is not hammered. */
export function usePolled<T>(path: string, everyMs: number): Polled<T> {
  const [state, setState] = useState<Omit<Polled<T>, 'refresh'>>({});
  const [round, setRound] = useState(0);
  const refresh = (): void => setRound((before) => before + 1);

  useEffect(() => {
    let wanted = true;
    let timer: number | undefined;
    async function read(): Promise<void> {
      const startedAt = performance.now();
      const { data, failure } = await ask<T>(path);
      if (!wanted) return;
      setState((before) => ({ data: data ?? before.data, failure }));
      const tookMs = performance.now() - startedAt;
      if (!document.hidden) timer = setTimeout(read, Math.max(everyMs - tookMs, tookMs));
    }
    void read();
    document.addEventListener('visibilitychange', refresh);
    return (): void => {
      wanted = false;
      clearTimeout(timer);
      document.removeEventListener('visibilitychange', refresh);
    };
  }, [path, everyMs, round]);

  return { ...state, refresh };
}
