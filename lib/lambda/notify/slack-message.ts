import type { Announcement } from '../../reconcile/context.ts';
import { type Milestone, milestoneOf } from './milestones.ts';

/** Slack takes 3000 characters in a text, and 50 blocks in a message. */
const MAX_TEXT = 2900;
const MAX_SECTIONS = 48;

const HEADLINES: Record<Milestone, [sign: string, words: string]> = {
  paused: ['⏸️', 'is paused'],
  held: ['🚧', 'is held'],
  promoted: ['✅', 'was promoted'],
  aborted: ['🛑', 'was aborted'],
  rolled_back: ['⏪', 'was rolled back'],
  degraded: ['⚠️', 'is degraded'],
};

/** Slack's three control characters. With them, a metric's message could ping a channel or forge a link. */
function escaped(text: string): string {
  const whole = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  // A cut may leave half of an entity, or half of a character.
  return whole.length > MAX_TEXT
    ? `${whole.slice(0, MAX_TEXT).replace(/(&\w*|[\ud800-\udbff])$/, '')}…`
    : whole;
}

const plain = (text: string): object => ({ type: 'plain_text', text: escaped(text), emoji: false });

function headlineOf(announcement: Announcement): string {
  const { subject, revision, reason } = announcement;
  const name = `${subject.namespace}/${subject.name}${revision ? ` revision ${revision}` : ''}`;
  const milestone = milestoneOf(announcement);
  if (!milestone) return `${name}: ${reason}`;
  const [sign, words] = HEADLINES[milestone];
  return `${sign} ${name} ${words}`;
}

/** One message for all that an invocation did to a Rollout, as Slack limits a channel to about one a second. */
export function messageOn(announcements: readonly Announcement[]): object | undefined {
  // A rollback comes with an abort, in either order, and says more.
  const rollback = announcements.find((one) => milestoneOf(one) === 'rolled_back');
  const main = rollback ?? announcements.findLast(milestoneOf) ?? announcements.at(-1);
  if (!main) return undefined;
  const { cluster, subject } = main;
  const sections = announcements
    .slice(-MAX_SECTIONS)
    .map((one) => ({ type: 'section', text: plain(`${headlineOf(one)}\n${one.message}`) }));
  const footer = `cluster ${cluster} · sluice explain ${subject.name} -n ${subject.namespace} --cluster ${cluster}`;
  return {
    text: escaped(headlineOf(main)),
    blocks: [...sections, { type: 'context', elements: [plain(footer)] }],
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
  };
}
