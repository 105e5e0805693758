import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';

test('the check on imports names each one that points the wrong way, and no other', () => {
  const root = mkdtempSync(join(tmpdir(), 'sluice-imports-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const files = {
    'functions/tick.ts': "import '../lib/lambda/tick.ts';\nawait import('../lib/dashboard/page.ts');",
    'lib/core/plan.ts': "import type { Cluster } from '../cluster/cluster.ts';\nimport fs from 'node:fs';",
    'lib/reconcile/step/apply.ts': "import { plan } from '../core/plan.ts';",
    'lib/local/embedded/api.ts': "export * from '../../core/plan.ts';",
  };
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  const { status, stderr } = spawnSync(process.execPath, ['--import', 'tsx', 'infra/imports.ts', root], {
    encoding: 'utf8',
  });
  expect(status).toBe(1);
  expect(stderr.match(/\S+ must not import \S+(?=: )/g).sort()).toEqual([
    'functions/tick.ts must not import lib/dashboard/page.ts',
    'lib/core/plan.ts must not import lib/cluster/cluster.ts',
    'lib/core/plan.ts must not import node:fs',
    'lib/local/embedded/api.ts must not import lib/core/plan.ts',
  ]);
});
