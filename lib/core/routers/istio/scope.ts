/** The requests that both a weighted route and a header or mirror step match. */
import { Fault, orFault } from '../../analysis/fault.ts';
import { patternOf } from '../../analysis/pattern.ts';
import { sameData } from '../../kube/digest.ts';
import { listOf } from '../../kube/metadata.ts';
import type { MatchRule } from '../router.ts';
import type { Match, Rule, StringMatch } from './rules.ts';

/** Some of a route's requests, and the rewrite that gives them the path that the route would. */
export type Scope = Pick<Rule, 'rewrite'> & { match: Match[] };

const filled = (match: StringMatch): StringMatch =>
  Object.fromEntries(Object.entries(match).filter(([, text]) => text));

/** Istio wants the names of headers in lower case. */
function headersOf(headers: Match['headers']): Record<string, StringMatch> {
  return Object.fromEntries(
    Object.entries(headers ?? {}).map(([name, match]) => [name.toLowerCase(), filled(match ?? {})]),
  );
}

function askedBy({ setHeaderRoute, setMirrorRoute }: MatchRule): Match[] {
  if (setMirrorRoute)
    return (setMirrorRoute.match ?? []).map(({ path, ...rest }) => ({ ...rest, uri: path }));
  return (setHeaderRoute?.match ?? []).map(({ headerName, headerValue }) => ({
    headers: { [headerName]: headerValue },
  }));
}

function admits({ exact, prefix = '', regex }: StringMatch, text: string): boolean {
  if (regex) return patternOf(String(regex)).matches(text);
  return exact ? text === exact : text.startsWith(prefix);
}

/** What every text that it matches begins with, as far as that is plain to see. */
function stemOf({ prefix = '', regex }: StringMatch): string {
  if (!regex) return String(prefix);
  // Plain characters that no quantifier follows, then a rest with no `|` outside a group.
  return /^\^?((?:[\w/-](?![*?{]))*)(?:[^|(]|(?<![\\[])\([^()]*\))*$/.exec(regex)?.[1] ?? '';
}

/** Undefined if no text matches both. Throws a `Fault` if one condition cannot say what does. */
function both(own: StringMatch, asked: StringMatch): StringMatch | undefined {
  if (own.exact) return admits(asked, String(own.exact)) ? own : undefined;
  if (asked.exact) return admits(own, asked.exact) ? asked : undefined;
  const [ours, theirs] = [stemOf(own), stemOf(asked)];
  if (sameData(own, asked) || (!asked.regex && ours.startsWith(theirs))) return own;
  if (!own.regex && theirs.startsWith(ours)) return asked;
  if (!ours.startsWith(theirs) && !theirs.startsWith(ours)) return undefined;
  throw new Fault(`${JSON.stringify(asked)} cannot be joined with the route's ${JSON.stringify(own)}`);
}

/** Every path begins with a slash, so that prefix rules nothing out. */
const isOpen = (match: StringMatch | undefined, field: string): boolean =>
  !match || (field === 'uri' && match.prefix === '/');

function joined(own: Match, asked: Match): Match | undefined {
  const match = { ...own };
  for (const field of ['uri', 'method'] as const) {
    const [ours, theirs] = [own[field], asked[field] && filled(asked[field])];
    if (!theirs || (ours && isOpen(theirs, field))) continue;
    match[field] = ours && !isOpen(ours, field) ? both(ours, theirs) : theirs;
    if (!match[field]) return undefined;
  }
  for (const [name, theirs] of Object.entries(headersOf(asked.headers))) {
    const headers = headersOf(match.headers);
    const value = both(headers[name] ?? {}, theirs);
    if (!value) return undefined;
    match.headers = { ...headers, [name]: value };
  }
  return match;
}

/** `rewrite.uri` replaces the prefix that matched. If `/api` becomes `/v2`, then `/api/cart` must become `/v2/cart`. */
function rewriteFor({ rewrite }: Rule, own: Match, { uri }: Match): Rule['rewrite'] {
  const prefix = own.uri ? own.uri.prefix : '/';
  if (!rewrite?.uri || !prefix || !uri || uri === own.uri) return rewrite;
  const path = uri.exact ?? uri.prefix;
  if (!path) throw new Fault(`${JSON.stringify(uri)} would change what the route's rewrite replaces`);
  return { ...rewrite, uri: `${rewrite.uri}${path.slice(prefix.length)}` };
}

/** In the order of the route's own matches, since the first that fits decides the rewrite. */
export function scopesOf(model: Rule, rule: MatchRule): Scope[] | Fault {
  return orFault(() => {
    const scopes: Scope[] = [];
    for (const own of listOf(model.match).length > 0 ? listOf(model.match) : [{}]) {
      for (const match of askedBy(rule).flatMap((asked) => joined(own, asked) ?? [])) {
        const rewrite = rewriteFor(model, own, match);
        const last = scopes.at(-1);
        if (last && sameData(last.rewrite, rewrite)) last.match.push(match);
        else scopes.push({ match: [match], ...(rewrite && { rewrite }) });
      }
    }
    return scopes;
  });
}
