import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';

const ROOT = join(import.meta.dirname, '..', '..');
const page = readFileSync(join(ROOT, 'docs', 'settings.md'), 'utf8');
const source = ['lib', 'infra']
  .flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true }).map((name) => join(ROOT, folder, name)),
  )
  .flatMap((path) => (path.endsWith('.ts') ? [readFileSync(path, 'utf8')] : []))
  .join('\n');

test.each([
  ['setting', /\bSLUICE_[A-Z_]+/g],
  ['annotation', /(?<=['`])sluice\/[a-z-]+(?=['`])/g],
])('docs/settings.md has every %s in the code, and no other', (_, pattern) => {
  expect(new Set(page.match(pattern))).toEqual(new Set(source.match(pattern)));
});
