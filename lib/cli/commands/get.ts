import { type Explanation, explanationOf } from '../../core/view/explanation.ts';
import type { Client, Name } from '../client/client.ts';
import { EXIT } from '../exit.ts';
import { follow } from '../follow.ts';
import { type Connection, isFleet } from '../options.ts';
import type { Shell } from '../shell.ts';
import { treeOf } from '../show/tree.ts';
import { changesOn, type Output, show } from '../terminal/data.ts';
import { hanging, type Line, toned } from '../terminal/text.ts';

export async function get(
  shell: Shell,
  name: string,
  options: Connection & Output & { watch?: boolean },
): Promise<number> {
  if (isFleet(options)) return (await import('../fleet/see.ts')).getFleet(shell, name, options);
  const client = await shell.open(options);
  const rollout = { namespace: client.namespace, name };
  if (options.watch) {
    await watch(shell, client, rollout, options);
  } else {
    const view = await client.view(rollout);
    show(shell.terminal, options, view, treeOf(view));
  }
  return EXIT.ok;
}

async function watch(shell: Shell, client: Client, name: Name, output: Output): Promise<void> {
  const { terminal } = shell;
  const changed = changesOn(terminal, output);
  for await (const { view } of follow(shell, client, name, { stepping: false })) {
    if (terminal.closed) return;
    changed(JSON.stringify({ ...view, observedAt: undefined }), view, treeOf(view));
  }
}

export async function explain(shell: Shell, name: string, options: Connection & Output): Promise<number> {
  const client = await shell.open(options);
  const explanation = explanationOf(await client.view({ namespace: client.namespace, name }), client.address);
  show(shell.terminal, options, explanation, explanationLines(explanation));
  return EXIT.ok;
}

export function explanationLines({
  headline,
  traffic,
  details,
  remedy,
  reasons,
  cautions = [],
}: Explanation): Line[] {
  const bullets = (texts: readonly string[]): Line[] => texts.map((text) => hanging(['  - '], text));
  const advice = (text?: string): Line[] => (text ? [hanging([toned('cyan', '  → ')], text)] : []);
  return [
    toned('bold', headline),
    ...(traffic ? [traffic] : []),
    ...bullets(details),
    ...advice(remedy),
    ...reasons.flatMap(({ subject, text, since, ends, details, remedy }) => {
      const sofar = since === 'for 0s' ? undefined : since?.replace(/^for (.*)/, '$1 so far');
      const times = [sofar, ends && `ends ${ends}`].filter(Boolean);
      return [
        '',
        [
          toned('yellow', `Waiting for ${subject}`),
          toned('dim', times.length ? ` (${times.join(', ')})` : ''),
        ],
        ...(text === subject || headline.includes(text) ? [] : [hanging(['  '], text)]),
        ...bullets(details),
        ...advice(remedy),
      ];
    }),
    ...cautions.flatMap((caution) => ['', hanging([toned('yellow', 'Caution: ')], caution)]),
  ];
}
