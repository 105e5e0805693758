import type { RolloutView } from '../../core/model/view.ts';
import { percentText } from '../../core/view/explanation.ts';
import { phaseOf, strategyOf } from '../../core/view/labels.ts';
import { spanText } from '../../core/view/time.ts';
import { EXIT } from '../exit.ts';
import { type Connection, isFleet } from '../options.ts';
import type { Shell } from '../shell.ts';
import { lastCommandOf, markOf, outcomeMarkOf, ROLE_TONES, stepOf } from '../show/marks.ts';
import { recordLines } from '../show/record.ts';
import { type Output, show } from '../terminal/data.ts';
import { hanging, headingsOf, type Span, tableOf, toned } from '../terminal/text.ts';

export async function list(
  shell: Shell,
  options: Connection & Output & { allNamespaces?: boolean },
): Promise<number> {
  if (isFleet(options)) return (await import('../fleet/see.ts')).listFleet(shell, options);
  const client = await shell.open(options);
  const namespace = options.allNamespaces ? undefined : client.namespace;
  const rollouts = await client.list(namespace);
  if (rollouts.length === 0 && !options.output) {
    shell.terminal.note([
      namespace ? `No Rollouts in namespace ${namespace}. Add -A to list every namespace.` : 'No Rollouts.',
    ]);
    return EXIT.ok;
  }
  const headings = headingsOf('NAMESPACE', 'NAME', 'STRATEGY', 'PHASE', 'REV', 'STEP', 'TRAFFIC', 'PODS');
  const rows = [headings, ...rollouts.map(rowOf)].map((row) => row.slice(namespace ? 1 : 0));
  // Too wide a row runs on, as in kubectl: its last cell alone on a line would read worse.
  const lines = tableOf(rows).map(({ lead, body }) => hanging([...lead, ...body]));
  show(shell.terminal, options, { rollouts }, lines);
  return EXIT.ok;
}

function rowOf(view: RolloutView): Span[] {
  const phase = phaseOf(view);
  const current = view.revisions.find(({ revision }) => revision === view.revision);
  const total = (field: 'available' | 'size'): number =>
    view.revisions.reduce((sum, each) => sum + each[field], 0);
  return [
    view.namespace,
    view.name,
    strategyOf(view),
    markOf(phase, phase),
    String(view.revision),
    stepOf(view) ?? '-',
    percentText(current?.traffic ?? 0),
    `${total('available')}/${total('size')}`,
  ];
}

export async function history(shell: Shell, name: string, options: Connection & Output): Promise<number> {
  const client = await shell.open(options);
  const view = await client.view({ namespace: client.namespace, name });
  const { revisions, lastCommand, record, observedAt } = view;
  const rows = revisions.map((each) => [
    String(each.revision),
    toned(ROLE_TONES[each.role], each.role),
    outcomeMarkOf(each) ?? '-',
    `${each.available}/${each.size}`,
    percentText(each.traffic),
    each.createdAt ? spanText(each.createdAt, observedAt) : '-',
    each.images.join(', '),
  ]);
  const headings = headingsOf('REVISION', 'ROLE', 'OUTCOME', 'PODS', 'TRAFFIC', 'AGE', 'IMAGES');
  const command = lastCommand ? ['', hanging([toned('dim', 'Last command: ')], ...lastCommandOf(view))] : [];
  const lines = [...tableOf([headings, ...rows]), ...recordLines(record), ...command];
  show(shell.terminal, options, { revisions, lastCommand, record }, lines);
  return EXIT.ok;
}
