import { Refusal } from '../core/kube/refusal.ts';
import { onObjectCreated } from './bucket.ts';
import { endOf, MANIFESTS_MS } from './deadline.ts';
import type { Deps } from './deps.ts';
import { type Handler, lambdaOf } from './handler.ts';
import { answer } from './http/answer.ts';
import { changes } from './http/changes.ts';
import { isHttpEvent } from './http/event.ts';
import { reads } from './http/reads.ts';
import type { HttpReply } from './http/reply.ts';
import { parsed } from './names.ts';
import { NOTICE_TYPE, notice } from './notice.ts';
import { guarded, step, visiting } from './visit.ts';

const operations = { ...reads, ...changes };

const NOTICE_MS = 25_000;

/** Validates all, then applies, then steps. For a notice, it just steps. */
export function onManifestChangeHandler(deps: Deps): Handler<HttpReply | undefined> {
  return lambdaOf(deps, async (event, deps, invocation) => {
    const type = event['detail-type'];
    if (isHttpEvent(event)) return answer(operations, event, deps, invocation);
    const endAt = endOf(deps.clock, invocation, type === NOTICE_TYPE ? NOTICE_MS : MANIFESTS_MS);
    if (type === 'Object Created') await onObjectCreated(deps, event, endAt);
    else if (type === NOTICE_TYPE) await onNotice(deps, event, endAt);
    else {
      const kinds = `an HTTP API request, or an EventBridge "Object Created" or "${NOTICE_TYPE}" event`;
      throw new Refusal(400, `onManifestChange takes ${kinds}; check its triggers`);
    }
    return undefined;
  });
}

function onNotice(deps: Deps, event: unknown, endAt: number): Promise<void> {
  const { cluster, namespace, name } = parsed(notice, event, 'the notice').detail;
  return visiting(deps, cluster, endAt, (visit) =>
    step(guarded(visit), { kind: 'Rollout', namespace, name }),
  );
}
