import { viewOf, viewPageOf, viewsOf } from '../../operations/view.ts';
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
    ({ namespace: scope, limit, continue: token }) =>
    async ({ context }) => {
      const namespace = scope === ALL_NAMESPACES ? undefined : scope;
      return limit || token
        ? viewPageOf(context, { namespace, limit, continue: token })
        : { rollouts: await viewsOf(context, namespace) };
    },
};
