import { LRUCache } from 'lru-cache';

/** Enough for a few hundred Rollouts in mid-release. */
const MAX_CHARACTERS = 1_000_000;

/** Remembers what a pure function made of each text, in bounded memory. Answers are shared, so never change one. */
export function memoOf<T extends NonNullable<unknown>>(compute: (text: string) => T): (text: string) => T {
  const answers = new LRUCache<string, T>({
    maxSize: MAX_CHARACTERS,
    // The library refuses a size of zero.
    sizeCalculation: (_answer: T, text: string): number => text.length || 1,
    memoMethod: (text: string): T => compute(text),
  });
  return (text: string): T => answers.memo(text);
}
