import { type BuildOptions, build, type Plugin, type PluginBuild } from 'esbuild';

/** Needed by few invocations. Together they are over half of a function's bundle. */
const LIBRARIES = /^(re2js|yaml|@kubernetes\/client-node\/dist\/config\.js|@aws-lambda-powertools\/metrics)$/;
const NAMESPACE = 'deferred';

async function moduleOf(library: string, options: BuildOptions): Promise<string> {
  const names = Object.keys(await import(library)).filter((name) => /^(?!default$)\w+$/.test(name));
  const { outputFiles } = await build({
    ...options,
    stdin: { contents: `export { ${names} } from '${library}';`, resolveDir: options.absWorkingDir },
    format: 'cjs',
    sourcemap: false,
    write: false,
  });
  return `
    import { createRequire } from 'node:module';
    let loaded;
    export function load() {
      if (loaded) return loaded;
      const module = { exports: {} };
      new Function('module', 'exports', 'require', ${JSON.stringify(outputFiles[0]?.text)})(
        module, module.exports, createRequire(import.meta.url));
      return (loaded = module.exports);
    }
    export const names = ${JSON.stringify(names)};`;
}

/** CommonJS, because only there can an export be a getter. */
const facadeOf = (library: string): string => `
  const { load, names } = require(${JSON.stringify(`${NAMESPACE}:${library}`)});
  for (const name of names) Object.defineProperty(exports, name, { enumerable: true, get: () => load()[name] });`;

/**
 * Node parses a whole bundle before it runs any of it, even the parts behind `import()`, and that is most of a cold
 * start. So these libraries travel as text, and each is compiled when one of its exports is first used.
 */
export function deferredLibraries(options: BuildOptions): Plugin {
  const modules = new Map<string, Promise<string>>();
  function setup({ onResolve, onLoad }: PluginBuild): void {
    onResolve({ filter: LIBRARIES }, ({ path }) => ({ path, namespace: 'facade' }));
    onLoad({ filter: LIBRARIES, namespace: 'facade' }, ({ path }) => ({ contents: facadeOf(path) }));
    onResolve({ filter: /^deferred:/ }, ({ path }) => ({
      path: path.slice(NAMESPACE.length + 1),
      namespace: NAMESPACE,
    }));
    onLoad({ filter: LIBRARIES, namespace: NAMESPACE }, async ({ path }) => {
      if (!modules.has(path)) modules.set(path, moduleOf(path, options));
      return { contents: await modules.get(path) };
    });
  }
  return { name: 'deferred-libraries', setup };
}
