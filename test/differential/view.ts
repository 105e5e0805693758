/** What was seen, as one value for each field, less what must differ between two runs: hashes, uids and times. */
import { HASH_LABEL, WORKLOAD_GENERATION } from '../../lib/core/kube/keys.ts';
import type { Sight } from './play.ts';
import type { Told } from './scene.ts';

export type View = Map<string, unknown>;

const TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z/g;
const UID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g;
const HOUR_MS = 3_600_000;

/** The API server's own, which say nothing of a controller. */
const UNCOMPARED =
  /(^|\.)(uid|resourceVersion|generation|creationTimestamp|clusterIPs?|apiVersion|namespace)$/;

/** Lists whose order means nothing to those who read them. */
const UNORDERED = /\.(conditions|metricResults|templateStatuses|TargetGroups|backends)$/;

/** Argo writes these back through Go's types, which add some empty values and drop others. */
const WRITTEN_BY_GO = /^(Rollout|AnalysisRun|Experiment)\S+ \.(spec\.|status\.abort$)/;
const EMPTY = new Set(['{}', '[]', 'false']);

/** A revision goes by its colour, and an experiment's by its template's name. */
function hashNames(sights: readonly Sight[]): [string, string][] {
  const replicaSets = sights.flatMap(({ objects }) => objects).filter(({ kind }) => kind === 'ReplicaSet');
  const names = replicaSets.map(({ metadata, spec }) => [
    metadata.labels[HASH_LABEL] ?? metadata.labels['pod-template-hash'],
    metadata.annotations?.['experiment.argoproj.io/template-name'] ??
      spec.template.spec.containers[0].image.split(':')[1] + (metadata.labels[HASH_LABEL] ? '' : '-lent'),
  ]);
  return [...new Map(names)];
}

function flatten(view: View, path: string, value: unknown) {
  if (UNCOMPARED.test(path) || (WRITTEN_BY_GO.test(path) && EMPTY.has(JSON.stringify(value)))) return;
  if (/\.(annotations\.sluice(\.dev)?\/.*|conditions\.SluiceState)$/.test(path))
    return void view.set(path.replace(/(sluice\/epoch)\..*/, '$1'), 'set');
  // An ALB's actions, for one, are JSON in an annotation.
  if (typeof value === 'string' && /\.annotations\./.test(path) && /^[[{]/.test(value))
    return flatten(view, path, JSON.parse(value));
  const entries = typeof value === 'object' && value !== null ? Object.entries(value) : [];
  if (entries.length === 0)
    return void view.set(path, typeof value === 'object' ? JSON.stringify(value) : value);
  for (const [key, inner] of entries) {
    const name = UNORDERED.test(path) && (inner.type ?? inner.name ?? inner.ServiceName ?? inner.service);
    flatten(view, `${path}.${name || key}`, inner);
  }
}

/** Pods have random names, so they are told by their ReplicaSet: how many are new, and the marks that they bear. */
function podsOf({ objects }: Sight, before: Sight | undefined) {
  const known = new Set(before?.objects.map(({ metadata }) => metadata.uid));
  const groups = new Map();
  for (const { kind, metadata } of objects) {
    if (kind !== 'Pod') continue;
    const name = metadata.ownerReferences[0].name;
    const group = groups.get(name) ?? { kind: 'Pods', metadata: { name }, new: 0, marks: {} };
    group.new += Number(!known.has(metadata.uid));
    for (const [key, value] of Object.entries({ ...metadata.labels, ...metadata.annotations }))
      group.marks[key] = [...new Set([...(group.marks[key] ?? []), value])].sort();
    groups.set(name, group);
  }
  return [...groups.values()];
}

function objectsOf(sight: Sight, before: Sight | undefined) {
  const objects = structuredClone(sight.objects).filter(({ kind }) => kind !== 'Pod');
  for (const { kind, metadata, spec, status } of objects) {
    // Argo writes it back with Go's empty fields, and its CRDs add defaults. The ReplicaSets show what is made of it.
    if (kind === 'Rollout') delete spec.template;
    if (kind === 'Job') metadata.name = metadata.name.replace(UID, 'UID');
    if (String(status?.observedGeneration) === String(metadata.generation))
      status.observedGeneration = 'current';
    // Each resizing of a Deployment is a generation.
    const lent = sight.objects.find((one) => one.kind === 'Deployment')?.metadata.generation;
    if (lent && metadata.annotations?.[WORKLOAD_GENERATION])
      metadata.annotations[WORKLOAD_GENERATION] =
        metadata.annotations[WORKLOAD_GENERATION] === `${lent}` ? 'current' : 'earlier';
    if (lent && status?.workloadObservedGeneration === `${lent}`)
      status.workloadObservedGeneration = 'current';
    if (status?.currentStepHash) status.currentStepHash = 'HASH';
    if (status?.duration?.totalManualPauseDurationSeconds !== undefined)
      status.duration.totalManualPauseDurationSeconds = 'SECONDS';
  }
  return [...objects, ...podsOf(sight, before)];
}

const SCALING = /^(Scaled (?:up|down) ReplicaSet (\S+) .*from \d+ to )\d+$/;

/** A ReplicaSet's moves in one direction are one Event: where it stops on the way depends on when pods turn ready. */
function withWholeMoves(events: Told[]): Told[] {
  const moves = new Map<string, Told>();
  return events.filter((event) => {
    const [, , name] = SCALING.exec(event.message) ?? [];
    if (!name) return true;
    const move = moves.get(name);
    const continues = move?.message.split(' ')[1] === event.message.split(' ')[1];
    if (continues) move.message = move.message.replace(/\d+$/, event.message.split(' ').at(-1));
    else moves.set(name, event);
    return !continues;
  });
}

/** Whether an Experiment looks at a run before it has a phase, or at a short one before its end, is a race. */
const withWholeRuns = (events: Told[]): Told[] =>
  events
    .filter(({ message }) => !/^AnalysisRun .* from (Pending)? -> Running$/.test(message))
    .map((event) => ({
      ...event,
      message: event.message.replace(
        /^(AnalysisRun .* from )(Pending|(?= -> (Successful|Failed|Inconclusive)))/,
        '$1Running',
      ),
    }));

export interface Seen {
  fields: View;
  /** For each object, its Events since the last point, in order and each once. */
  events: Map<string, string[]>;
}

export function viewsOf(sights: readonly Sight[]): Seen[] {
  const names = hashNames(sights);
  return sights.map((sight, index) => {
    const named = names.reduce(
      (text, [hash, name]) => text.replaceAll(hash, name),
      JSON.stringify({ objects: objectsOf(sight, sights[index - 1]), events: sight.events }),
    );
    const isFar = (time: string) => Date.parse(time) - sight.at > HOUR_MS / 2;
    const plain = JSON.parse(
      named.replace(UID, 'UID').replace(TIME, (time) => (isFar(time) ? 'LATER' : 'TIME')),
    );
    const fields: View = new Map([['outcome', sight.outcome]]);
    for (const {
      kind,
      metadata: { name, ...metadata },
      ...rest
    } of plain.objects) {
      fields.set(`${kind}/${name}`, 'exists');
      flatten(fields, `${kind}/${name} `, { ...metadata, ...rest });
    }
    const events = new Map<string, string[]>();
    for (const { about, type, reason, message } of withWholeRuns(withWholeMoves(plain.events)))
      events.set(about, [...new Set([...(events.get(about) ?? []), `${type} ${reason}: ${message}`])]);
    return { fields: new Map([...fields].map(([path, value]) => [path.replace(' .', ' '), value])), events };
  });
}
