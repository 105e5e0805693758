import { digestOf } from '../../core/kube/digest.ts';
import type { Edit } from '../../core/model/command.ts';
import { checksOf } from '../../operations/doctor/checkup.ts';
import { snapshotFor } from '../../operations/export.ts';
import { imagesBody, setImages } from '../../operations/image.ts';
import { applyManifests } from '../../operations/manifests/manifests.ts';
import { recordReason } from '../../operations/reason.ts';
import { VERSION } from '../../operations/version.ts';
import { viewOf } from '../../operations/view.ts';
import type { Subject } from '../../reconcile/context.ts';
import type { Deps } from '../deps.ts';
import { parsed } from '../names.ts';
import { carryOn, guarded, step, stepEach, type Visit } from '../visit.ts';
import type { Operations } from './answer.ts';
import { keyOf } from './commands.ts';
import { bytesOf, type HttpEvent, jsonOf, senderOf } from './event.ts';
import { reason } from './reason.ts';

export const imageBody = imagesBody.extend({ reason });

/** Sent again under its key, it is the same edit, and is recorded once. */
function editOf(event: HttpEvent, deps: Deps, verb: Edit['verb'], reason?: string): Edit {
  const sender = senderOf(event);
  return { verb, key: [verb, keyOf(event, deps), digestOf([sender, event.body])].join(':'), sender, reason };
}

async function stepEdited(visit: Visit, subjects: readonly Subject[], edit: Edit): Promise<void> {
  if (edit.reason) {
    for (const outcome of await recordReason(visit.context, subjects, edit, visit.until))
      await carryOn(visit, outcome);
  }
  await stepEach(visit, subjects);
}

/** The routes that only `onManifestChange` answers. */
export const changes: Operations = {
  manifests: ({ event, namespace, dryRun, skipOtherKinds, reason }, deps) => {
    const bytes = bytesOf(event);
    const edit = editOf(event, deps, 'apply', reason);
    return async (unguarded) => {
      const visit = guarded(unguarded);
      const { applied, subjects, warnings } = await applyManifests(visit.context, namespace, bytes, {
        dryRun,
        skipOtherKinds,
        clusters: deps.clusters.names,
        edit,
      });
      if (!dryRun) {
        visit.context.log.info('applied manifests', { namespace, applied });
        await stepEdited(visit, subjects, edit);
      }
      return { applied, warnings };
    };
  },
  image: ({ event, namespace, name }, deps) => {
    const { images, reason } = parsed(imageBody, jsonOf(event), 'the body');
    const edit = editOf(event, deps, 'image', reason);
    return async (unguarded) => {
      const visit = guarded(unguarded);
      const subject: Subject = { kind: 'Rollout', namespace, name };
      await setImages(visit.context, subject, images, edit);
      visit.context.log.info('set images', { ...subject, images });
      await stepEdited(visit, [subject], edit);
      return viewOf(visit.context, subject);
    };
  },
  snapshot: ({ event, namespace }) => {
    const bytes = bytesOf(event);
    return async ({ context }) => ({ items: await snapshotFor(context, namespace, bytes) });
  },
  checks:
    ({ cluster, namespace }, { lastSweep }) =>
    async ({ context }) => ({
      version: VERSION,
      items: await checksOf(context, namespace, { lastSweep: lastSweep && (() => lastSweep(cluster)) }),
    }),
  notice:
    ({ namespace, name }) =>
    async (visit) => {
      const subject: Subject = { kind: 'Rollout', namespace, name };
      await step(guarded(visit), subject);
      return viewOf(visit.context, subject);
    },
};
