/** The releases that would be left as they are, in clusters that a stack is to stop managing. */
import type { EksAddress } from '../../cluster/eks/address.ts';
import { messageOf } from '../../cluster/failures.ts';
import type { RolloutView } from '../../core/model/view.ts';
import { percentText } from '../../core/view/explanation.ts';
import { phaseOf } from '../../core/view/labels.ts';
import type { Shell } from '../shell.ts';
import { type Line, type Span, tableOf, toned } from '../terminal/text.ts';
import { isBackOnStable } from '../verdict.ts';

/** The only gates that a Healthy release has are those of its bake. */
const isBaking = ({ phase, waitingFor }: RolloutView): boolean =>
  phase === 'Healthy' && waitingFor.some(({ kind }) => kind === 'gate');

const isUnfinished = (view: RolloutView): boolean =>
  view.phase === 'Progressing' || view.phase === 'Paused' || isBaking(view) || !isBackOnStable(view);

function rowOf(cluster: string, view: RolloutView): Span[] {
  const traffic = view.revisions.find(({ revision }) => revision === view.revision)?.traffic ?? 0;
  const state = isBaking(view) ? 'Baking' : phaseOf(view);
  return [
    `${cluster}/${view.namespace}/${view.name}`,
    state,
    `revision ${view.revision} has ${percentText(traffic)} of the traffic`,
  ];
}

/** It asks the stack's own API, which reaches private clusters and other accounts, and knows its instance id. */
export async function unfinishedLines(
  shell: Shell,
  api: string | undefined,
  clusters: readonly EksAddress[],
): Promise<Line[]> {
  if (!api || clusters.length === 0) return [];
  async function rowsIn({ alias: cluster }: EksAddress): Promise<Span[][]> {
    try {
      const views = await (await shell.open({ api, cluster })).list();
      return views.filter(isUnfinished).map((view) => rowOf(cluster, view));
    } catch (error) {
      return [[cluster, toned('yellow', 'Unknown'), `its Rollouts could not be read: ${messageOf(error)}`]];
    }
  }
  const rows = (await Promise.all(clusters.map(rowsIn))).flat();
  if (rows.length === 0) return ['', 'No Rollout is in mid-release.'];
  return [
    '',
    toned('yellow', 'These would be left in mid-release, with their traffic as it is:'),
    ...tableOf(rows, '  '),
    'Finish or abort them first. Afterwards, `sluice wait` and `sluice abort` still work with --context.',
  ];
}
