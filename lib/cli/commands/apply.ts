import { ManifestRefusal } from '../../core/manifest/finding.ts';
import { EXIT } from '../exit.ts';
import { warningOf } from '../failure.ts';
import { invalid, loadManifests, namespaceOf } from '../manifests.ts';
import type { Connection } from '../options.ts';
import type { Shell } from '../shell.ts';
import { resultLine } from '../show/result.ts';
import { type Output, show } from '../terminal/data.ts';
import { report } from './steer.ts';

interface ApplyOptions extends Connection, Output {
  filename: string[];
  dryRun?: boolean;
  reason?: string;
}

export async function apply(shell: Shell, options: ApplyOptions): Promise<number> {
  const manifests = await loadManifests(shell, options.filename);
  const client = await shell.open(options);
  const namespace = namespaceOf(manifests, options) ?? client.namespace;
  const { applied, warnings } = await client.apply(namespace, manifests.bytes, options).catch((error) => {
    throw error instanceof ManifestRefusal ? invalid(error.problems.map(manifests.describe), error) : error;
  });
  shell.terminal.note(warnings.map(manifests.describe).map(warningOf));
  const lines = applied.map(
    ({ kind, name, action }) => `${kind}/${name} ${action}${options.dryRun ? ' (dry run)' : ''}`,
  );
  const result = resultLine(client, options.dryRun ? 'valid' : 'applied', `in namespace ${namespace}`);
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
