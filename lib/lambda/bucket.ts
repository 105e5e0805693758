import { unescape as decodeKey } from 'node:querystring';
import * as z from 'zod';
import { Refusal } from '../core/kube/refusal.ts';
import { UNKNOWN_SENDER } from '../core/model/command.ts';
import { stampOf } from '../core/model/source.ts';
import { applyManifests } from '../operations/manifests/manifests.ts';
import type { Deps, StoredFile } from './deps.ts';
import { clusterName, namespaceName, parsed } from './names.ts';
import { guarded, stepEach, type Visit, visiting } from './visit.ts';

const objectCreated = z.object({
  detail: z.object({
    bucket: z.object({ name: z.string() }),
    object: z.object({
      key: z.string(),
      etag: z.string().optional(),
      'version-id': z.string().optional(),
      sequencer: z.string().regex(/^[0-9A-F]+$/i),
    }),
    requester: z.string().optional(),
  }),
});

type Notified = z.infer<typeof objectCreated>['detail']['object'];

/** The same prefix as the HTTP routes, so that one pattern scopes a team in both. */
const KEY = /^clusters\/([^/]+)\/namespaces\/([^/]+)\/.+$/;
const MANIFEST = /\.(ya?ml|json)$/i;

function isVersionOf(notified: Notified, file: StoredFile): boolean {
  if (notified['version-id'] && file.versionId) return notified['version-id'] === file.versionId;
  return !notified.etag || notified.etag === file.etag?.replaceAll('"', '');
}

/** S3 writes keys in events as a form would, but whoever replays an event by hand may not. */
function spellingsOf(key: string): string[] {
  return [...new Set([decodeKey(key.replaceAll('+', ' ')), key])];
}

/** Undefined if the version that the event names has been replaced or deleted. */
async function currentFile(
  { deps, signal }: Visit,
  bucket: string,
  notified: Notified,
): Promise<(StoredFile & { url: string }) | undefined> {
  for (const key of spellingsOf(notified.key)) {
    const file = await deps.readFile?.(bucket, key, signal);
    if (file && isVersionOf(notified, file)) return { ...file, url: `s3://${bucket}/${key}` };
  }
  return undefined;
}

/**
 * Applies the file that an S3 event names. Events come late, twice and out of order, so one whose version has been
 * replaced is dropped, and `applyManifests` refuses one that a later manifest has overtaken.
 */
export async function onObjectCreated(deps: Deps, event: unknown, endAt: number): Promise<void> {
  const { bucket, object, requester } = parsed(objectCreated, event, 'the S3 event').detail;
  const url = `s3://${bucket.name}/${object.key}`;
  if (!MANIFEST.test(object.key)) return deps.log.info(`ignored ${url}: not .yaml, .yml or .json`);
  const [, cluster, folder] = KEY.exec(object.key) ?? [];
  if (!cluster)
    throw new Refusal(400, `${url} names no namespace; put it under clusters/NAME/namespaces/NAME/`);
  const namespace = parsed(namespaceName, folder, `the namespace in ${url}`);
  await visiting(deps, parsed(clusterName, cluster, `the cluster in ${url}`), endAt, async (unguarded) => {
    const visit = guarded(unguarded);
    const { context } = visit;
    const fields = { namespace, source: url, sender: requester };
    const file = await currentFile(visit, bucket.name, object);
    if (!file) return context.log.info('ignored a replaced file', fields);
    const source = { name: file.url, sequence: object.sequencer, at: file.modifiedAt };
    const { applied, subjects, warnings } = await applyManifests(context, namespace, file.bytes, {
      source,
      clusters: visit.deps.clusters.names,
      edit: {
        verb: 'apply',
        key: stampOf(source),
        sender: requester ?? UNKNOWN_SENDER,
        reason: `uploaded to ${file.url}`,
      },
    }).catch((cause) => {
      // Nobody is waiting for a reply, so the error must say which file it is about.
      throw cause instanceof Refusal
        ? new Refusal(cause.status, `${url}: ${cause.message}`, { cause })
        : cause;
    });
    context.log.info('applied manifests', { ...fields, applied, warnings });
    await stepEach(visit, subjects);
  });
}
