import type { Cluster } from '../../cluster/cluster.ts';
import {
  type CheckObjects,
  checksOf,
  namesInStatus,
  templateRefsOf,
} from '../../core/analysis/check/check.ts';
import { MAX_TEMPLATES, templateRefOf } from '../../core/analysis/templates.ts';
import type { AnalysisRun, AnalysisTemplate, AnalysisTemplateRef } from '../../core/api/analysis.ts';
import type { Experiment } from '../../core/api/experiment.ts';
import type { Rollout } from '../../core/api/rollout.ts';
import { controllerOf, KINDS, type Kind, type KubeObject, keyOf } from '../../core/kube/kube.ts';

/** The templates named and those that they include. One that does not exist is left out. */
export async function observeTemplates(
  cluster: Cluster,
  refs: readonly AnalysisTemplateRef[],
  namespace?: string,
): Promise<AnalysisTemplate[]> {
  const asked = new Set<string>();
  async function read(named: AnalysisTemplateRef, depth: number): Promise<AnalysisTemplate[]> {
    const ref = templateRefOf(named, namespace);
    if (asked.has(keyOf(ref)) || (depth > 0 && asked.size > refs.length + MAX_TEMPLATES)) return [];
    asked.add(keyOf(ref));
    const template = await cluster.get<AnalysisTemplate>(ref);
    const included = await Promise.all(
      (template?.spec?.templates ?? []).map((each) => read(each, depth + 1)),
    );
    return template ? [template, ...included.flat()] : [];
  }
  return (await Promise.all(refs.map((ref) => read(ref, 0)))).flat();
}

export async function controlledBy<T extends KubeObject>(
  cluster: Cluster,
  { metadata }: KubeObject,
  kind: Kind,
  labelSelector?: string,
): Promise<T[]> {
  const objects = await cluster.list<T>({ ...kind, namespace: metadata.namespace, labelSelector });
  return objects.filter((object) => controllerOf(object)?.uid === metadata.uid);
}

/** `always` is for a Rollout whose spec and status may have dropped a check that is not yet wound up. */
export async function observeCheckObjects(
  cluster: Cluster,
  rollout: Rollout,
  always: boolean | undefined,
  tolerantly: <T>(what: string, read: () => Promise<T[]>) => Promise<T[]>,
): Promise<CheckObjects> {
  const checks = checksOf(rollout);
  if (!always && checks.length === 0 && namesInStatus(rollout).length === 0)
    return { runs: [], experiments: [], templates: [] };
  const [runs, experiments, templates] = await Promise.all([
    tolerantly('runs', () => controlledBy<AnalysisRun>(cluster, rollout, KINDS.analysisRun)),
    tolerantly('experiments', () => controlledBy<Experiment>(cluster, rollout, KINDS.experiment)),
    tolerantly('templates', () =>
      observeTemplates(cluster, checks.flatMap(templateRefsOf), rollout.metadata.namespace),
    ),
  ]);
  return { runs, experiments, templates };
}
