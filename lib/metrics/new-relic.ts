import * as z from 'zod';
import type { Dictionary } from '../core/analysis/expression/value.ts';
import { Fault } from '../core/analysis/fault.ts';
import type { Profile } from '../core/analysis/provider-needs.ts';
import type { NewRelicMetric } from '../core/api/analysis.ts';
import { canonical } from '../core/kube/digest.ts';
import { bodyOf, headersOf, send, urlOf } from './http.ts';
import type { Answer, Inquiry } from './inquiry.ts';

const DEFAULT_TIMEOUT_SECONDS = 5;

const HOSTS = new Map([
  ['us', 'api.newrelic.com'],
  ['eu', 'api.eu.newrelic.com'],
  ['jp', 'api.jp.newrelic.com'],
  ['gov', 'gov-api.newrelic.com'],
  ['fedramp', 'gov-api.newrelic.com'],
]);

/** The NRQL is a variable, so no template can make this another GraphQL operation. */
const OPERATION =
  'query($account: Int!, $nrql: Nrql!, $timeout: Seconds) { actor { account(id: $account) { nrql(query: $nrql, timeout: $timeout) { results } } } }';

const rows = z.array(z.record(z.string(), z.unknown()));
/** NerdGraph answers 200 to a query that it refuses. */
const nerdGraphReply = z.union([
  z.object({ errors: z.array(z.object({ message: z.string() })).min(1) }),
  z.object({
    data: z.object({
      actor: z.object({ account: z.object({ nrql: z.object({ results: rows.nullable() }) }) }),
    }),
  }),
]);

async function addressOf({ name, addressKey }: Profile, { secrets }: Inquiry): Promise<string> {
  const address = (await secrets.setting(name, addressKey))?.trim();
  if (address) return address;
  const host = HOSTS.get((await secrets.setting(name, 'region'))?.trim().toLowerCase() || 'us');
  if (!host) throw new Fault(`the region in Secret ${name} must be one of ${[...HOSTS.keys()].join(', ')}`);
  return `https://${host}/graphql`;
}

export async function askNewRelic(
  metric: NewRelicMetric,
  profile: Profile,
  inquiry: Inquiry,
): Promise<Answer> {
  const { secrets } = inquiry;
  const headers = headersOf([
    { key: 'API-Key', value: await secrets.value(profile.name, 'personal-api-key') },
    { key: 'Content-Type', value: 'application/json' },
  ]);
  // Not hidden: it is no secret, and its digits may also stand in a result.
  const account = (await secrets.setting(profile.name, 'account-id'))?.trim() ?? '';
  if (!/^\d+$/.test(account)) throw new Fault(`Secret ${profile.name} must have a number under "account-id"`);
  const variables = {
    account: Number(account),
    nrql: metric.query,
    timeout: metric.timeout ?? DEFAULT_TIMEOUT_SECONDS,
  };
  const body = JSON.stringify({ query: OPERATION, variables });
  const request = { url: urlOf(await addressOf(profile, inquiry)), method: 'POST', headers, body };
  const reply = bodyOf(await send(request, inquiry), nerdGraphReply, 'New Relic');
  if ('errors' in reply)
    throw new Fault(`New Relic refused the query: ${reply.errors.map(({ message }) => message).join(', ')}`);
  const results = (reply.data.actor.account.nrql.results ?? []) as Dictionary[];
  const [first = {}] = results;
  const result = results.length > 1 ? results : first;
  if (Object.keys(result).length === 0) return { result, error: 'no results returned from NRQL query' };
  // An average over no events is a row of nulls.
  const samples = results.flatMap((row) => Object.values(row)).filter((value) => value !== null);
  return { result, samples, text: canonical(result) };
}
