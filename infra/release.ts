// `npm run release`: builds what a version ships into release/.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { FUNCTION_NAMES } from '../lib/deploy/stack/functions.ts';
import { VERSION } from '../lib/operations/version.ts';
import { zipOf } from './zip.ts';

const root = fileURLToPath(new URL('..', import.meta.url));
const folder = join(root, 'release');
const terraform = join(root, 'infra', 'terraform');

// Only what Git tracks: beside the module there may be a state file, with secrets in it.
const sources = execFileSync('git', ['ls-files', '-z'], { cwd: terraform, encoding: 'utf8' })
  .split('\0')
  .filter(Boolean)
  .map((path) => [path, readFileSync(join(terraform, path))] as const);

for (const stale of [folder, join(root, 'dist')]) rmSync(stale, { recursive: true, force: true });
mkdirSync(folder);
// Packing runs the build.
execFileSync('npm', ['pack', '--ignore-scripts=false', '--loglevel=warn', '--pack-destination', folder], {
  cwd: root,
  stdio: ['ignore', 'ignore', 'inherit'],
});

const zips = FUNCTION_NAMES.map(
  (name) => [`${name}.zip`, readFileSync(join(root, 'dist', 'functions', `${name}.zip`))] as const,
);
for (const [name, contents] of zips) writeFileSync(join(folder, name), contents);
writeFileSync(
  join(folder, `sluice-terraform-${VERSION}.zip`),
  zipOf([...sources, ...zips.map(([name, contents]) => [`functions/${name}`, contents] as const)]),
);

const sums = readdirSync(folder)
  .sort()
  .map(
    (name) =>
      `${createHash('sha256')
        .update(readFileSync(join(folder, name)))
        .digest('hex')}  ${name}\n`,
  )
  .join('');
writeFileSync(join(folder, 'SHA256SUMS'), sums);
console.log(`${sums}Sluice ${VERSION} is in release/.`);
