import { build } from 'esbuild';
import { expect, test } from 'vitest';

test('no function loads a provider, or the CloudWatch client, before it measures', async () => {
  const entryPoints = ['abort', 'promote', 'tick', 'onManifestChange'].map((name) => `functions/${name}.ts`);
  const options = {
    entryPoints,
    bundle: true,
    platform: 'node',
    format: 'esm',
    packages: 'external',
  } as const;
  const { metafile } = await build({ ...options, outdir: 'unwritten', write: false, metafile: true });
  const loaded = new Set(entryPoints);
  for (const file of loaded) {
    for (const { kind, path } of metafile.inputs[file]?.imports ?? [])
      if (kind !== 'dynamic-import') loaded.add(path);
  }
  expect([...loaded].filter((path) => /lib\/metrics|client-cloudwatch/.test(path)).sort()).toEqual([
    'lib/metrics/access.ts',
    'lib/metrics/exchange.ts',
    'lib/metrics/policy.ts',
  ]);
});
