import type { Deps } from '../deps.ts';
import type { Env } from '../env.ts';
import { settingsOf } from '../settings.ts';
import { awsDeps } from './deps.ts';

/** Adds what only `onManifestChange` uses. Kept apart so that the other bundles do not carry these clients. */
export function manifestDeps(env: Env): Deps {
  const deps = awsDeps(env);
  const { stack } = settingsOf(env);
  return {
    ...deps,
    readFile: async (bucket, key, signal) => (await import('./s3.ts')).readFile(bucket, key, signal),
    lastSweep: stack
      ? async (cluster) => (await import('./last-sweep.ts')).lastSweep(stack, cluster, deps.clock.now())
      : undefined,
  };
}
