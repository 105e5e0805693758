// Checks that imports point one way. It exits 1, naming each import that does not.
import { readdirSync, readFileSync } from 'node:fs';
import { join, posix, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

/** From the top down. A file may import its own folder, and any folder of a later layer. */
const LAYERS = [
  'functions',
  'lib/cli',
  'lib/dashboard',
  'lib/local',
  'lib/lambda',
  'lib/reconcile',
  'lib/metrics',
  'lib/cluster',
  'lib/core',
];

/** Narrower rules: what the files in a folder may not import, and why. */
const BANS: readonly { from: string; to: RegExp; why: string }[] = [
  { from: 'functions', to: /^lib\/(cli|dashboard|local)\//, why: 'it would enter the function bundles' },
  {
    from: 'lib/core',
    to: /^node:(?!crypto$|util$|buffer$)|^@(aws-sdk|smithy|kubernetes|middy)\//,
    why: 'core is pure',
  },
  {
    from: 'lib/local/embedded',
    to: /^lib\/(lambda|reconcile|core\/(?!kube\/kube\.ts))/,
    why: 'the embedded cluster shares no logic with what it tests',
  },
];

const layerOf = (path: string): number => LAYERS.findIndex((folder) => path.startsWith(`${folder}/`));

function faultOf(file: string, imported: string): string | undefined {
  const ban = BANS.find(({ from, to }) => file.startsWith(`${from}/`) && to.test(imported));
  if (ban) return ban.why;
  if (/^(test|bench|infra)\//.test(imported)) return 'that is not part of the product';
  const layer = layerOf(imported);
  return layer >= 0 && layer < layerOf(file) ? `imports go ${LAYERS.join(' → ')}` : undefined;
}

const root = resolve(process.argv[2] ?? fileURLToPath(new URL('..', import.meta.url)));
const files = ['functions', 'lib'].flatMap((top) =>
  readdirSync(join(root, top), { recursive: true, encoding: 'utf8' })
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => `${top}/${name}`),
);

/** A bundler would miss the imports of types, which couple layers just as much. */
function importsOf(file: string): string[] {
  const found = readFileSync(join(root, file), 'utf8').matchAll(
    /\b(?:from|import)\s*\(?\s*'((?:\.|@|node:)[^']*)'/g,
  );
  return [...found].map(([, name = '']) =>
    name.startsWith('.') ? posix.join(posix.dirname(file), name) : name,
  );
}

for (const file of files) {
  for (const imported of importsOf(file)) {
    const fault = faultOf(file, imported);
    if (!fault) continue;
    console.error(`${file} must not import ${imported}: ${fault}`);
    process.exitCode = 1;
  }
}
