import { messageOf } from '../../cluster/failures.ts';
import { digestOf } from '../../core/kube/digest.ts';
import { FIELD_MANAGER, REVISION } from '../../core/kube/keys.ts';
import { type Instant, KINDS, type KubeObject, refOf, timestampOf } from '../../core/kube/kube.ts';
import type { ReleaseEvent } from '../../core/kube/write.ts';
import { numberIn } from '../../core/model/revision.ts';
import type { Context, Subject } from '../context.ts';
import { subjectOf } from '../subjects.ts';

/** The API server's limit. */
const MESSAGE_LENGTH = 1024;

function eventOf(object: KubeObject, event: ReleaseEvent, index: number, at: Instant): KubeObject {
  const { name, namespace, uid, resourceVersion } = object.metadata;
  // Times are in whole seconds, so the name keeps the order within one.
  const order = `${Math.floor(at).toString(16)}${index.toString(16).padStart(2, '0')}`;
  const kubeEvent = {
    ...KINDS.event,
    metadata: { namespace, name: `${name.slice(0, 220)}.${order}${digestOf([resourceVersion, event])}` },
    involvedObject: { ...refOf(object), uid, resourceVersion },
    type: event.warning ? 'Warning' : 'Normal',
    reason: event.reason,
    message: event.message.slice(0, MESSAGE_LENGTH),
    source: { component: FIELD_MANAGER },
    firstTimestamp: timestampOf(at),
    lastTimestamp: timestampOf(at),
    count: 1,
  };
  return kubeEvent;
}

/** Records Kubernetes Events and tells receivers outside the cluster. A failure costs a log line, no more. */
export async function announce(
  context: Context,
  object: KubeObject,
  events: readonly ReleaseEvent[],
): Promise<void> {
  if (events.length === 0) return;
  const { cluster, log } = context;
  const subject = subjectOf(object.kind as Subject['kind'], object);
  const at = cluster.serverTime();
  const revision = numberIn(object, REVISION);
  for (const { reason, message, sender } of events)
    log.info(message, { ...subject, revision, reason, sender });

  const about = {
    cluster: cluster.name,
    subject,
    revision,
    at,
    annotations: object.metadata.annotations ?? {},
  };
  const results = await Promise.allSettled([
    ...events
      .filter(({ outside }) => !outside)
      .map((event, index) => cluster.create(eventOf(object, event, index, at))),
    context.announce(events.map((event) => ({ ...event, ...about }))),
  ]);
  const failure = results.find((result) => result.status === 'rejected');
  if (failure) log.warn(`could not record an event: ${messageOf(failure.reason)}`, { ...subject });
}
