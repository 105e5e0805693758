import type { Cluster } from '../../cluster/cluster.ts';
import { messageOf } from '../../cluster/failures.ts';
import { digestOf } from '../../core/kube/digest.ts';
import { FIELD_MANAGER, REVISION } from '../../core/kube/keys.ts';
import { type Instant, KINDS, type KubeObject, refOf, timestampOf } from '../../core/kube/kube.ts';
import { creation, type ReleaseEvent } from '../../core/kube/write.ts';
import type { Failure } from '../../core/model/refusals.ts';
import { numberIn } from '../../core/model/revision.ts';
import type { Context, Subject } from '../context.ts';
import { subjectOf } from '../subjects.ts';
import { type Failed, isConflict } from './apply.ts';

/** The API server's limit. */
const MESSAGE_LENGTH = 1024;

/** `at` is when its write landed. Two steps that overlap each tell of theirs at their own end, in either order. */
export type Dated = ReleaseEvent & { at?: Instant };

function eventOf(object: KubeObject, event: Dated, index: number, now: Instant): KubeObject {
  const { at = now } = event;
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

/** One at a time, because a watcher sees them in the order in which they land. The first failure ends it. */
async function recordInOrder(cluster: Cluster, bodies: readonly KubeObject[]): Promise<Failed | undefined> {
  for (const body of bodies) {
    try {
      await cluster.create(body);
    } catch (error) {
      // Two equal Events in one instant have one name.
      if (!isConflict(error)) return { write: creation(body, 'an event'), error };
    }
  }
  return undefined;
}

/** Records Kubernetes Events and tells receivers outside the cluster. A failure is logged, and an Event's is returned. */
export async function announce(
  context: Context,
  object: KubeObject,
  events: readonly Dated[],
): Promise<Failure | undefined> {
  if (events.length === 0) return undefined;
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
  const bodies = events
    .filter(({ outside }) => !outside)
    .map((event, index) => eventOf(object, event, index, at));
  const warn = (error: unknown): void =>
    log.warn(`could not record an event: ${messageOf(error)}`, { ...subject });
  const [failed] = await Promise.all([
    recordInOrder(cluster, bodies),
    context.announce(events.map((event) => ({ ...event, ...about }))).catch(warn),
  ]);
  if (!failed) return undefined;
  warn(failed.error);
  return { write: failed.write, message: messageOf(failed.error), at };
}
