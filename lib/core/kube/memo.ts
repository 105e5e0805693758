import { LRUCache } from 'lru-cache';

/** Enough for a few hundred Rollouts in mid-release. */
const MAX_CHARACTERS = 1_000_000;

/** Remembers what a pure function made of each text, in bounded memory. Answers are shared, so never change one. */
export function memoOf<T extends NonNullable<unknown>>(
  compute: (text: string) => T,
  maxCharacters = MAX_CHARACTERS,
): (text: string) => T {
  const answers = new LRUCache<string, T>({
    maxSize: maxCharacters,
    // The library refuses a size of zero.
    sizeCalculation: (_answer: T, text: string): number => text.length || 1,
  });
  return (text: string): T => {
    const known = answers.get(text);
    if (known !== undefined) return known;
    const answer = compute(text);
    answers.set(text, answer);
    return answer;
  };
}
