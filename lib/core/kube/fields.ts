/** A JSON object whose shape is not yet known. */
export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A copy without null fields, which Kubernetes reads as absent. In a request's `jsonBody` a null is data. */
export function withoutNulls<T>(value: T): T {
  if (Array.isArray(value)) return value.map(withoutNulls) as T;
  if (!isFields(value)) return value;
  const present = Object.entries(value).filter(([, field]) => field !== null && field !== undefined);
  return Object.fromEntries(
    present.map(([key, field]) => [key, key === 'jsonBody' ? field : withoutNulls(field)]),
  ) as T;
}

export function without<T>(map: Record<string, T> | undefined, keys: readonly string[]): Record<string, T> {
  return Object.fromEntries(Object.entries(map ?? {}).filter(([key]) => !keys.includes(key)));
}

/** JSON that lives in an annotation, where anyone may have written anything. */
export function parsed(text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Undefined if anything on the way is absent. */
export function valueAt(root: unknown, path: readonly (string | number)[]): unknown {
  return path.reduce(
    (value, key) =>
      value instanceof Object && Object.hasOwn(value, key) ? (value as Fields)[key] : undefined,
    root,
  );
}
