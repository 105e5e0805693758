import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';

/** What the check prints for a tree that it must refuse. */
function faultsIn(files) {
  const root = mkdtempSync(join(tmpdir(), 'sluice-imports-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [path, text] of Object.entries<string>(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  const { status, stderr } = spawnSync(process.execPath, ['--import', 'tsx', 'infra/imports.ts', root], {
    encoding: 'utf8',
  });
  expect(status).toBe(1);
  return stderr;
}

test('the check on imports names each one that points the wrong way, and no other', () => {
  const faults = faultsIn({
    'functions/tick.ts': "import '../lib/lambda/tick.ts';\nawait import('../lib/dashboard/page.ts');",
    'lib/core/plan.ts': "import type { Cluster } from '../cluster/cluster.ts';\nimport fs from 'node:fs';",
    'lib/core/governor/govern.ts': "import type { A } from '../release/a.ts';\nimport '../model/route.ts';",
    'lib/reconcile/apply.ts': "import { plan } from '../core/plan.ts';",
    'lib/local/embedded/api.ts': "export * from '../../core/plan.ts';",
  });
  expect(faults.match(/\S+ must not import \S+(?=: )/g).sort()).toEqual([
    'functions/tick.ts must not import lib/dashboard/page.ts',
    'lib/core/governor/govern.ts must not import lib/core/release/a.ts',
    'lib/core/plan.ts must not import lib/cluster/cluster.ts',
    'lib/core/plan.ts must not import node:fs',
    'lib/local/embedded/api.ts must not import lib/core/plan.ts',
  ]);
});

test.each(['lib/metrics', 'test/support'])(
  'a circle of files in %s is refused, even by way of a type',
  (folder) => {
    const faults = faultsIn({
      [`${folder}/a.ts`]: "import './b.ts';",
      [`${folder}/b.ts`]: "await import('./c.ts');",
      [`${folder}/c.ts`]: "import type { A } from './a.ts';",
    });
    const circle = ['a', 'b', 'c', 'a'].map((name) => `${folder}/${name}.ts`).join(' → ');
    expect(faults).toBe(`these files import each other: ${circle}\n`);
  },
);

test('a new part of core must be given its rung', () => {
  expect(faultsIn({ 'lib/core/quotas/pause.ts': '' })).toContain('lib/core/quotas/pause.ts is on no rung');
});
