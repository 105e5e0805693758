/** Entries in words. The dashboard's page imports this, so it loads no schema. */
import type { Entry } from './record.ts';

export function headlineOf({ kind, verb, gate, result }: Entry): string {
  if (kind === 'gate') return `${gate} ${result}`;
  return verb ?? result?.replace('-', ' ') ?? kind;
}

export function entryText(entry: Entry): string {
  const { sender, message, reason } = entry;
  return [
    headlineOf(entry),
    sender && ` by ${sender}`,
    message && ` (${message})`,
    reason && `: ${reason}`,
  ].join('');
}

export const droppedText = (count: number): string =>
  `${count} ${count === 1 ? 'entry has' : 'entries have'} been dropped.`;
