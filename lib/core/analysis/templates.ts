import type {
  AnalysisRunSpec,
  AnalysisTemplate,
  AnalysisTemplateRef,
  Argument,
  DryRun,
  MeasurementRetention,
} from '../api/analysis.ts';
import { KINDS, type ObjectRef } from '../kube/kube.ts';
import { Fault } from './fault.ts';

/** How many templates one analysis may draw on, nested ones included. */
export const MAX_TEMPLATES = 64;

/** What a Rollout or an Experiment asks to have run, with its arguments' values known. */
export interface RunOrder {
  templates?: readonly AnalysisTemplateRef[];
  args?: readonly Argument[];
  dryRun?: readonly DryRun[];
  measurementRetention?: readonly MeasurementRetention[];
}

export function templateRefOf(
  { templateName: name, clusterScope }: AnalysisTemplateRef,
  namespace?: string,
): ObjectRef {
  return clusterScope
    ? { ...KINDS.clusterAnalysisTemplate, name }
    : { ...KINDS.analysisTemplate, namespace, name };
}

/** Each template once, so two that include each other are harmless. */
function reachedFrom(
  refs: readonly AnalysisTemplateRef[],
  known: readonly AnalysisTemplate[],
): AnalysisTemplate[] {
  const reached = new Set<AnalysisTemplate>();
  function visit(ref: AnalysisTemplateRef): void {
    const { kind, name } = templateRefOf(ref);
    const template = known.find((each) => each.kind === kind && each.metadata.name === name);
    if (template && reached.has(template)) return;
    if (reached.size === MAX_TEMPLATES) throw new Fault(`more than ${MAX_TEMPLATES} templates are included`);
    if (!template) throw new Fault(`${kind} '${name}' not found`);
    reached.add(template);
    template.spec?.templates?.forEach(visit);
  }
  refs.forEach(visit);
  return [...reached];
}

function isSupplied({ value, valueFrom }: Argument): boolean {
  return value !== undefined || valueFrom?.secretKeyRef !== undefined;
}

function sourceOf({ value, valueFrom }: Argument): string {
  const secret = valueFrom?.secretKeyRef;
  return secret ? `Secret ${secret.name}, key ${secret.key}` : `'${value}'`;
}

function mergedArguments(declared: readonly Argument[], given: readonly Argument[]): Argument[] {
  return [...new Set(declared.map(({ name }) => name))].map((name) => {
    const override = given.findLast((arg) => arg.name === name && isSupplied(arg));
    // As in Argo, a plain value does not displace a template's Secret.
    const secret = declared.find((arg) => arg.name === name && arg.valueFrom?.secretKeyRef);
    if (override && (!secret || override.valueFrom)) return override;
    const defaults = declared.filter((arg) => arg.name === name && isSupplied(arg));
    const sources = [...new Set(defaults.map(sourceOf))];
    if (sources.length > 1)
      throw new Fault(
        `Argument \`${name}\` specified multiple times with different values: ${sources.join(', ')}`,
      );
    if (!defaults[0]) throw new Fault(`args.${name} was not resolved`);
    return defaults[0];
  });
}

function orAbsent<T>(list: T[]): T[] | undefined {
  return list.length > 0 ? list : undefined;
}

/** Merges the templates into the spec of one run. Throws a `Fault` if they do not fit together. */
export function runSpecOf(order: RunOrder, known: readonly AnalysisTemplate[]): AnalysisRunSpec {
  const specs = reachedFrom(order.templates ?? [], known).map(({ spec }) => spec ?? {});
  const declared = specs.flatMap(({ args }) => args ?? []);
  return {
    metrics: specs.flatMap(({ metrics }) => metrics ?? []),
    args: orAbsent(mergedArguments(declared, order.args ?? [])),
    dryRun: orAbsent([order, ...specs].flatMap(({ dryRun }) => dryRun ?? [])),
    measurementRetention: orAbsent([order, ...specs].flatMap((each) => each.measurementRetention ?? [])),
  };
}
