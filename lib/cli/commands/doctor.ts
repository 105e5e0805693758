import { messageOf } from '../../cluster/failures.ts';
import { addressed } from '../../core/view/address.ts';
import type { Diagnosis } from '../../operations/doctor/diagnosis.ts';
import { versionsOf } from '../../operations/version.ts';
import { EXIT } from '../exit.ts';
import type { Connection } from '../options.ts';
import type { Shell } from '../shell.ts';
import { type Output, show } from '../terminal/data.ts';
import { type Line, type Span, tableOf, toned } from '../terminal/text.ts';

const SIGNS: Record<Diagnosis['state'], Span> = {
  ok: toned('green', '✓'),
  unknown: toned('dim', '?'),
  warning: toned('yellow', '!'),
  failed: toned('red', '✗'),
};

const TITLES: Record<Diagnosis['name'], string> = {
  sluice: 'Sluice',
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

export async function checksAt(shell: Shell, connection: Connection): Promise<Diagnosis[]> {
  try {
    const client = await shell.open(connection);
    const { checks, functions } = await client.checks(client.namespace);
    const advised = checks.map((check) => ({
      ...check,
      remedy: check.remedy && addressed(check.remedy, client.address),
    }));
    return [versionsOf(functions), ...advised];
  } catch (error) {
    return [versionsOf(undefined), { name: 'access', state: 'failed', message: messageOf(error) }];
  }
}

export function checkLines(checks: readonly Diagnosis[]): Line[] {
  return tableOf(
    checks.flatMap(({ name, state, message, remedy }) => [
      [SIGNS[state], TITLES[name] ?? name, message],
      ...(remedy ? [['', '', toned('cyan', `→ ${remedy}`)]] : []),
    ]),
  );
}

export async function doctor(shell: Shell, options: Connection & Output): Promise<number> {
  const checks = await checksAt(shell, options);
  show(shell.terminal, options, { checks }, checkLines(checks));
  return checks.some(({ state }) => state === 'failed') ? EXIT.failed : EXIT.ok;
}
