import { lint as lintBytes } from '../../core/manifest/lint.ts';
import { countText } from '../../core/view/explanation.ts';
import { EXIT } from '../exit.ts';
import { warningOf } from '../failure.ts';
import { readFiles } from '../files.ts';
import { findingText } from '../manifests.ts';
import type { Shell } from '../shell.ts';
import { type Output, show } from '../terminal/data.ts';
import { hanging, toned } from '../terminal/text.ts';

export async function lint(shell: Shell, paths: string[], options: Output): Promise<number> {
  const files = (await readFiles(shell, paths)).map(({ name, bytes }) => ({ name, ...lintBytes(bytes) }));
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
