// Bundles the four functions, their zips and the CLI into dist/, or into the folder given as an argument.
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type BuildOptions, build, type OutputFile, type Plugin, type PluginBuild } from 'esbuild';
import { assetsOf } from '../lib/dashboard/assets.ts';
import { FUNCTION_NAMES, type FunctionName } from '../lib/deploy/stack/functions.ts';
import { deferredLibraries, REQUIRED_BUILTINS } from './deferred.ts';
import { zipOf } from './zip.ts';

const root = fileURLToPath(new URL('..', import.meta.url));
const dist = resolve(process.argv[2] ?? join(root, 'dist'));

/** Dependencies written as CommonJS ask for Node's own modules with `require`. */
const REQUIRE = "import{createRequire as __cr}from'node:module';const require=__cr(import.meta.url);";

const COMMON: BuildOptions = {
  absWorkingDir: root,
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  // Only the SDK's ES modules can be tree-shaken.
  mainFields: ['module', 'main'],
  // The demo plays the files in examples/.
  loader: { '.yaml': 'text' },
  minify: true,
  sourcemap: true,
  sourcesContent: false,
  logLevel: 'warning',
};

/** Bundles the dashboard's page now, and puts its text in place of the module that would do so at run time. */
const PAGE: Plugin = {
  name: 'dashboard-page',
  setup: ({ onLoad }: PluginBuild): void =>
    onLoad({ filter: /lib[\\/]dashboard[\\/]assets\.ts$/ }, async () => ({
      contents: `export const assetsOf = async () => (${JSON.stringify(await assetsOf())});`,
    })),
};

const DEPLOY: BuildOptions = {
  entryPoints: ['lib/cli/deploy/command.ts'],
  outfile: join(dist, 'deploy', 'command.mjs'),
  banner: { js: REQUIRE },
};

/** Node parses a whole bundle before it runs any of it, so the SDK clients that only a deploy needs are kept apart. */
const DEPLOY_APART: Plugin = {
  name: 'deploy-apart',
  setup: ({ onResolve }: PluginBuild): void =>
    onResolve({ filter: /\/deploy\/command\.ts$/ }, () => ({ path: './deploy/command.mjs', external: true })),
};

const CLI_ENTRY = 'lib/cli/main.ts';
const entryOf = (name: FunctionName): string => `functions/${name}.ts`;

const QUICK_START = [
  await deferredLibraries({
    ...COMMON,
    entryPoints: [CLI_ENTRY, ...FUNCTION_NAMES.map(entryOf)],
    plugins: [DEPLOY_APART],
  }),
  REQUIRED_BUILTINS,
];

const CLI: BuildOptions = {
  entryPoints: [CLI_ENTRY],
  outfile: join(dist, 'sluice.mjs'),
  banner: { js: `#!/usr/bin/env node\n${REQUIRE}` },
  plugins: [PAGE, DEPLOY_APART, ...QUICK_START],
};

/** A process that starts during a build finds the old file or the new, never half of one. */
async function replaceFile(path: string, contents: Uint8Array): Promise<void> {
  const draft = `${path}.${process.pid}.tmp`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(draft, contents, { mode: path === CLI.outfile ? 0o755 : 0o644 });
  await rename(draft, path);
}

async function bundle(options: BuildOptions): Promise<OutputFile[]> {
  const { outputFiles } = await build({ ...COMMON, ...options, write: false });
  await Promise.all(outputFiles.map(({ path, contents }) => replaceFile(path, contents)));
  return outputFiles;
}

async function bundleFunction(name: FunctionName): Promise<void> {
  const files = await bundle({
    entryPoints: [entryOf(name)],
    outfile: join(dist, 'functions', `${name}.mjs`),
    banner: { js: REQUIRE },
    plugins: QUICK_START,
  });
  const entries = files.map(({ path, contents }) => [`dist/functions/${basename(path)}`, contents] as const);
  await replaceFile(join(dist, 'functions', `${name}.zip`), zipOf(entries));
}

for (const result of await Promise.allSettled([
  ...FUNCTION_NAMES.map(bundleFunction),
  ...[CLI, DEPLOY].map(bundle),
])) {
  if (result.status === 'fulfilled') continue;
  // esbuild has printed its own errors.
  if (!('errors' in result.reason)) console.error(result.reason);
  process.exitCode = 1;
}
