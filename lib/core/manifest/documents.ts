import { LineCounter } from 'yaml';
import { isFields } from '../kube/fields.ts';
import type { FieldPath } from '../kube/problem.ts';
import { decoded } from './encoding.ts';
import { type Finding, ManifestRefusal, overLimit, Unreadable } from './finding.ts';
import { MAX_BYTES, MAX_OBJECTS } from './limits.ts';
import { documentsOf, excessIn } from './syntax.ts';
import { Values } from './values.ts';

/** One document, or one item of a List. It may be any JSON value. */
export interface Entry {
  value: unknown;
  document: number;
  lineOf(path: FieldPath): number;
}

/** The parser could feed the counter, but some faults are found before it runs. */
function lineFinder(text: string): (offset: number) => number {
  const lines = new LineCounter();
  lines.addNewLine(0);
  for (const { index } of text.matchAll(/\n(?!$)/g)) lines.addNewLine(index + 1);
  return (offset) => Math.max(1, lines.linePos(offset).line);
}

/** A `kind: List`, a typed list such as `RolloutList`, or a bare array. */
function itemsOf(value: unknown): unknown[] | undefined {
  if (Array.isArray(value)) return value;
  if (!isFields(value) || typeof value.kind !== 'string' || !value.kind.endsWith('List')) return undefined;
  if (Array.isArray(value.items)) return value.items;
  return value.items === null ? [] : undefined;
}

function* unlisted(value: unknown, offset: number, values: Values): Generator<[unknown, number]> {
  const items = itemsOf(value);
  if (!items) yield [value, offset];
  for (const [index, item] of items?.entries() ?? []) {
    // The API server leaves the kind out of the items of a typed list.
    if (isFields(value) && value.kind !== 'List' && isFields(item)) {
      item.apiVersion ??= value.apiVersion;
      item.kind ??= String(value.kind).slice(0, -'List'.length);
    }
    if (item !== null) yield* unlisted(item, values.offsetOf(items, [index]) ?? offset, values);
  }
}

/** For a fault found before parsing: the document that the text up to it ends in. */
function documentAt(text: string, offset: number): number {
  const earlier = text
    .slice(0, offset)
    .split(/^---(?=\s)/m)
    .slice(0, -1);
  return earlier.filter((part) => /^[ \t]*[^\s#%]/m.test(part)).length + 1;
}

/** Throws `ManifestRefusal` (400 or 413) at the first thing that cannot be read. */
export function entriesOf(bytes: Uint8Array): { entries: Entry[]; warnings: Finding[] } {
  if (bytes.length > MAX_BYTES) {
    const { message, remedy } = overLimit(0, '1 MiB');
    throw new ManifestRefusal(413, [{ document: 1, line: 1, message, remedy }]);
  }
  const { text, fault = excessIn(text) } = decoded(bytes);
  const lineAt = lineFinder(text);
  const values = new Values();
  const entries: Entry[] = [];
  const warnings: Finding[] = [];
  let next = 1;
  try {
    if (fault) throw fault;
    for (const { contents } of documentsOf(text)) {
      const document = next;
      const root = values.ofDocument(contents);
      if (root === null) continue;
      for (const [value, offset] of unlisted(root, contents?.range[0] ?? 0, values)) {
        if (entries.length === MAX_OBJECTS) throw overLimit(offset, `${MAX_OBJECTS} objects`);
        entries.push({ value, document, lineOf: (path) => lineAt(values.offsetOf(value, path) ?? offset) });
      }
      for (const { offset, ...warning } of values.warnings.splice(0)) {
        warnings.push({ document, line: lineAt(offset), ...warning });
      }
      next++;
    }
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    const { offset, field, message, remedy, status } = error;
    const document = fault ? documentAt(text, offset) : next;
    throw new ManifestRefusal(
      status,
      [{ document, line: lineAt(offset), ...(field && { field }), message, remedy }],
      {
        cause: error,
      },
    );
  }
  return { entries, warnings };
}
