import type { Entry } from '../../core/model/record.ts';
import { droppedText, headlineOf } from '../../core/model/record-text.ts';
import type { RolloutView } from '../../core/model/view.ts';
import { headingsOf, type Line, type Span, type Tone, tableOf, toned } from '../terminal/text.ts';

const TONES: Partial<Record<NonNullable<Entry['result']>, Tone>> = {
  promoted: 'green',
  failed: 'red',
  aborted: 'red',
  'rolled-back': 'red',
};

function wordsOf(entry: Entry): Span[] {
  const { result, sender, message, reason } = entry;
  return [
    toned(result ? TONES[result] : 'bold', headlineOf(entry)),
    sender ? ` by ${sender}` : '',
    toned('dim', message ? ` (${message})` : ''),
    reason ? `: ${reason}` : '',
  ];
}

/** Oldest first, as a log reads. */
export function recordLines(
  { entries, dropped }: RolloutView['record'] = { entries: [], dropped: 0 },
): Line[] {
  if (entries.length + dropped === 0) return [];
  const rows = entries.map(({ at, revision }) => [at.slice(0, 19).replace('T', ' '), String(revision), '']);
  const table = tableOf([headingsOf('TIME (UTC)', 'REV', 'WHAT'), ...rows]).map((line, index) => {
    const entry = entries[index - 1];
    return entry ? { ...line, body: wordsOf(entry) } : line;
  });
  return ['', ...(dropped > 0 ? [toned('yellow', droppedText(dropped))] : []), ...table];
}
