import type { Shell } from '../shell.ts';

/**
 * Turns a command into commander's action. Its code is loaded only when it runs, so start-up stays quick.
 * It is called with the shell, its arguments and its options, and returns its exit code.
 */
export type Lazy = <Args extends unknown[]>(
  load: () => Promise<(shell: Shell, ...args: Args) => Promise<number>>,
) => (...args: Args) => Promise<void>;
