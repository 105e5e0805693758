/** Reads single environment variables. Each error names the variable at fault. */
export type Env = Record<string, string | undefined>;

/** Deploy tools write an empty string for a setting that was left out. */
export function settingOf(env: Env, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

export function listOf(env: Env, name: string): string[] {
  return (env[name] ?? '').split(/[\s,]+/).filter(Boolean);
}

export function matching(env: Env, name: string, pattern: RegExp, expected: string): string | undefined {
  const text = settingOf(env, name);
  if (text === undefined || pattern.test(text)) return text;
  throw new Error(`${name}: "${text}" is not ${expected}`);
}

export function wholeNumberOf(env: Env, name: string, least: number, most: number): number | undefined {
  const expected = `a whole number from ${least} to ${most}`;
  const text = matching(env, name, /^\d+$/, expected);
  if (text === undefined) return undefined;
  if (Number(text) < least || Number(text) > most) throw new Error(`${name}: "${text}" is not ${expected}`);
  return Number(text);
}

export function flagOf(env: Env, name: string): boolean | undefined {
  const text = matching(env, name, /^(true|false|1|0)$/i, 'true or false');
  return text === undefined ? undefined : /^(true|1)$/i.test(text);
}
