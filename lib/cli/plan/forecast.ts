import { POLICY, type ReleasePolicy } from '../../core/api/policy.ts';
import { KINDS, type KubeObject } from '../../core/kube/kube.ts';
import { rankOf } from '../../core/manifest/kinds.ts';
import { placedIn } from '../../core/manifest/together.ts';
import { isConfig } from '../../core/model/config.ts';
import { type Wave, wavesOf } from '../../core/model/upstream.ts';
import type { RolloutView } from '../../core/model/view.ts';
import { guardsOf } from '../../core/snapshot/guards.ts';
import { type Explanation, explanationOf } from '../../core/view/explanation.ts';
import { isPromoted } from '../../core/view/fleet/outlook.ts';
import { bytesOf } from '../manifests.ts';
import { assumedConfig, putConfig } from './config.ts';
import { refuseOversized } from './limits.ts';
import { Rehearsal, type Setting } from './rehearsal.ts';
import {
  type Change,
  checksBetween,
  type Entry,
  entryOf,
  type Frame,
  gatesOf,
  movesBetween,
  podsOf,
} from './timeline.ts';
import type { Arrival } from './waves.ts';

export interface Version {
  revision: number;
  images: string[];
}

/** What a change would do to one Rollout. */
export interface Forecast {
  namespace: string;
  name: string;
  strategy: RolloutView['strategy'];
  replicas: number;
  /** The stable revision beforehand. Absent for a new Rollout. */
  from?: Version;
  to?: Version;
  timeline: Entry[];
  /** Until it is Healthy. Absent if it never is. */
  leastSeconds?: number;
  /** The most pods at once, less `replicas`. */
  peakExtraPods: number;
  /** The pods that serve beforehand and at the end, if the end has fewer. */
  capacityLoss?: { from: number; to: number };
  /** Those that could hold or end it. A plan does not ask CloudWatch. */
  alarms?: string[];
  /** For the waves' timeline, if the change brings it a version. It is not part of the report. */
  arrival?: Arrival;
  /** Why it never becomes Healthy. */
  stuck?: Explanation;
}

export type Start = { live: readonly KubeObject[] } | { manifests: readonly KubeObject[] };

interface Story {
  first?: Frame;
  last?: Frame;
  gates: ReadonlyMap<string, Change>;
  /** The pods of a workload that it refers to, before any change. */
  inherited?: number;
  alarms?: string[];
  /** As the change leaves it. The rehearsal takes the annotation away, to get past it. */
  after?: Wave[];
  timeline: Entry[];
  /** It has been seen in another phase than Healthy, since it last became Healthy. */
  unsettled: boolean;
}

export async function forecastsOf(
  start: Start,
  change: readonly KubeObject[],
  setting: Setting,
): Promise<Forecast[]> {
  refuseOversized(change);
  // A live Rollout that is past the limit has not been scaled, and the change may be what mends it.
  refuseOversized('live' in start ? start.live.filter(({ kind }) => kind !== 'Rollout') : start.manifests);
  const rehearsal = new Rehearsal(setting);
  try {
    if ('live' in start) {
      rehearsal.embedded.load(start.live);
    } else {
      for (const object of assumedConfig(setting.namespace, start.manifests, change))
        rehearsal.embedded.put(object);
      await applyTo(rehearsal, start.manifests);
      await rehearsal.play();
    }
    const stories = await record(rehearsal);
    // A Rollout that Argo manages is taken over first, as it would be before any change.
    await rehearsal.settle();
    putConfig(rehearsal.embedded, setting.namespace, change);
    // Not sooner, or the release that sets the scene would wait at them.
    for (const object of [...('live' in start ? [] : start.manifests), ...change])
      if (object.kind === POLICY.kind)
        rehearsal.embedded.put({ ...object, metadata: { name: object.metadata.name } });
    await applyTo(rehearsal, change);
    for (const rollout of rehearsal.rollouts())
      Object.assign(stories.get(rollout.metadata.name) ?? {}, { after: wavesOf(rollout) });
    await rehearsal.play();
    return [...stories.values()].flatMap(forecastOf);
  } finally {
    rehearsal.embedded.close();
  }
}

/** A chart's output also holds ConfigMaps and the like, which Sluice's API does not take. */
export function releasedOf(objects: readonly KubeObject[]): Uint8Array {
  return bytesOf(objects.filter((object) => rankOf(object) >= 0));
}

async function applyTo(rehearsal: Rehearsal, objects: readonly KubeObject[]): Promise<void> {
  if (objects.every(isConfig)) return;
  for (const object of objects)
    if (object.kind === KINDS.clusterAnalysisTemplate.kind) rehearsal.embedded.put(placedIn('', object));
  const context = rehearsal.contextFor(objects.find(({ kind }) => kind === 'Rollout'));
  await rehearsal.apply(context, releasedOf(objects));
}

/** The stories fill as the rehearsal goes on. */
async function record(rehearsal: Rehearsal): Promise<Map<string, Story>> {
  const stories = new Map<string, Story>();
  const startedAt = rehearsal.clock.now();
  const sizes = rehearsal.workloadSizes();
  for (const rollout of rehearsal.rollouts()) {
    const first = await rehearsal.frameOf(rollout);
    stories.set(rollout.metadata.name, {
      first,
      last: first,
      gates: new Map(),
      timeline: [],
      unsettled: false,
    });
  }
  rehearsal.onChange = async (still: boolean, rollouts: readonly KubeObject[]): Promise<void> => {
    for (const rollout of rollouts) {
      const story: Story = stories.get(rollout.metadata.name) ?? {
        gates: new Map(),
        timeline: [],
        unsettled: true,
      };
      stories.set(rollout.metadata.name, story);
      const frame = await rehearsal.frameOf(rollout);
      story.alarms ??= alarmsOn(rollout, rehearsal.embedded.list(POLICY));
      story.inherited ??=
        frame.workload && Math.max(frame.workload.size, sizes.get(frame.workload.title) ?? 0);
      extend(story, frame, Math.round((rehearsal.clock.now() - startedAt) / 1000), still);
    }
  };
  return stories;
}

function alarmsOn(rollout: KubeObject, policies: readonly ReleasePolicy[]): string[] | undefined {
  const guards = guardsOf({ rollout, policies: { value: policies } });
  const alarms = guards.flatMap((guard) => (guard.kind === 'alarm' ? guard.alarm : []));
  return alarms.length > 0 ? alarms : undefined;
}

function extend(story: Story, frame: Frame, seconds: number, still: boolean): void {
  const changes = [...movesBetween(story.last, frame), ...checksBetween(story.last, frame)];
  const healthy = frame.view.phase === 'Healthy';
  story.unsettled ||= !healthy;
  if (still) {
    const gates = gatesOf(frame.view);
    const latest = [...story.timeline, ...changes].findLast((change) => change.kind === 'gate')?.gate;
    // A check that began before the plan did is known only by its wait.
    const isTold = (change: Change): boolean =>
      change.kind === 'gate' && change.gate === latest && (latest === 'analysis' || latest === 'experiment');
    for (const [key, gate] of gates) if (!story.gates.has(key) && !isTold(gate)) changes.push(gate);
    story.gates = gates;
    if (healthy && story.unsettled) changes.push({ kind: 'healthy', text: 'the Rollout is Healthy' });
    story.unsettled = !healthy;
  }
  story.timeline.push(...changes.map((change) => entryOf(change, frame, seconds)));
  story.last = frame;
}

/** A workload's pods go on serving beside the Rollout's, unless a Service is pinned to a revision. */
function servingIn({ view, workload }: Frame): number {
  return view.replicas + (view.routes.length === 0 ? (workload?.size ?? 0) : 0);
}

function capacityLossOf({ first, inherited = 0 }: Story, last: Frame): Forecast['capacityLoss'] {
  const hasServed = first?.view.revisions.some(({ role }) => role === 'stable');
  const from = first && hasServed ? servingIn(first) : inherited;
  return from > servingIn(last) ? { from, to: servingIn(last) } : undefined;
}

function arrivalOf({ first, after = [] }: Story, { view }: Frame): Arrival | undefined {
  const served = first && isPromoted(first.view) && first.view.revision === view.revision;
  return !served && view.passage?.version.length ? { view, after } : undefined;
}

function forecastOf(story: Story): Forecast[] {
  const { first, last, timeline } = story;
  if (!last) return [];
  const { namespace, name, strategy, replicas, revisions, revision, phase } = last.view;
  const healthy = phase === 'Healthy';
  const peak = Math.max(podsOf(last), ...timeline.map(({ pods }) => pods));
  return [
    {
      namespace,
      name,
      strategy,
      replicas,
      from: versionOf(first?.view.revisions.find(({ role }) => role === 'stable')),
      to: versionOf(revisions.find((each) => each.revision === revision)),
      timeline,
      leastSeconds: healthy ? (timeline.findLast(({ kind }) => kind === 'healthy')?.seconds ?? 0) : undefined,
      peakExtraPods: Math.max(0, peak - replicas),
      capacityLoss: capacityLossOf(story, last),
      alarms: story.alarms,
      arrival: arrivalOf(story, last),
      stuck: healthy ? undefined : explanationOf(last.view),
    },
  ];
}

function versionOf(revision: Version | undefined): Version | undefined {
  return revision && { revision: revision.revision, images: revision.images };
}
