import { Composer, CST, type Document, Lexer, Parser } from 'yaml';
import { overLimit, Unreadable } from './finding.ts';
import { MAX_DEPTH, MAX_DOCUMENTS, MAX_NODES, MAX_TOKENS } from './limits.ts';

/**
 * Scalars and repeated keys are left to `Values`. The library's check of keys takes quadratic time: it makes a map of
 * 19,900 keys nine times as slow to parse.
 */
const OPTIONS = {
  schema: 'failsafe',
  uniqueKeys: false,
  resolveKnownTags: false,
  prettyErrors: false,
} as const;

/** Up to here, a bad escape waits its turn behind the faults above it, which may be its cause. */
const MOST_BAD_ESCAPES = 1000;

/** The lexer's own signals, which are not in the text. */
const MARKERS = new Set(['scalar', 'doc-mode', 'flow-error-end']);
const NODE_TOKENS = new Set([
  ...['scalar', 'single-quoted-scalar', 'double-quoted-scalar', 'alias'],
  ...['flow-map-start', 'flow-seq-start', 'seq-item-ind', 'explicit-key-ind'],
]);

export const tooDeep = (offset: number): Unreadable =>
  overLimit(offset, `${MAX_DEPTH} levels of nesting`, 'look for an unclosed bracket');
export const tooMany = (offset: number, remedy?: string): Unreadable =>
  overLimit(offset, `${MAX_NODES} keys and values`, remedy);

/**
 * Where each value starts in a stream of JSON objects, such as `jq` prints, which kubectl reads and YAML forbids.
 * Anything else is one piece.
 */
function startsOf(text: string): number[] {
  const starts = [0];
  if (!/^\s*\{\s*"/.test(text)) return starts;
  const next = /\s*(?=\{)/y;
  for (let at = 0, depth = 0, inString = false; at < text.length; at++) {
    const char = text[at];
    if (inString && char === '\\') at++;
    else if (char === '"') inString = !inString;
    else if (!inString && char === '{') depth++;
    else if (!inString && char === '}' && --depth === 0) {
      next.lastIndex = at + 1;
      if (!next.test(text)) break;
      starts.push(next.lastIndex);
    }
  }
  return starts;
}

/**
 * The library has no limits: it takes 500 MB to parse a list of 1 MiB, and over 130 MB to list the faults in 1 MiB of
 * bad escapes. Counting costs a fraction of that, so such text is refused before anything is built.
 */
export function excessIn(text: string): Unreadable | undefined {
  if (text.length <= MAX_NODES) return undefined;
  let [nodes, tokens, offset, badEscapes] = [0, 0, 0, 0];
  let previous = '';
  let firstBadEscape: Unreadable | undefined;
  const onError = (at: number, code: string, message: string): void => {
    if (code !== 'BAD_DQ_ESCAPE') return;
    firstBadEscape ??= faultOf(text, at, code, message);
    badEscapes++;
  };
  for (const lexeme of new Lexer().lex(text)) {
    const type = CST.tokenType(lexeme) ?? '';
    if (NODE_TOKENS.has(type) && ++nodes > MAX_NODES) return tooMany(offset);
    if (++tokens > MAX_TOKENS) return overLimit(offset, `${MAX_TOKENS} words, marks, spaces and line ends`);
    // After the marker of a scalar, a quote is only the first character of a block of text.
    if (type === 'double-quoted-scalar' && previous !== CST.SCALAR) {
      CST.resolveAsScalar({ type, source: lexeme, offset, indent: 0 }, true, onError);
      if (badEscapes > MOST_BAD_ESCAPES) return firstBadEscape;
    }
    if (!MARKERS.has(type)) offset += lexeme.length;
    previous = lexeme;
  }
  return undefined;
}

/**
 * `parseAllDocuments` runs these same stages with no way to stop between them, and 30,000 opening brackets overflow
 * its stack, which can abort the process. Here depth is checked token by token, so nothing deep is ever built.
 */
function* tokensOf(text: string): Generator<CST.Token> {
  const starts = startsOf(text);
  for (const [index, start] of starts.entries()) {
    const parser = new Parser();
    parser.offset = start;
    for (const lexeme of new Lexer().lex(text.slice(start, starts[index + 1]))) {
      if (parser.stack.length > MAX_DEPTH + 2) throw tooDeep(parser.offset);
      yield* parser.next(lexeme);
    }
    yield* parser.end();
  }
}

function remedyFor(code: string, line: string): string {
  if (/^(<{7}|={7}|>{7})/.test(line)) return 'resolve the merge conflict';
  if (/^\s*```/.test(line)) return 'remove the lines of ``` that came from Markdown';
  if (/^\s*\/[/*]/.test(line)) return 'remove the comment: JSON has none, and those of YAML start with #';
  if (line.includes('{{')) return 'render the template first, or put the value in quotes';
  if (line.includes('\u00a0')) return 'replace the no-break spaces with ordinary ones';
  if (code === 'TAB_AS_INDENT') return 'indent with spaces';
  if (code === 'MISSING_CHAR') return 'check quotes, brackets, colons and indentation here and just above';
  return 'check the indentation, and put any value that holds ": " or starts with a symbol in quotes';
}

function faultOf(text: string, offset: number, code: string, message: string): Unreadable {
  const line = text.slice(text.lastIndexOf('\n', offset - 1) + 1, offset + 200).split('\n')[0] ?? '';
  const cause = message.slice(0, 120).replace(/\p{C}/gu, ' ');
  return new Unreadable(offset, `this is not valid YAML or JSON: ${cause}`, remedyFor(code, line));
}

/** The library makes an Error of every fault. For 200,000 stray commas, that is 190 MB with stacks and 70 MB without. */
function composed(composer: Composer, token: CST.Token): Document.Parsed[] {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    // Each document is ended at once, so that a fault in the next is counted against the next.
    return [...composer.next(token), ...composer.end()];
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** Throws `Unreadable` at the first fault. */
export function* documentsOf(text: string): Generator<Document.Parsed> {
  const composer = new Composer(OPTIONS);
  let documents = 0;
  for (const token of tokensOf(text)) {
    if (token.type === 'error') throw faultOf(text, token.offset, '', token.message);
    if (token.type === 'doc-end') {
      const stray = token.end?.find(({ type }) => !['space', 'comment', 'newline'].includes(type));
      if (stray) throw faultOf(text, stray.offset, '', 'text follows the ... that ends a document');
    } else if (token.type === 'document' || token.type === 'directive') {
      if (++documents > MAX_DOCUMENTS) throw overLimit(token.offset, `${MAX_DOCUMENTS} documents`);
      const [document] = composed(composer, token);
      const [error] = (document ?? composer.streamInfo()).errors;
      if (error) throw faultOf(text, error.pos[0], error.code, error.message);
      if (document) yield document;
    }
  }
}
