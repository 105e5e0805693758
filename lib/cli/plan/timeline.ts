import type { RolloutView } from '../../core/model/view.ts';
import { countText, waitText } from '../../core/view/explanation.ts';
import { targetOf } from '../../core/view/labels.ts';

type RouteView = RolloutView['routes'][number];

export type Change = { text: string } & (
  | { kind: 'size'; replicaSet: string; from: number; to: number }
  | { kind: 'route'; route: RouteView }
  | { kind: 'gate'; gate: (typeof GATES)[number] }
  /** A guard or a bake, by the name in its answer. */
  | { kind: 'guard'; gate: string }
  | { kind: 'workload'; from: number; to: number }
  | { kind: 'background' }
  | { kind: 'healthy' }
);

export type Entry = Change & {
  /** Since the manifests were applied. */
  seconds: number;
  /** Percent, on the revision that is being released. */
  traffic: number;
  /** Of every revision and experiment. */
  pods: number;
};

/** A Rollout at one instant. */
export interface Frame {
  view: RolloutView;
  /** By ReplicaSet, with those of its experiments. */
  sizes: ReadonlyMap<string, number>;
  /** What `workloadRef` names, such as `Deployment web`. */
  workload?: { title: string; size: number };
  /** The AnalysisRuns and Experiments that it has made, by name. */
  checks: ReadonlyMap<string, keyof typeof CHECKS>;
}

const GATES = ['promote', 'unpause', 'pause', 'analysis', 'experiment'] as const;

/** By the slot that each has in a release. */
export const CHECKS = {
  BeforeRelease: 'the before-release hook',
  Step: 'the analysis of this step',
  PrePromotion: 'the pre-promotion analysis',
  PostPromotion: 'the post-promotion analysis',
  Background: 'the background analysis',
  Experiment: 'the experiment',
};

export function podsOf(frame: Frame | undefined): number {
  return [...(frame?.sizes.values() ?? [])].reduce((sum, size) => sum + size, 0);
}

export function entryOf(change: Change, frame: Frame, seconds: number): Entry {
  const { revisions, revision } = frame.view;
  const traffic = revisions.find((each) => each.revision === revision)?.traffic ?? 0;
  return { seconds, traffic, pods: podsOf(frame), ...change };
}

/** What one write did to sizes and routes. */
export function movesBetween(before: Frame | undefined, after: Frame): Change[] {
  const replicaSets = new Set([...(before?.sizes.keys() ?? []), ...after.sizes.keys()]);
  const sizes = [...replicaSets].flatMap((replicaSet): Change[] => {
    const [from, to] = [before?.sizes.get(replicaSet) ?? 0, after.sizes.get(replicaSet) ?? 0];
    if (from === to) return [];
    const revision = after.view.revisions.find((each) => each.replicaSet === replicaSet);
    const subject = revision ? `revision ${revision.revision}` : replicaSet;
    return [{ kind: 'size', replicaSet, from, to, text: resizeText(subject, from, to) }];
  });
  const routes = after.view.routes.flatMap((route): Change[] => {
    const was = before?.view.routes.find(({ id }) => id === route.id);
    // A route that has only just come into view has not moved.
    if (!was || (was.to === route.to && JSON.stringify(was.weights) === JSON.stringify(route.weights)))
      return [];
    const target = targetOf(route, after.view.revisions);
    // The manifests took it away, and Sluice only lets go of it.
    if (!target && was.kind !== 'match') return [];
    return [{ kind: 'route', route, text: `${route.id} ${target ? `→ ${target}` : 'is removed'}` }];
  });
  return [...sizes, ...routes, ...workloadMoves(before?.workload, after.workload)];
}

function workloadMoves(before: Frame['workload'], after: Frame['workload']): Change[] {
  if (!before || before.title !== after?.title || before.size === after.size) return [];
  const [from, to] = [before.size, after.size];
  return [{ kind: 'workload', from, to, text: resizeText(after.title, from, to) }];
}

function resizeText(subject: string, from: number, to: number): string {
  return `${subject} ${to > from ? 'grows' : 'shrinks'} from ${from} to ${countText(to, 'pod')}`;
}

/** Told from the runs that are made, not from waits: one with a single measurement passes before time moves on. */
export function checksBetween(before: Frame | undefined, after: Frame): Change[] {
  return [...after.checks].flatMap(([name, slot]): Change[] => {
    if (before?.checks.has(name)) return [];
    if (slot === 'Background') return [{ kind: 'background', text: `starts ${CHECKS[slot]}${ASSUMED_PASS}` }];
    const gate = slot === 'Experiment' ? 'experiment' : 'analysis';
    return [{ kind: 'gate', gate, text: `waits for ${CHECKS[slot]}${ASSUMED_PASS}` }];
  });
}

/** The gates that neither the clock nor the release's own work will open. */
export const unendingIn = ({ phase, waitingFor }: RolloutView): RolloutView['waitingFor'] =>
  phase === 'Paused' ? waitingFor.filter(({ gate, until }) => gate && !until) : [];

/** The gates that a release stands at. Each has a key, which stays the same for as long as it stands there. */
export function gatesOf(view: RolloutView): Map<string, Change> {
  const { waitingFor, step, steps, revision } = view;
  const current = steps.find(({ state }) => state === 'current')?.text;
  return new Map(
    waitingFor.flatMap((wait): [string, Change][] => {
      const { kind, until } = wait;
      if (wait.gate) {
        const text = `waits for ${wait.subject}: ${waitText(wait)}${unendingIn(view).includes(wait) ? ASSUMED_OPEN : ''}`;
        return [[`${revision}/${wait.gate}`, { kind: 'guard', gate: wait.gate, text }]];
      }
      const gate = GATES.find((each) => each === (kind === 'promote' && until ? 'pause' : kind));
      if (!gate) return [];
      const assumption = {
        promote: ASSUMED_PROMOTE,
        unpause: ASSUMED_PROMOTE,
        pause: '',
        analysis: ASSUMED_PASS,
        experiment: ASSUMED_PASS,
      };
      return [
        [
          `${revision}/${step}/${current}/${gate}`,
          {
            kind: 'gate',
            gate,
            text: `waits for ${kind === 'unpause' ? 'a resume: ' : ''}${waitText(wait)}${assumption[gate]}`,
          },
        ],
      ];
    }),
  );
}

const ASSUMED_PROMOTE = ' (assumed at once)';
const ASSUMED_OPEN = ' (assumed to open)';
const ASSUMED_PASS = ' (assumed to pass)';
