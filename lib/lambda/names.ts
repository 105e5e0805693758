import * as z from 'zod';
import { Refusal } from '../core/kube/refusal.ts';

// Names end up in the paths of requests to the API server, so nothing else may pass for one.

export const clusterName = z
  .string()
  .regex(/^[0-9A-Za-z][\w-]{0,99}$/, 'must be up to 100 letters, digits, "-" and "_"');

export const namespaceName = z
  .string()
  .regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/, 'must be up to 63 lower-case letters, digits and "-"');

export const objectName = z
  .string()
  .regex(
    /^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$/,
    'must be up to 253 lower-case letters, digits, "-" and "."',
  );

/** The value, or a 400 that names each field at fault. */
export function parsed<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const faults = result.error.issues
    .slice(0, 5)
    .map(({ path, message }) => [path.join('.'), message].filter(Boolean).join(': ').slice(0, 200));
  throw new Refusal(400, `${what} is not valid: ${faults.join('; ')}`);
}
