import { MAX_BYTES, MAX_TOKENS } from '../../../lib/core/manifest/limits.ts';
import { lint } from '../../../lib/core/manifest/lint.ts';

// Inputs past a limit, or as costly as the limits allow. As a script, it lints each and prints what that took.

const filled = (piece: string, start = '') => start + piece.repeat((MAX_BYTES - 1000) / piece.length);
const times = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => line(index)).join('');

const SERVICE = 'apiVersion: v1\nkind: Service\nmetadata: {name: web}\n';
const ROLLOUT = 'apiVersion: argoproj.io/v1alpha1\nkind: Rollout\nmetadata: {name: web}\n';

/** Each makes its text only when asked, and comes with what its refusal must say. */
export const OVERSIZED: Record<string, [() => string, RegExp]> = {
  'one byte too many': [() => '#'.repeat(MAX_BYTES + 1), /limit of 1 MiB/],
  'too many objects': [() => `${SERVICE}---\n`.repeat(501), /limit of 500 objects/],
  'too many items in a List': [() => `kind: List\nitems: [${'{},'.repeat(501)}]`, /limit of 500 objects/],
  'too many empty documents': [() => '---\n'.repeat(2001), /limit of 2000 documents/],
  'too many JSON objects in a stream': [() => '{"a":1}'.repeat(501), /limit of 500 objects/],
  'nested brackets': [() => '['.repeat(30_000), /limit of 100 levels/],
  'nested braces': [() => '{"a":'.repeat(15_000), /limit of 100 levels/],
  'nested dashes': [() => '- '.repeat(30_000), /limit of 100 levels/],
  'nested indents': [() => times(1000, (depth) => `${' '.repeat(depth)}a:\n`), /limit of 100 levels/],
  'nesting through aliases': [
    () => `a0: &a0 []\n${times(200, (n) => `a${n + 1}: &a${n + 1} [*a${n}]\n`)}`,
    /limit of 100 levels/,
  ],
  'aliases of aliases': [
    () => `a0: &a0 x\n${times(30, (n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]\n`)}`,
    /limit of 40000 keys and values; use fewer aliases/,
  ],
  'merges of merges': [
    () => `a0: &a0 {x: 1}\n${times(30, (n) => `a${n + 1}: &a${n + 1} {<<: [*a${n}, *a${n}]}\n`)}`,
    /use fewer aliases/,
  ],
  'aliases of a long text': [
    () => `a: &a ${'x'.repeat(500_000)}\nb: [${'*a,'.repeat(1000)}]`,
    /limit of 4 MiB with aliases expanded/,
  ],
  'one alias too many, after as much as fits': [
    () => `a: &a\n${times(19_900, (n) => `  k${n}: 1\n`)}b: *a`,
    /use fewer aliases/,
  ],
  'a long flow list': [() => filled('1,', '['), /limit of 40000 keys and values/],
  'a long block list': [() => filled('- 1\n'), /limit of 40000 keys and values/],
  'many keys': [() => times(90_000, (n) => `k${n}: 1\n`), /limit of 40000 keys and values/],
  'many empty keys': [() => filled(':\n'), /limit of 200000 words/],
  'as many commas as fit': [() => `[${','.repeat(MAX_TOKENS - 10)}]`, /not valid YAML/],
  'many stray brackets': [() => ']'.repeat(30_000), /not valid YAML/],
  'many bad escapes': [() => `${filled('\\q', 'a: "')}"`, /not valid YAML/],
  'stray commas, then bad escapes': [
    () => `[${','.repeat(MAX_TOKENS - 10)}"${'\\q'.repeat(420_000)}"]`,
    /not valid YAML/,
  ],
  'a long line of digits': [() => filled('1', 'a: '), /apiVersion: is required/],
  'a long line of spaces': [() => `${filled(' ', 'a: b')}c`, /apiVersion: is required/],
  'carriage returns': [() => filled('\r'), /limit of 200000 words/],
  'blank lines before a bad byte': [() => `${filled(' \n')}\0\n---\n`, /control character/],
  'many misspelt fields': [
    () => `${ROLLOUT}spec:\n${times(5000, (n) => `  replica${n}: 1\n`)}`,
    /not a known field/,
  ],
  'many bad steps': [
    () => `${ROLLOUT}spec: {strategy: {canary: {steps: [${'1,'.repeat(10_000)}]}}}`,
    /must be a map/,
  ],
};

if (process.argv[1] === import.meta.filename) {
  for (const [name, [make]] of Object.entries(OVERSIZED)) {
    const bytes = Buffer.from(make());
    const started = performance.now();
    const [problem] = lint(bytes).problems;
    console.log(JSON.stringify({ name, ms: Math.round(performance.now() - started), problem }));
  }
}
