/** This machine's time, which tests replace. It schedules work; it never decides a deadline. */
export interface Clock {
  now(): number;
  /** Resolves early, without an error, when the signal aborts. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

/** Not `timers/promises`, which makes an error with a stack for each abort, and every step ends several sleeps early. */
function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const timer = setTimeout(wake, Math.max(0, ms));
    function wake(): void {
      clearTimeout(timer);
      signal?.removeEventListener('abort', wake);
      resolve();
    }
    signal?.addEventListener('abort', wake);
  });
}

export const systemClock: Clock = {
  now: (): number => Date.now(),
  sleep,
};
