// Checks that imports point one way, types included. It exits 1, naming each import that does not and each circle.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, posix, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const CORE_PARTS = [
  'kube/',
  'api/',
  'model/',
  'analysis/',
  'governor/',
  'routers/',
  'strategy/',
  'validate/',
  'snapshot/',
  'manifest/',
  'routes/',
  'workload/',
  'waves/',
  'gates/',
  'release/',
  'record/',
  'status/',
  'rest.ts',
  'plans/',
  'plan.ts',
  'handover/',
  'view/',
];

/** From the bottom up. A file may import its own rung, and any before it. */
const LADDER = [
  ...CORE_PARTS.map((part) => `lib/core/${part}`),
  'lib/cluster/',
  'lib/metrics/',
  'lib/reconcile/',
  'lib/operations/',
  'lib/lambda/',
  'lib/deploy/',
  'lib/local/',
  'lib/dashboard/',
  'lib/cli/',
  'functions/',
];

/** Narrower rules: what the files in a folder may not import, and why. */
const BANS: readonly { from: string; to: RegExp; why: string }[] = [
  {
    from: 'functions',
    to: /^lib\/(cli|dashboard|deploy|local)\//,
    why: 'it would enter the function bundles',
  },
  {
    from: 'lib/core',
    to: /^node:(?!crypto$|util$|buffer$)|^@(aws-sdk|smithy|kubernetes|middy)\//,
    why: 'core is pure',
  },
  {
    from: 'lib/local/embedded',
    to: /^lib\/(lambda|operations|reconcile|core\/(?!kube\/kube\.ts))/,
    why: 'the embedded cluster shares no logic with what it tests',
  },
];

const isProduct = (path: string): boolean => /^(lib|functions)\//.test(path);
const rungOf = (path: string): number => LADDER.findIndex((rung) => path.startsWith(rung));

function faultOf(file: string, imported: string): string | undefined {
  const ban = BANS.find(({ from, to }) => file.startsWith(`${from}/`) && to.test(imported));
  if (ban) return ban.why;
  if (/^(test|bench|infra)\//.test(imported)) return 'that is not part of the product';
  const [own, other] = [rungOf(file), rungOf(imported)];
  return own >= 0 && other > own ? `${LADDER[other]} is above ${LADDER[own]} on the ladder` : undefined;
}

const root = resolve(process.argv[2] ?? fileURLToPath(new URL('..', import.meta.url)));
const files = ['functions', 'lib', 'infra', 'bench', 'test']
  .filter((top) => existsSync(join(root, top)))
  .flatMap((top) =>
    readdirSync(join(root, top), { recursive: true, encoding: 'utf8' })
      .filter((name) => /\.tsx?$/.test(name))
      .map((name) => `${top}/${name}`),
  )
  .sort();

/** A bundler would miss the imports of types, which couple parts just as much. */
function importsOf(file: string): string[] {
  const found = readFileSync(join(root, file), 'utf8').matchAll(
    /\b(?:from|import)\s*\(?\s*'((?:\.|@|node:)[^']*)'/g,
  );
  return [...found].map(([, name = '']) =>
    name.startsWith('.') ? posix.join(posix.dirname(file), name) : name,
  );
}

const imports = new Map(files.map((file) => [file, importsOf(file)]));
const walked = new Set<string>();

/** `path` holds the files by way of which this one was reached. */
function circlesFrom(file: string, path: readonly string[]): string[] {
  if (path.includes(file))
    return [`these files import each other: ${[...path.slice(path.indexOf(file)), file].join(' → ')}`];
  if (walked.has(file)) return [];
  walked.add(file);
  return [...new Set(imports.get(file))].flatMap((imported) => circlesFrom(imported, [...path, file]));
}

function faultsOf(file: string): string[] {
  if (rungOf(file) < 0) return [`${file} is on no rung of the ladder; add its folder to infra/imports.ts`];
  return (imports.get(file) ?? []).flatMap((imported) => {
    const fault = faultOf(file, imported);
    return fault ? `${file} must not import ${imported}: ${fault}` : [];
  });
}

const faults = [
  ...files.filter(isProduct).flatMap(faultsOf),
  ...files.flatMap((file) => circlesFrom(file, [])),
];
for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
