/**
 * The pieces that the API's schemas share. Every schema is `z.lazy`, so an invocation builds only those that its
 * objects use. None applies a default or a transform: a valid object is used as it is.
 */
import * as z from 'zod';
import { secondsOf } from '../../kube/duration.ts';
import type { PodTemplate } from '../../kube/kube.ts';

const INT32_MAX = 2 ** 31 - 1;

export const optionalText = z.lazy(() => z.string()).optional();
export const optionalFlag = z.lazy(() => z.boolean()).optional();
export const optionalCount = z.lazy(() => z.int().min(0).max(INT32_MAX)).optional();
export const nonEmpty = z.lazy(() => z.string().min(1));
export const textMap = z.lazy(() => z.record(z.string(), z.string()));
export const intOrString = z.lazy(() => z.union([z.int(), z.string()], 'must be a whole number or a string'));

/** A field whose content is not Sluice's to check. */
export const anyObject = z.lazy(() => z.record(z.string(), z.unknown()));

/** A field that Argo has and Sluice does not. It is in the schema so that it is stored, and refused by name. */
export function unsupported(remedy: string): z.ZodOptional<z.ZodType<unknown>> {
  return z
    .unknown()
    .refine(() => false, { error: 'is not supported by Sluice', params: { remedy } })
    .optional();
}

export const podsOrPercent = z.lazy(() =>
  intOrString.refine((value) => (typeof value === 'number' ? value >= 0 : /^\d+%$/.test(value)), {
    error: 'must be a number of pods or a percentage',
    params: { remedy: 'write it like 2 (no quotes) or "25%"' },
  }),
);

export const NOT_A_DURATION = {
  error: 'is not a duration',
  params: { remedy: 'write it like 30s, 10m or 1h30m; there is no unit for days' },
};

/** Empty means absent, as it does in Go. */
export const duration = z.lazy(() =>
  z.string().refine((value) => value === '' || secondsOf(value) !== undefined, NOT_A_DURATION),
);

export const timestamp = z.lazy(() =>
  z.iso.datetime({ offset: true, error: 'must be a time like 2026-01-02T03:04:05Z' }),
);

export const podMetadata = z.lazy(() =>
  z.strictObject({ labels: textMap.optional(), annotations: textMap.optional() }),
);

export const labelSelector = z.lazy(() =>
  z.strictObject({
    matchLabels: textMap.optional(),
    matchExpressions: z
      .array(
        z.strictObject({
          key: nonEmpty,
          operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
          values: z.array(z.string()).optional(),
        }),
      )
      .optional(),
  }),
);

/** It passes through whole, so that a field newer than Sluice still reaches the pods. */
export const podTemplate = z.lazy(() =>
  z.strictObject({
    metadata: z.looseObject({ labels: textMap.optional(), annotations: textMap.optional() }).optional(),
    spec: anyObject.optional(),
  }),
) as z.ZodType<PodTemplate>;

export const condition = z.lazy(() =>
  z.object({
    type: z.string(),
    status: z.string(),
    reason: optionalText,
    message: optionalText,
    lastUpdateTime: optionalText,
    lastTransitionTime: optionalText,
  }),
);

export type PodMetadata = z.infer<typeof podMetadata>;
