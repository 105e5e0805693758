import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { lint } from '../../../lib/core/manifest/lint.ts';
import { errorsIn } from './reading.ts';

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => /\.ya?ml$/.test(name))
    .sort()
    .map((name) => ({ name, text: readFileSync(join(folder, name), 'utf8') }));

test.each(filesIn(fileURLToPath(new URL('../../../examples', import.meta.url))))(
  'examples/$name is valid',
  ({ text }) => expect(errorsIn(text)).toEqual([]),
);

// The examples/ folder of a checkout of Argo Rollouts.
const { ARGO_EXAMPLES } = process.env;
const UNSUPPORTED = /^\s+(ambassador|apisix|appMesh|kayenta|plugin|skywalking|wavefront):/m;

describe.skipIf(!ARGO_EXAMPLES)("Argo's examples", () => {
  // A Helm chart holds no manifest until it is rendered.
  const files = ARGO_EXAMPLES ? filesIn(ARGO_EXAMPLES).filter(({ name }) => !name.startsWith('helm-')) : [];
  const refused = files.filter(({ text }) => UNSUPPORTED.test(text));

  test('are found', () => expect(files.length).toBeGreaterThan(refused.length));

  test.each(files.filter((file) => !refused.includes(file)))('$name passes unchanged', ({ text }) => {
    const kinds = text.match(/^kind: (Rollout|(Cluster)?AnalysisTemplate|AnalysisRun|Experiment)\b/gm) ?? [];
    expect(lint(Buffer.from(text))).toMatchObject({ problems: [], checked: kinds.length });
  });

  test.each(refused)('$name is refused by name', ({ text }) => {
    const [, field] = UNSUPPORTED.exec(text);
    expect(errorsIn(text)).toEqual([expect.stringContaining(`.${field}: is not supported by Sluice; use `)]);
  });
});
