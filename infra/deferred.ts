/**
 * Node parses a whole bundle before it runs any of it, even what is behind `import()`, and that is much of a cold
 * start. So the large libraries travel in parts, and each part is compiled when it is first used. They are compressed,
 * since with source maps on, Node also walks through every character of the bundle.
 */
import { basename } from 'node:path';
import { deflateRawSync } from 'node:zlib';
import { type BuildOptions, build, type Plugin, type PluginBuild, transform } from 'esbuild';

/** Needed by few invocations. Together they are three quarters of a function's bundle. */
const LIBRARIES =
  /^(re2js|yaml|prom-client|csv-parse\/sync|@kubernetes\/client-node\/dist\/config\.js|@(aws-sdk|smithy|aws-lambda-powertools|exodus)\/.*)$/;

const stemOf = (library: string): string => library.replace(/\W+/g, '_');

const exportsOf = async (library: string): Promise<string[]> =>
  Object.keys(await import(library)).filter((name) => /^(?!default$)\w+$/.test(name));

/** CommonJS, because only there can an export be a getter. */
const facadeOf = (source: string, names: readonly string[]): string => `
  let loaded;
  for (const name of ${JSON.stringify(names)})
    Object.defineProperty(exports, name, { enumerable: true, get: () => (loaded ??= require('${source}'))[name] });`;

/** The bundler sees which parts this one needs, and keeps only those. */
const carrierOf = (name: string, code: string, needs: readonly string[]): string => `
  const parts = { ${needs.map((need) => `'${need}': () => require('part:${need}')`)} };
  const code = require('node:zlib').inflateRawSync(Buffer.from('${deflateRawSync(code).toString('base64')}', 'base64'));
  const run = require('node:vm').compileFunction(code.toString(), ['module', 'exports', 'require'], { filename: '${name}' });
  run(module, exports, (name) => (Object.hasOwn(parts, name) ? parts[name]() : require(name)));`;

/** The names that these programs take from each library, so that the rest can be shaken out. `import()` may take any. */
async function namesUsedBy(options: BuildOptions): Promise<Map<string, string[]>> {
  const plain = { packages: 'external', outdir: 'names', minify: false, sourcemap: false } as const;
  const { outputFiles } = await build({ ...options, ...plain, write: false });
  const imports = /^import (?:\{([^}]*)\}|[^"]*) from "(.+)";$|\bimport\("([^"]+)"\)/gm;
  const used = new Map<string, string[]>();
  for (const [, list, from, dynamic] of outputFiles.flatMap(({ text }) => [...text.matchAll(imports)])) {
    const library = from ?? dynamic ?? '';
    if (!LIBRARIES.test(library)) continue;
    if (from && list === undefined) throw new Error(`${library} is deferred, so import from it by name`);
    const names = list?.replace(/ as [\w$]+/g, '').match(/[\w$]+/g) ?? (await exportsOf(library));
    used.set(library, [...new Set([...(used.get(library) ?? []), ...names])]);
  }
  return used;
}

/** One build, so that the SDK's clients share their core. It splits where they share code, and at each `import()`. */
async function carriersOf(used: Map<string, string[]>, options: BuildOptions): Promise<Map<string, string>> {
  const entries: Plugin = {
    name: 'entries',
    setup({ onResolve, onLoad }: PluginBuild): void {
      onResolve({ filter: /^entry:/ }, ({ path }) => ({
        path: path.replace('entry:', ''),
        namespace: 'entry',
      }));
      onLoad({ filter: /./, namespace: 'entry' }, ({ path }) => ({
        contents: `export { ${used.get(path)} } from '${path}';`,
        resolveDir: options.absWorkingDir,
      }));
    },
  };
  const { outputFiles, metafile } = await build({
    ...options,
    entryPoints: [...used.keys()].map((library) => ({ in: `entry:${library}`, out: stemOf(library) })),
    plugins: [entries],
    splitting: true,
    outdir: 'parts',
    sourcemap: false,
    metafile: true,
    write: false,
  });
  const nameOf = (path: string): string => `./${basename(path)}`;
  const carriers = outputFiles.map(async ({ path, text }): Promise<[string, string]> => {
    // A getter cannot wait, so every import becomes a `require`.
    const { code } = await transform(text, {
      format: 'cjs',
      supported: { 'dynamic-import': false },
      minify: true,
    });
    const imports = metafile.outputs[`parts/${basename(path)}`]?.imports ?? [];
    const needs = new Set(imports.flatMap((each) => (each.external ? [] : nameOf(each.path))));
    return [nameOf(path), carrierOf(nameOf(path), code, [...needs])];
  });
  return new Map(await Promise.all(carriers));
}

/** For bundles of the entry points that these options name. */
export async function deferredLibraries(options: BuildOptions): Promise<Plugin> {
  const used = await namesUsedBy(options);
  const carriers = await carriersOf(used, options);
  function setup({ onResolve, onLoad }: PluginBuild): void {
    onResolve({ filter: LIBRARIES }, ({ path }) =>
      used.has(path) ? { path, namespace: 'facade' } : undefined,
    );
    onLoad({ filter: /./, namespace: 'facade' }, ({ path }) => ({
      contents: facadeOf(`part:./${stemOf(path)}.js`, used.get(path) ?? []),
    }));
    onResolve({ filter: /^part:/ }, ({ path }) => ({ path: path.replace('part:', ''), namespace: 'part' }));
    onLoad({ filter: /./, namespace: 'part' }, ({ path }) => ({ contents: carriers.get(path) }));
  }
  return { name: 'deferred-libraries', setup };
}

/** Their default export is more than a bag of names. */
const WHOLE_BUILTINS = /^node:(process|console|events|stream|module|assert.*)$/;

/**
 * Loads each of Node's modules on first use. To `import` one runs all its getters, and those of `node:http` alone load
 * the whole of `fetch`.
 */
export const REQUIRED_BUILTINS: Plugin = {
  name: 'required-builtins',
  setup({ onResolve, onLoad }: PluginBuild): void {
    onResolve({ filter: /^node:/ }, ({ path, kind }) =>
      kind === 'require-call' ? undefined : { path, namespace: 'builtin', sideEffects: false },
    );
    onLoad({ filter: /./, namespace: 'builtin' }, async ({ path }) => ({
      contents: WHOLE_BUILTINS.test(path)
        ? `module.exports = require('${path}');`
        : facadeOf(path, await exportsOf(path)),
    }));
  },
};
