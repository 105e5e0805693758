import { DEADLINE } from '../../lib/core/kube/keys.ts';
import { instantOf, type ReplicaSet } from '../../lib/core/kube/kube.ts';
import { inTurn } from '../arena.ts';
import { cellsOf, type Line, latencyOf, millis } from '../figures.ts';
import type { Lab } from '../lab.ts';
import { isResize } from '../observer.ts';
import { blueGreen, namesOf } from '../workloads.ts';

const DELAY_SECONDS = 5;

export async function deadline(lab: Lab): Promise<Line[]> {
  const names = namesOf(lab.options.samples);
  const results = await inTurn(
    lab,
    async (arena) => {
      const { observer, namespace } = arena;
      await arena.deploy(names.map((name) => blueGreen(namespace, name, 1, DELAY_SECONDS)));
      const deadlines = new Map<string, number>();
      const lateMs: number[] = [];
      observer.onChange((change) => {
        const { metadata, spec } = change.object as ReplicaSet;
        // Argo removes the annotation in a write of its own.
        const at = instantOf(metadata.annotations?.[DEADLINE]) ?? deadlines.get(metadata.name);
        if (at !== undefined) deadlines.set(metadata.name, at);
        // With no deadline at all, it counts as infinitely early.
        if (isResize(change) && spec.replicas === 0)
          lateMs.push(change.at - (at ?? Number.POSITIVE_INFINITY));
      });
      await arena.release(names, 1);
      await observer.until('every old revision is scaled down', () => lateMs.length >= names.length);
      return lateMs;
    },
    { label: 'deadline' },
  );
  return [
    {
      measure: 'scale-down after its deadline',
      cells: cellsOf(
        results,
        (lateMs) => `${latencyOf(lateMs)}; earliest ${millis(Math.min(...lateMs.flat()))}`,
      ),
      target: 'never early; within 2 s',
      met: results.sluice?.flat().every((ms) => ms >= 0 && ms <= 2000),
    },
  ];
}
