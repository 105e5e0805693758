import type { Finding } from '../../core/manifest/finding.ts';
import { rankOf } from '../../core/manifest/kinds.ts';
import { EXIT } from '../exit.ts';
import { warningOf } from '../failure.ts';
import { findingText, invalid, loadManifests, namespaceOf, refusedIn } from '../manifests.ts';
import type { Connection } from '../options.ts';
import type { Shell } from '../shell.ts';
import { resultLine } from '../show/result.ts';
import { type Output, show } from '../terminal/data.ts';
import { report } from './steer.ts';

interface ApplyOptions extends Connection, Output {
  filename: string[];
  dryRun?: boolean;
  skipOtherKinds?: boolean;
  reason?: string;
}

const gistOf = ({ object, field, message }: Finding): string => JSON.stringify([object, field, message]);

export async function apply(shell: Shell, options: ApplyOptions): Promise<number> {
  const manifests = await loadManifests(shell, options.filename, options);
  const client = await shell.open(options);
  const namespace = namespaceOf(manifests, options) ?? client.namespace;
  // Here, so that a Secret is not sent to an API that would only refuse it.
  const refused = client.address.api ? await client.objections(namespace, manifests.items) : [];
  if (refused.length > 0) throw invalid(refused);
  const request = { ...options, anyNamespace: options.namespace === undefined };
  const reply =
    manifests.items.length > 0
      ? await client.apply(namespace, manifests.bytes, request).catch(refusedIn(manifests))
      : { applied: [], warnings: [] };
  const { applied } = reply;
  // The files were read again at the other end, so what they alone give cause for comes back too.
  const known = new Set(manifests.warnings.map(gistOf));
  const news = reply.warnings.filter((warning) => !known.has(gistOf(warning)));
  const warnings = [...manifests.warnings, ...news.map((warning) => manifests.place(warning))];
  shell.terminal.note(warnings.map(findingText).map(warningOf));
  const lines = applied.map(
    ({ kind, name, action }) => `${kind}/${name} ${action}${options.dryRun ? ' (dry run)' : ''}`,
  );
  const homes = new Set(
    manifests.objects.flatMap((object) => (rankOf(object) < 0 ? [] : object.metadata.namespace || namespace)),
  );
  const result = resultLine(
    client,
    options.dryRun ? 'valid' : 'applied',
    `in namespace ${[...homes].join(', ') || namespace}`,
  );
  show(shell.terminal, options, { applied, warnings, target: client.target }, [...lines, result]);
  return EXIT.ok;
}

export async function setImage(
  shell: Shell,
  name: string,
  images: Record<string, string>,
  options: Connection & Output & { reason?: string },
): Promise<number> {
  const client = await shell.open(options);
  return report(
    shell,
    client,
    options,
    'image set',
    await client.setImages({ namespace: client.namespace, name }, images, options.reason),
  );
}
