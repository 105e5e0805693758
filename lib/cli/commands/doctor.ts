import { messageOf } from '../../cluster/failures.ts';
import { addressed } from '../../core/view/address.ts';
import type { Diagnosis } from '../../operations/doctor/diagnosis.ts';
import type { Client } from '../client/client.ts';
import { EXIT } from '../exit.ts';
import type { Connection } from '../options.ts';
import type { Shell } from '../shell.ts';
import { type Output, show } from '../terminal/data.ts';
import { type Span, tableOf, toned } from '../terminal/text.ts';

const SIGNS: Record<Diagnosis['state'], Span> = {
  ok: toned('green', '✓'),
  unknown: toned('dim', '?'),
  warning: toned('yellow', '!'),
  failed: toned('red', '✗'),
};

const TITLES: Record<Diagnosis['name'], string> = {
  access: 'Access',
  version: 'Version',
  crds: 'CRDs',
  rbac: 'RBAC',
  policies: 'Policies',
  argo: 'Argo',
  sweep: 'Sweep',
  metrics: 'Metrics',
  config: 'Config',
};

async function checksBy(client: Client): Promise<Diagnosis[]> {
  const checks = await client.checks(client.namespace);
  return checks.map((check) => ({
    ...check,
    remedy: check.remedy && addressed(check.remedy, client.address),
  }));
}

export async function doctor(shell: Shell, options: Connection & Output): Promise<number> {
  const checks = await shell
    .open(options)
    .then(checksBy)
    .catch((error): Diagnosis[] => [{ name: 'access', state: 'failed', message: messageOf(error) }]);
  const rows = checks.flatMap(({ name, state, message, remedy }) => [
    [SIGNS[state], TITLES[name] ?? name, message],
    ...(remedy ? [['', '', toned('cyan', `→ ${remedy}`)]] : []),
  ]);
  show(shell.terminal, options, { checks }, tableOf(rows));
  return checks.some(({ state }) => state === 'failed') ? EXIT.failed : EXIT.ok;
}
