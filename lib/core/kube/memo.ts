/** Enough for a few hundred Rollouts in mid-release. */
const MAX_CHARACTERS = 1_000_000;

/** Remembers what a pure function made of each text, in bounded memory. Answers are shared, so never change one. */
export function memoOf<T>(compute: (text: string) => T): (text: string) => T {
  const answers = new Map<string, T>();
  let characters = 0;
  return (text) => {
    if (answers.has(text)) return answers.get(text) as T;
    if (characters > MAX_CHARACTERS) {
      answers.clear();
      characters = 0;
    }
    const answer = compute(text);
    answers.set(text, answer);
    characters += text.length;
    return answer;
  };
}
