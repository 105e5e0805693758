import { viewOf, viewsOf } from '../../operations/view.ts';
import type { Operations } from './answer.ts';
import { callerOf } from './caller.ts';
import { ALL_NAMESPACES } from './routes.ts';

/** Every HTTP function answers these. */
export const reads: Operations = {
  get:
    ({ event, namespace, name }) =>
    ({ context }) =>
      viewOf(context, { namespace, name }, () => callerOf(event, context.cluster)),
  list:
    ({ namespace }) =>
    async ({ context }) => ({
      rollouts: await viewsOf(context, namespace === ALL_NAMESPACES ? undefined : namespace),
    }),
};
