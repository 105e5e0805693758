/** What a step would say of a Rollout and the objects that it names, told from the objects alone. */
import { checksOf, templateRefsOf } from '../analysis/check/check.ts';
import { checkProblems } from '../analysis/check/problems.ts';
import { templateRefOf } from '../analysis/templates.ts';
import type { AnalysisTemplate, AnalysisTemplateRef } from '../api/analysis.ts';
import type { Rollout } from '../api/rollout.ts';
import { type KubeObject, keyOf, type ObjectRef } from '../kube/kube.ts';
import { missing, titleOf } from '../kube/metadata.ts';
import { type FieldPath, type Problem, when } from '../kube/problem.ts';
import type { RouterInput } from '../routers/router.ts';
import { candidatesOf, fitProblem, routeRefsOf, routerOf } from '../routers/routers.ts';
import { lentBy, resolvedSpecOf, workloadOf } from '../snapshot/spec.ts';
import { pathOfField } from './finding.ts';

type Lookup = RouterInput['lookup'];

export interface References {
  /** An object is there, and the Rollout cannot use it. */
  misfits: Problem[];
  /** An object is not there, so the Rollout would wait for it. */
  absences: Problem[];
  /** It would run, but perhaps not as its author hopes. */
  warnings: Problem[];
}

/** The fields whose text is this name, alone or beside a namespace. */
function fieldsNaming(value: unknown, name: string, path: FieldPath): FieldPath[] {
  if (typeof value === 'string') return value === name || value.startsWith(`${name}.`) ? [path] : [];
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, field]) =>
    fieldsNaming(field, name, [...path, Array.isArray(value) ? Number(key) : key]),
  );
}

/** A Service, its Ingress and its route often share one name, so the field that speaks of the kind comes first. */
function fieldFor({ spec }: Rollout, { kind, name }: ObjectRef): FieldPath {
  const fields = fieldsNaming(spec.strategy, name, ['spec', 'strategy']);
  const word = kind.replace(/^Cluster|Analysis/g, '').toLowerCase();
  return (
    fields.find((path) => path.join().toLowerCase().includes(word)) ?? fields.at(-1) ?? ['spec', 'strategy']
  );
}

/** A step words a problem as `cause; remedy`. */
function problemAt(path: FieldPath, text: string, otherwise?: string): Problem {
  const [message = text, ...rest] = text.split('; ');
  return { path, message, remedy: rest.join('; ') || otherwise };
}

function routeReferences(rollout: Rollout, lookup: Lookup, found: References): void {
  const input = { rollout, lookup };
  const labels = rollout.spec.template?.metadata?.labels;
  const seen = new Set<string>();
  const candidates = candidatesOf(rollout).flatMap((ref) => lookup(ref) ?? []);
  for (const routeRef of routeRefsOf(rollout, candidates)) {
    const router = routerOf(routeRef);
    const reading = router.read(routeRef, input);
    const fits = routeRef.router === 'service' && labels;
    const text = 'problem' in reading ? reading.problem : fits && fitProblem(routeRef, input, labels);
    if (!text || seen.has(text)) continue;
    seen.add(text);
    const refs = router.refs(routeRef, rollout.metadata.namespace ?? '');
    const ref = refs.find((each) => text.includes(titleOf(each))) ?? refs[0];
    const list = ref && !lookup(ref) ? found.absences : found.misfits;
    list.push(problemAt(ref ? fieldFor(rollout, ref) : ['spec', 'strategy'], text));
  }
}

function templateReferences(rollout: Rollout, lookup: Lookup, found: References): void {
  const reached = new Map<string, AnalysisTemplate | undefined>();
  function visit(named: AnalysisTemplateRef): void {
    const ref = templateRefOf(named, rollout.metadata.namespace);
    if (reached.has(keyOf(ref))) return;
    const template = lookup(ref) as AnalysisTemplate | undefined;
    reached.set(keyOf(ref), template);
    if (template) template.spec?.templates?.forEach(visit);
    else
      found.absences.push(
        problemAt(fieldFor(rollout, ref), `${ref.kind} "${ref.name}" not found; create it or fix the name`),
      );
  }
  checksOf(rollout).flatMap(templateRefsOf).forEach(visit);
  const templates = [...reached.values()].flatMap((template) => template ?? []);
  for (const text of checkProblems(rollout, { runs: [], experiments: [], templates })) {
    const [, field = '', cause = text] = /^(\S+): (.*)$/s.exec(text) ?? [];
    if (!cause.endsWith(' not found'))
      found.misfits.push(
        problemAt(pathOfField(field), cause, 'mend the template, or the args that it is given'),
      );
  }
}

/** The pods that the Rollout's would take the place of: it scales them down, or its Services stop selecting them. */
function capacityWarnings(rollout: Rollout, workload: KubeObject): Problem[] {
  const { replicas, workloadRef } = rollout.spec;
  const before = (workload.spec as { replicas?: number } | undefined)?.replicas ?? 0;
  const replaces = (workloadRef?.scaleDown || 'never') !== 'never' || routeRefsOf(rollout).length > 0;
  return when(
    replaces && before > (replicas ?? 1),
    ['spec', 'replicas'],
    `is ${replicas ?? '1 by default'}, but ${workload.kind} "${workload.metadata.name}", whose traffic it takes over, has ${before} pods`,
    `set it to ${before}, unless fewer are meant`,
  );
}

/** The Rollout must be valid, and have its namespace. */
export function referencesOf(declared: Rollout, lookup: Lookup): References {
  const found: References = { misfits: [], absences: [], warnings: [] };
  // An argument may be taken from what the server adds.
  const metadata = {
    uid: 'uid',
    generation: 1,
    creationTimestamp: '2000-01-01T00:00:00Z',
    ...declared.metadata,
  };
  let rollout = { ...declared, metadata };
  const ref = workloadOf(rollout);
  const workload = ref && lookup(ref);
  if (ref && !workload)
    found.absences.push(
      problemAt(['spec', 'workloadRef'], missing(ref).problem.replace(/, and check.*/, '')),
    );
  if (workload) {
    for (const text of resolvedSpecOf(rollout, workload).problems)
      found.misfits.push(problemAt(['spec', 'workloadRef'], text.replace('spec.workloadRef: ', '')));
    found.warnings.push(...capacityWarnings(rollout, workload));
    rollout = { ...rollout, spec: { ...rollout.spec, template: lentBy(workload).template } };
  }
  routeReferences(rollout, lookup, found);
  templateReferences(rollout, lookup, found);
  return found;
}

/** A Service leads to the pods of one Rollout. Gives the problem of each that comes second. */
export function sharedServiceProblems(rollout: Rollout, holders: Map<string, string>): Problem[] {
  const { name, namespace = '' } = rollout.metadata;
  const services = routeRefsOf(rollout).filter(({ router }) => router === 'service');
  return services
    .flatMap((routeRef) => routerOf(routeRef).refs(routeRef, namespace))
    .flatMap((ref) => {
      const holder = holders.get(keyOf(ref)) ?? name;
      holders.set(keyOf(ref), holder);
      const message = `names Service "${ref.name}", as Rollout "${holder}" does`;
      return when(holder !== name, fieldFor(rollout, ref), message, 'give each Rollout Services of its own');
    });
}
