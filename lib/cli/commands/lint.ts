import { type Lint, lintAll } from '../../core/manifest/lint.ts';
import { countText } from '../../core/view/explanation.ts';
import { destinationOf } from '../destination.ts';
import { EXIT } from '../exit.ts';
import { warningOf } from '../failure.ts';
import { readFiles } from '../files.ts';
import { findingText } from '../manifests.ts';
import type { Shell } from '../shell.ts';
import { type Output, show } from '../terminal/data.ts';
import { hanging, toned } from '../terminal/text.ts';

export async function lint(
  shell: Shell,
  paths: string[],
  options: Output & { cluster?: string },
): Promise<number> {
  const read = await readFiles(shell, paths);
  const lints = lintAll(
    read.map(({ bytes }) => bytes),
    destinationOf(options, shell.env),
  );
  const files = read.map(({ name }, index) => ({ name, ...(lints[index] as Lint) }));
  const lines = files.flatMap(({ name, problems, warnings, checked, onlyIn }) => {
    const tally =
      checked > 0 ? `${countText(checked, 'object')} checked` : 'but it has no object of the Rollout API';
    const proviso = onlyIn ? `, if applied to namespace ${onlyIn}, which its routes name` : '';
    return [
      ...problems.map((each) => hanging([toned('red', 'error: ')], findingText({ ...each, file: name }))),
      ...warnings.map((each) => warningOf(findingText({ ...each, file: name }))),
      ...(problems.length > 0 ? [] : [hanging([toned('green', 'valid: ')], `${name} (${tally})${proviso}`)]),
    ];
  });
  show(shell.terminal, options, { files }, lines);
  return files.some(({ problems }) => problems.length > 0) ? EXIT.failed : EXIT.ok;
}
