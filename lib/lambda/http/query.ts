/** Every query is strict, because a `?dryRun=true` that a command ignored would promote for real. */
import * as z from 'zod';
import { PAGE_SIZE } from '../../cluster/client.ts';
import { parsed } from '../names.ts';
import { type HttpEvent, queryOf } from './event.ts';
import { reason } from './reason.ts';
import type { RouteName } from './routes.ts';

export interface Asked {
  dryRun?: boolean;
  skipOtherKinds?: boolean;
  reason?: string;
  limit?: number;
  continue?: string;
}

export const pageLimit = z.int().min(1).max(PAGE_SIZE).describe('The most Rollouts in a page.');
export const pageToken = z.string().min(1).max(4096).describe('From the page before.');

const flag = z
  .enum(['true', 'false'])
  .transform((text) => text === 'true')
  .optional();

const NONE = z.strictObject({});
const QUERIES: Partial<Record<RouteName, z.ZodType<Asked>>> = {
  manifests: z.lazy(() => z.strictObject({ dryRun: flag, skipOtherKinds: flag, reason })),
  list: z.lazy(() =>
    z.strictObject({
      limit: z.string().transform(Number).pipe(pageLimit).optional(),
      continue: pageToken.optional(),
    }),
  ),
};

export function askedIn(event: HttpEvent, route: RouteName): Asked {
  return parsed<Asked>(QUERIES[route] ?? NONE, queryOf(event), 'the query');
}
