import { whyRolledBack } from '../model/cause.ts';
import type { MetricView, RolloutView } from '../model/view.ts';
import { type Address, addressed } from './address.ts';
import { spanText } from './time.ts';

type WaitView = RolloutView['waitingFor'][number];
type RevisionView = RolloutView['revisions'][number];
type RunView = RolloutView['runs'][number];

export interface Reason {
  kind: WaitView['kind'];
  /** Completes "Waiting for", such as `pods`. */
  subject: string;
  text: string;
  /** Such as `for 3m`. */
  since?: string;
  /** Such as `in 20s`. Absent unless the clock alone ends the wait. */
  ends?: string;
  /** The pods or measurements at fault. */
  details: string[];
  remedy?: string;
}

export interface Explanation {
  headline: string;
  traffic?: string;
  reasons: Reason[];
  /** What a person can do about a release that has stopped. */
  remedy?: string;
  /** The measurements that stopped it. */
  details: string[];
  cautions?: string[];
}

const SUBJECTS: Record<WaitView['kind'], string> = {
  promote: 'a promote',
  unpause: 'a resume',
  spec: 'a valid spec',
  contested: 'another writer to leave a route alone',
  grant: 'a grant or a Secret',
  gate: 'a gate',
  pause: 'a timer',
  settle: 'proxies',
  drain: 'a drain',
  pods: 'pods',
  quota: 'room under a quota',
  route: 'the load balancer',
  refused: 'the cluster to accept a request',
  analysis: 'an analysis',
  experiment: 'an experiment',
  restart: 'a restart',
};

const REMEDIES: Partial<Record<WaitView['kind'], string>> = {
  spec: 'Mend the manifest and apply it again; `sluice lint FILE` checks it first.',
  grant: 'It goes on within a minute of that. A full promotion goes without its analyses.',
  route: "Look at the load balancer's controller, and at the health of its targets.",
};

const PODS_NAMED = 3;
const BAD_PHASES = new Set(['Failed', 'Error', 'Inconclusive']);

/** A Rollout in plain words. Times are relative to `observedAt`, so the reader's clock plays no part. */
export function explanationOf(view: RolloutView, address: Address = {}): Explanation {
  const advice = (remedy: string | undefined): string | undefined => remedy && addressed(remedy, address);
  return {
    headline: headlineOf(view),
    traffic: trafficOf(view),
    reasons: view.waitingFor.map((wait) => ({
      ...reasonOf(wait, view),
      remedy: advice(remedyOf(wait, view)),
    })),
    remedy: advice(wayOnOf(view)),
    details: (view.stop?.runs ?? []).flatMap(troubleOf),
    cautions: view.cautions,
  };
}

export function percentText(percent: number): string {
  return `${Number(percent.toFixed(2))}%`;
}

export function countText(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** A background analysis has no result yet. Unlike the wait for any other analysis, a promote ends it. */
const awaitsProof = ({ kind, remedy }: WaitView): boolean => kind === 'analysis' && remedy !== undefined;

/** A wait in a few words. */
export function waitText({ message }: WaitView): string {
  return message.replace(/^promote(?=:|$)/, 'a promote');
}

/** Why it is Degraded, without the reason and the preamble that Argo's clients look for, or the wait that it repeats. */
export function causeOf({ message = '', waitingFor }: RolloutView): string {
  const obstacle = waitingFor.find(({ kind }) => kind === 'quota' || kind === 'refused');
  const cause = obstacle ? message.replace(`; ${obstacle.message}`, '') : message;
  return cause.replace(/^\w+: (Rollout aborted update to revision \d+[:;]? ?)?/, '').replace(/\.$/, '');
}

/** The view plans a step, so it can name a revision that no step has yet created. */
export function isUnbegun({ revisions, revision }: RolloutView): boolean {
  return revision > 0 && !revisions.some((each) => each.revision === revision);
}

/** The revision that the spec asks for has images before it has a ReplicaSet. */
export function imagesOf(view: RolloutView, revision: number | undefined): string[] {
  const made = view.revisions.find((each) => each.revision === revision);
  return made?.images ?? (revision === view.revision ? view.images : []);
}

/** Such as `revision 2 (shop/web:yellow)`. */
export function revisionText(view: RolloutView, revision: number | undefined): string {
  const images = imagesOf(view, revision).join(', ');
  return `revision ${revision}${images ? ` (${images})` : ''}`;
}

export function stableOf({ revisions }: RolloutView): RevisionView | undefined {
  return revisions.find(({ role }) => role === 'stable');
}

/** For when the stable revision is itself the trouble. Undefined if there is no other good one. */
export function wayPastStableOf(view: RolloutView): string | undefined {
  const stable = stableOf(view);
  const good = view.revisions.find((each) => each.good && each !== stable);
  if (!stable || !good) return undefined;
  const rollback = `${commandOf('rollback', view)} --to-revision ${good.revision}`;
  return `If ${revisionText(view, stable.revision)} is itself at fault, \`${rollback}\` returns to ${good.images.join(', ')} with no gate.`;
}

function wayOutOfAbortOf(view: RolloutView): string {
  const retry = `\`${commandOf('retry', view)}\``;
  if (view.rolledBack) {
    return `The spec still asks for ${revisionText(view, view.revision)}: revert it or apply a fix. ${retry} would release it again, through every gate.`;
  }
  const wayOn = `Apply a fix, or try the same version again with ${retry}.`;
  // An analysis of the whole service fails every release while stable is bad, a return to a good revision too.
  const failed = view.stop?.runs.length;
  return [wayOn, failed && wayPastStableOf(view)].filter(Boolean).join(' ');
}

function wayOnOf(view: RolloutView): string | undefined {
  if (view.aborted) return wayOutOfAbortOf(view);
  // In mid-release a rollback would be an abort, unless stable is gone.
  const releasing = (stableOf(view)?.revision ?? view.revision) !== view.revision;
  if (view.phase === 'Degraded' && !releasing && view.rollbackTo !== undefined)
    return `To leave this revision, \`${commandOf('rollback', view)}\` returns to ${revisionText(view, view.rollbackTo)} with no gate.`;
  if (
    !isUnbegun(view) ||
    view.waitingFor.some(({ kind }) => ['spec', 'unpause', 'refused', 'gate'].includes(kind))
  )
    return undefined;
  const doctor = `sluice doctor -n ${view.namespace}`;
  return `Revision ${view.revision} has no ReplicaSet yet. If that lasts, \`${doctor}\` checks the sweeps and the rights.`;
}

function headlineOf(view: RolloutView): string {
  const name = `${view.namespace}/${view.name}`;
  const cause = causeOf(view) ? `: ${causeOf(view)}.` : '.';
  if (view.rolledBack)
    return `${name} was rolled back from revision ${view.revision} to ${stableOf(view)?.revision}${whyRolledBack(causeOf(view))}.`;
  if (view.aborted) return `${name} has aborted revision ${view.revision}${cause}`;
  if (view.phase === 'Degraded') return `${name} is degraded${cause}`;
  if (view.phase === 'Healthy') return `${name} is healthy at revision ${view.revision}.`;
  if (view.revision === 0) return `${name} has not started its first release.`;
  if (stableOf(view)?.revision === view.revision) {
    return `${name} is ${view.phase === 'Paused' ? 'paused' : 'settling'} at revision ${view.revision}.`;
  }
  const current = view.steps.findIndex(({ state }) => state === 'current');
  const step = current < 0 ? '' : `, with ${current} of ${view.steps.length} steps done`;
  const verb = view.phase === 'Paused' ? 'is paused in the release of' : 'is releasing';
  return `${name} ${verb} revision ${view.revision}${step}.`;
}

function trafficOf({ revisions }: RolloutView): string | undefined {
  const serving = revisions.filter(({ traffic }) => traffic > 0);
  if (serving.length === 0) return undefined;
  const shares = serving.map(
    ({ traffic, revision, images }) =>
      `${percentText(traffic)} to revision ${revision} (${images.join(', ')})`,
  );
  return `Traffic goes ${shares.join(' and ')}.`;
}

function reasonOf(wait: WaitView, view: RolloutView): Reason {
  const details = detailsOf(wait, view);
  return {
    kind: wait.kind,
    subject: wait.subject ?? SUBJECTS[wait.kind],
    // A wait for pods ends with the first one's problem, which the details give in full.
    text: wait.kind === 'pods' && details.length > 0 ? wait.message.replace(/ \(.*\)$/s, '') : waitText(wait),
    since: wait.since && `for ${spanText(wait.since, view.observedAt)}`,
    // A refusal's time is only that of the next try.
    ends: wait.kind === 'refused' ? undefined : wait.until && `in ${spanText(view.observedAt, wait.until)}`,
    details,
  };
}

function detailsOf({ kind }: WaitView, view: RolloutView): string[] {
  if (kind === 'pods' || kind === 'restart') return view.revisions.flatMap(podProblemsOf);
  if (kind === 'analysis' || kind === 'experiment' || kind === 'promote') {
    return currentRunsOf(view)
      .filter(({ phase }) => phase !== 'Successful')
      .flatMap(troubleOf);
  }
  return [];
}

function remedyOf(wait: WaitView, view: RolloutView): string | undefined {
  const { kind, remedy, since, until } = wait;
  const promote = commandOf('promote', view);
  if (kind === 'unpause') return `Go on with \`${commandOf('resume', view)}\`, which passes no gate.`;
  // A restart that is set for later is a timer too, but has not begun, and no promote ends it.
  const gated = kind === 'promote' || (kind === 'pause' && since) || awaitsProof(wait);
  // One promote lifts one hold, and that would be the pause set by hand.
  if (gated && view.waitingFor.some((other) => other.kind === 'unpause'))
    return `Once it is resumed, \`${promote}\` passes this.`;
  if (kind === 'promote' && !until)
    return `Go on with \`${promote}\`, or back out with \`${commandOf('abort', view)}\`.`;
  if (awaitsProof(wait)) return `\`${promote}\` goes on without one.`;
  if (gated) return `Nothing is needed; \`${promote}\` ends it early.`;
  if (kind === 'refused' && !remedy) {
    const when = until ? `in ${spanText(view.observedAt, until)}` : 'by itself';
    return `Remove the cause; Sluice tries again ${when}. \`sluice doctor -n ${view.namespace}\` checks the rights.`;
  }
  const stuck = view.revisions.flatMap(({ pods }) => pods).find(({ problem }) => problem);
  if (kind === 'pods' && stuck && !remedy) {
    return `Find the cause with \`kubectl describe pod ${stuck.name} -n ${view.namespace}\`.`;
  }
  return remedy ? `${remedy.charAt(0).toUpperCase()}${remedy.slice(1)}.` : REMEDIES[kind];
}

export function commandOf(verb: string, { name, namespace }: RolloutView): string {
  return `sluice ${verb} ${name} -n ${namespace}`;
}

function currentRunsOf({ runs }: RolloutView): RunView[] {
  return runs.filter(({ current }) => current);
}

function podProblemsOf({ pods }: RevisionView): string[] {
  const lines = pods.filter(({ problem }) => problem).map(({ name, problem }) => `pod ${name}: ${problem}`);
  if (lines.length <= PODS_NAMED) return lines;
  return [...lines.slice(0, PODS_NAMED), `and ${countText(lines.length - PODS_NAMED, 'more pod')}`];
}

/** Such as `passes if result[0] >= 0.95`. */
export function conditionsOf({
  successCondition,
  failureCondition,
}: MetricView): [lead: string, condition: string][] {
  return [
    ...(successCondition ? [['passes if', successCondition] as [string, string]] : []),
    ...(failureCondition ? [['fails if', failureCondition] as [string, string]] : []),
  ];
}

function troubleOf(run: RunView): string[] {
  const lines = run.metrics.flatMap((metric) => {
    const { name, measurements, dryRun } = metric;
    const bad = measurements.filter(({ phase }) => BAD_PHASES.has(phase));
    const last = bad.at(-1);
    if (!last || dryRun) return [];
    const facts = [last.value && `value ${last.value}`, last.message].filter(Boolean).join(', ');
    const tally = `${bad.length} of ${countText(measurements.length, 'measurement')} did not pass`;
    const rule = conditionsOf(metric)
      .map((words) => words.join(' '))
      .join(', and ');
    return [
      `metric ${name}: ${tally}; the last was ${last.phase}${facts && ` (${facts})`}${rule && `; it ${rule}`}`,
    ];
  });
  return lines.length === 0 && run.message ? [`${run.name}: ${run.message}`] : lines;
}
