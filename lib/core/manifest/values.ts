import {
  isAlias,
  isMap,
  isScalar,
  type ParsedNode,
  type Scalar as ScalarNode,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';
import { sameData } from '../kube/digest.ts';
import { type Fields, isFields } from '../kube/fields.ts';
import { type FieldPath, fieldOf, quoted } from '../kube/problem.ts';
import { overLimit, Unreadable } from './finding.ts';
import { MAX_DEPTH, MAX_EXPANDED_TEXT, MAX_NODES } from './limits.ts';
import { plainValueOf, type Scalar } from './scalars.ts';
import { tooDeep, tooMany } from './syntax.ts';

const STANDARD_TAG = 'tag:yaml.org,2002:';
const TAGGED_TYPES: Record<string, string> = {
  int: 'number',
  float: 'number',
  bool: 'boolean',
  null: 'object',
};
const BOOKKEEPING = /^(spec\.revisionHistoryLimit$|metadata\.labels(?!\["argo-rollouts\.)[.[])/;
const FEWER_ALIASES = 'use fewer aliases, or split it into smaller files';

/** Python writes bytes this way, and kubectl reads them as text. */
function binaryOf(base64: string, offset: number): string {
  try {
    const bytes = Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new Unreadable(offset, 'this !!binary is not base64 of UTF-8 text', 'write the value as text');
  }
}

function scalarOf(node: ScalarNode.Parsed): Scalar {
  const text = node.source;
  const [offset] = node.range;
  const tag = node.tag?.replace(STANDARD_TAG, '');
  if (tag === 'str' || tag === '!' || tag === 'timestamp' || (!tag && node.type !== 'PLAIN')) return text;
  if (tag === 'binary') return binaryOf(text, offset);
  const value = plainValueOf(text);
  if (tag && typeof value !== TAGGED_TYPES[tag]) {
    throw new Unreadable(
      offset,
      `the tag ${quoted(tag)} cannot be used here`,
      'remove it, or put the value in quotes',
    );
  }
  if (typeof value === 'number' && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER)) {
    throw new Unreadable(
      offset,
      `${quoted(text)} reads as a number that cannot be kept exactly`,
      'put it in quotes',
    );
  }
  return value;
}

/** To YAML, `{{args.x}}` without quotes is a map whose key is a map. Its author can only have meant the text. */
function placeholderIn(node: ParsedNode): string | undefined {
  const soleKeyOf = (map: unknown): unknown =>
    isMap(map) && map.flow && map.items.length === 1 && !map.items[0]?.value ? map.items[0]?.key : undefined;
  const name = soleKeyOf(soleKeyOf(node));
  return isScalar(name) && /^args\.[\w.-]{1,253}$/.test(name.source ?? '') ? `{{${name.source}}}` : undefined;
}

/** Two objects in one document: kubectl would apply only the second. */
function runTogether(key: string, offset: number): Unreadable {
  const remedy = 'remove one; if a new object starts here, put a line of --- above it';
  return new Unreadable(offset, `the key ${quoted(key)} appears twice in the same map`, remedy);
}

/** What a value would cost with its aliases written out. */
interface Weight {
  nodes: number;
  text: number;
  depth: number;
}

/**
 * Turns syntax trees into JSON values, and remembers where each field was written. An alias shares its anchor's
 * value and is charged in full, so a file of nested aliases is refused without being expanded.
 *
 * The library's `toJS` cannot do this. Its `maxAliasCount` counts uses, not size: the default refuses 101 aliases of
 * one letter, yet lets 99 aliases of a long text grow to 100 MB. Raised, it allows 30,000 aliases, which take over ten
 * seconds to resolve. Its `merge` reads `{a: 1, <<: {a: 2}}` as 1, where kubectl reads 2.
 */
export class Values {
  /** What was read one way and may have been meant another. */
  readonly warnings: { offset: number; field?: string; message: string; remedy: string }[] = [];
  readonly #offsets = new WeakMap<object, Map<string | number, number>>();
  readonly #anchors = new Map<string, Weight & { value: unknown }>();
  readonly #spent: Weight = { nodes: 0, text: 0, depth: 0 };

  /** Of the value that is being read. */
  readonly #path: FieldPath = [];

  ofDocument(contents: ParsedNode | null): unknown {
    this.#anchors.clear();
    return this.#valueOf(contents, 0);
  }

  /** Where the field was written or, if it is missing, the nearest field above it. */
  offsetOf(root: unknown, path: FieldPath): number | undefined {
    let value = root;
    let offset: number | undefined;
    for (const key of path) {
      const at = value instanceof Object ? this.#offsets.get(value)?.get(key) : undefined;
      if (at === undefined) break;
      offset = at;
      value = (value as Fields)[key];
    }
    return offset;
  }

  #spend({ nodes, text, depth }: Weight, offset: number): void {
    const spent = this.#spent;
    spent.nodes += nodes;
    spent.text += text;
    spent.depth = Math.max(spent.depth, depth);
    if (depth > MAX_DEPTH) throw tooDeep(offset);
    if (spent.nodes > MAX_NODES) throw tooMany(offset, this.#anchors.size > 0 ? FEWER_ALIASES : undefined);
    if (spent.text > MAX_EXPANDED_TEXT) throw overLimit(offset, '4 MiB with aliases expanded', FEWER_ALIASES);
  }

  #valueOf(node: ParsedNode | null, depth: number): unknown {
    if (!node) return null;
    const [offset] = node.range;
    if (isAlias(node)) {
      const anchor = this.#anchors.get(node.source);
      if (!anchor) {
        const remedy = 'define it earlier in the same document, or put a value that starts with * in quotes';
        throw new Unreadable(offset, `the alias ${quoted(node.source)} has no finished anchor`, remedy);
      }
      this.#spend({ ...anchor, depth: depth + anchor.depth }, offset);
      return anchor.value;
    }
    const placeholder = placeholderIn(node);
    if (placeholder && !node.anchor) {
      this.#spend({ nodes: 1, text: placeholder.length, depth }, offset);
      this.warnings.push({
        offset,
        message: `kubectl cannot read ${placeholder} without quotes`,
        remedy: 'add them',
      });
      return placeholder;
    }
    const spent = this.#spent;
    const before = { ...spent };
    spent.depth = depth;
    this.#spend({ nodes: 1, text: isScalar(node) ? node.source.length : 0, depth }, offset);
    const value = isScalar(node)
      ? scalarOf(node)
      : isMap(node)
        ? this.#mapOf(node, depth)
        : this.#listOf(node, depth);
    if (node.anchor) {
      const weight = {
        nodes: spent.nodes - before.nodes,
        text: spent.text - before.text,
        depth: spent.depth - depth,
      };
      this.#anchors.set(node.anchor, { ...weight, value });
    }
    spent.depth = Math.max(spent.depth, before.depth);
    return value;
  }

  #valueUnder(key: string | number, node: ParsedNode | null, depth: number): unknown {
    this.#path.push(key);
    const value = this.#valueOf(node, depth + 1);
    this.#path.pop();
    return value;
  }

  /** kubectl takes the later value without a word. That is harmless if nothing that runs depends on which it is. */
  #noteRepeat(key: string, offset: number, same: boolean): void {
    const field = fieldOf([...this.#path, key]);
    if (same || BOOKKEEPING.test(field)) {
      const message = same
        ? 'appears twice, with the same value'
        : 'appears twice, and the later value is used';
      this.warnings.push({ offset, field, message, remedy: 'remove one' });
      return;
    }
    const fault = new Unreadable(
      offset,
      'appears twice, with different values',
      'keep the one that is meant',
    );
    throw Object.assign(fault, { field });
  }

  #listOf({ items }: YAMLSeq.Parsed, depth: number): unknown[] {
    const list = items.map((item, index) => this.#valueUnder(index, item, depth));
    this.#offsets.set(list, new Map(items.map((item, index) => [index, item.range[0]])));
    return list;
  }

  #mapOf({ items }: YAMLMap.Parsed, depth: number): Fields {
    const fields = new Map<string, unknown>();
    const offsets = new Map<string, number>();
    const written = new Set<string>();
    let firstRepeat: [string, number] | undefined;
    for (const pair of items) {
      const [offset] = pair.key.range;
      const key = this.#keyOf(pair.key, depth + 1);
      const value = this.#valueUnder(key, pair.value, depth);
      if (key === '<<' && isScalar(pair.key) && pair.key.type === 'PLAIN') {
        for (const [name, field, at] of this.#merged(value, offset)) {
          // kubectl lets a merge overwrite the keys above it, though YAML says otherwise.
          if (written.has(name) && fields.get(name) !== field) {
            const message = `the << below overwrites ${quoted(name)}, as it does in kubectl`;
            this.warnings.push({
              offset: offsets.get(name) ?? offset,
              message,
              remedy: 'put << first in its map',
            });
          }
          fields.set(name, field);
          offsets.set(name, at);
        }
        continue;
      }
      if (written.has(key)) {
        const same = sameData(fields.get(key), value);
        firstRepeat ??= [key, offset];
        if (!same && depth === 0 && /^(apiVersion|kind|metadata)$/.test(key))
          throw runTogether(...firstRepeat);
        this.#noteRepeat(key, offset, same);
      }
      written.add(key);
      fields.set(key, value);
      offsets.set(key, offset);
    }
    const map = Object.fromEntries(fields);
    this.#offsets.set(map, offsets);
    return map;
  }

  #keyOf(node: ParsedNode, depth: number): string {
    const key = this.#valueOf(node, depth);
    const [offset] = node.range;
    // JSON that holds this key changes the prototype of whatever object it is later assigned into.
    if (key === '__proto__') throw new Unreadable(offset, 'a key cannot be "__proto__"', 'rename it');
    if (typeof key !== 'object') return String(key);
    const remedy = 'put it in quotes; if it is a {{ template }}, render that first or quote the whole value';
    throw new Unreadable(offset, 'a key must be text', remedy);
  }

  /** In a list of maps to merge the first wins, so it comes last. */
  #merged(value: unknown, offset: number): [string, unknown, number][] {
    return (Array.isArray(value) ? value.toReversed() : [value]).flatMap((map) => {
      if (!isFields(map))
        throw new Unreadable(offset, '<< can merge only maps', 'give it the alias of a map');
      return Object.entries(map).map(([key, field]): [string, unknown, number] => [
        key,
        field,
        this.offsetOf(map, [key]) ?? offset,
      ]);
    });
  }
}
