import * as z from 'zod';
import { KINDS, type Kind } from '../kube/kube.ts';
import { analysisRunSpec, analysisRunStatus, analysisTemplateSpec } from './analysis.ts';
import { experimentSpec, experimentStatus } from './experiment.ts';
import { rolloutSpec } from './rollout.ts';
import { rolloutStatus } from './schema/status.ts';

export const API_VERSION = KINDS.rollout.apiVersion;

export interface KindSchema {
  spec: z.ZodType;
  status?: z.ZodType;
  /** The whole object. Only its spec is checked: status is a controller's, and metadata the API server's. */
  object: z.ZodType;
}

export function kindSchema(spec: z.ZodType, status?: z.ZodType): KindSchema {
  const object = z.lazy(() => {
    const unchecked = z.unknown().optional();
    return z.strictObject({
      apiVersion: unchecked,
      kind: unchecked,
      metadata: unchecked,
      spec,
      status: unchecked,
    });
  });
  return { spec, status, object };
}

export const SCHEMAS = {
  Rollout: kindSchema(rolloutSpec, rolloutStatus),
  AnalysisTemplate: kindSchema(analysisTemplateSpec),
  ClusterAnalysisTemplate: kindSchema(analysisTemplateSpec),
  AnalysisRun: kindSchema(analysisRunSpec, analysisRunStatus),
  Experiment: kindSchema(experimentSpec, experimentStatus),
};

export type OwnKind = keyof typeof SCHEMAS;

/** Undefined for a kind that is not part of the Rollout API. */
export function schemaOf({ apiVersion, kind }: Kind): KindSchema | undefined {
  return apiVersion === API_VERSION && Object.hasOwn(SCHEMAS, kind) ? SCHEMAS[kind as OwnKind] : undefined;
}
