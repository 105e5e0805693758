import * as z from 'zod';

/** One finding of `sluice doctor`. */
export const check = z.object({
  name: z.enum([
    'sluice',
    'access',
    'version',
    'crds',
    'rbac',
    'policies',
    'argo',
    'sweep',
    'metrics',
    'config',
  ]),
  state: z.enum(['ok', 'unknown', 'warning', 'failed']),
  message: z.string(),
  remedy: z.string().optional(),
});

export type Diagnosis = z.infer<typeof check>;

export type Result = Omit<Diagnosis, 'name'>;

const NAMED = 4;

export function listText(items: readonly string[]): string {
  const rest = items.length - NAMED;
  return `${items.slice(0, NAMED).join(', ')}${rest > 0 ? ` and ${rest} more` : ''}`;
}

export interface Checkup {
  checks: Diagnosis[];
  /** The version of the functions that made the checks. Absent if the CLI made them. */
  functions?: string;
}

export const NO_SWEEP = 'no recent sweep is on record';
