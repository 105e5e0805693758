export type FieldPath = (string | number)[];

/** Something wrong with one field. The message reads on from the field's name. */
export interface Problem {
  path: FieldPath;
  message: string;
  remedy?: string;
}

const LONGEST_QUOTE = 80;

/** A user's text, safe to show on one line of a terminal or a status. */
export function quoted(text: string): string {
  const json = JSON.stringify(text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text);
  // JSON leaves these as they are, though they steer a terminal or cannot be seen.
  return json.replace(/[\p{C}\u00a0\u2028\u2029]/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);
}

/** A user's text in full, with a space for whatever would break the line or steer a terminal. */
export const oneLine = (text: string): string => text.replace(/[\p{C}\u2028\u2029]+/gu, ' ');

/** Such as `spec.strategy.canary.steps[2]` or `metadata.annotations["sluice/settle-seconds"]`. */
export function fieldOf(path: FieldPath): string {
  return path
    .map((key, index) => {
      if (typeof key === 'number') return `[${key}]`;
      if (!/^[\w-]{1,80}$/.test(key)) return `[${quoted(key)}]`;
      return index === 0 ? key : `.${key}`;
    })
    .join('');
}

export function describeProblem({ path, message, remedy }: Problem): string {
  return `${path.length > 0 ? `${fieldOf(path)}: ` : ''}${message}${remedy ? `; ${remedy}` : ''}`;
}

/** The same problems, seen from further up the object. */
export function under(prefix: FieldPath, problems: readonly Problem[]): Problem[] {
  return problems.map((problem) => ({ ...problem, path: [...prefix, ...problem.path] }));
}

/** One problem if the rule is broken, for spreading into a list. */
export function when(broken: unknown, path: FieldPath, message: string, remedy?: string): Problem[] {
  return broken ? [{ path, message, ...(remedy && { remedy }) }] : [];
}

export function repeatedNames(path: FieldPath, items: readonly { name: string }[] = []): Problem[] {
  const seen = new Set<string>();
  return items.flatMap(({ name }, index) => {
    const repeated = seen.has(name);
    seen.add(name);
    return when(repeated, [...path, index, 'name'], `repeats ${quoted(name)}`, 'give each its own name');
  });
}
