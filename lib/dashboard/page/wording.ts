/** How each of the server's offers is labelled. Which there are, and what they do, is the server's to say. */
import type { OfferView } from '../../core/model/view.ts';

interface Wording {
  label: string;
  /** Of the confirmation. */
  title: string;
  look: 'primary' | 'danger' | 'plain';
  needsReason?: boolean;
}

const LABELS = { abort: 'Abort', promote: 'Promote', resume: 'Resume', retry: 'Retry', approve: 'Approve' };

export function wordingOf(
  { verb, full, toRevision, override, skipWaves }: OfferView,
  revision: number,
): Wording {
  const exception = (label: string, words: string): Wording => ({
    label,
    title: `Let revision ${revision} ${words}?`,
    look: 'danger',
    needsReason: true,
  });
  if (override) return exception('Override', 'past freezes and windows');
  if (skipWaves) return exception('Skip waves', 'go without its upstreams');
  if (full)
    return { label: 'Promote in full', title: `Promote revision ${revision} in full?`, look: 'plain' };
  if (verb === 'rollback')
    return { label: 'Roll back', title: `Roll back to revision ${toRevision}?`, look: 'danger' };
  const label = LABELS[verb];
  return { label, title: `${label} revision ${revision}?`, look: verb === 'abort' ? 'danger' : 'primary' };
}
