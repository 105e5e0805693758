/** What differs between the template that a stack has and the one that it is to have. */
import { isDeepStrictEqual } from 'node:util';
import { settingsIn } from './settings.ts';
import type { Resource, Template } from './stack/template.ts';

export interface Change {
  /** `keep`: it leaves the stack, and is not deleted. */
  action: 'add' | 'change' | 'remove' | 'keep';
  id: string;
  resource: Resource;
  /** Those that change. */
  properties: string[];
}

export interface SettingChange {
  name: string;
  /** Absent if it is not set. A secret's value is never here. */
  from?: string;
  to?: string;
}

/** An address may hold a password, and a webhook's is one. */
const SECRET = /_(TOKEN|SECRET|URL|ADDRESS|API)$/;
const HIDDEN = '(hidden)';

function keysThatDiffer(one: Record<string, unknown> = {}, other: Record<string, unknown> = {}): string[] {
  return Object.keys({ ...one, ...other }).filter((key) => !isDeepStrictEqual(one[key], other[key]));
}

/** A number is no secret, and is given: with SLUICE_LOG_DAYS forgotten, 365 days of logs become 30 for good. */
function propertiesThatDiffer(
  { Properties: from = {} }: Resource,
  { Properties: to = {} }: Resource,
): string[] {
  return keysThatDiffer(from, to).map((key) => {
    const values = [from[key], to[key]];
    const numeric = values.every((value) => value === undefined || typeof value === 'number');
    return numeric ? `${key} ${values.map((value) => value ?? 'none').join(' → ')}` : key;
  });
}

export function changesOf(live: Template | undefined, wanted: Template | undefined): Change[] {
  return keysThatDiffer(wanted?.Resources, live?.Resources).flatMap((id): Change[] => {
    const [from, to] = [live?.Resources[id], wanted?.Resources[id]];
    if (from && to)
      return [{ action: 'change', id, resource: to, properties: propertiesThatDiffer(from, to) }];
    if (to) return [{ action: 'add', id, resource: to, properties: [] }];
    const action = from?.DeletionPolicy === 'Retain' ? 'keep' : 'remove';
    return from ? [{ action, id, resource: from, properties: [] }] : [];
  });
}

export function settingChangesOf(live: Template | undefined, wanted: Template): SettingChange[] {
  const [from, to] = [settingsIn(live), settingsIn(wanted)];
  return keysThatDiffer(to, from).map((name) => {
    const shown = (value?: string): string | undefined => (value && SECRET.test(name) ? HIDDEN : value);
    return { name, from: shown(from[name]), to: shown(to[name]) };
  });
}

/** Lambda quotes a function's whole environment in some of its refusals. */
export function withoutSecrets(text: string, template: Template): string {
  return Object.entries(settingsIn(template)).reduce(
    (rest, [name, value]) => (value && SECRET.test(name) ? rest.replaceAll(value, HIDDEN) : rest),
    text,
  );
}
