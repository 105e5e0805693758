/** The policies of examples/aws, against every route. No emulator evaluates IAM, so this follows its documented matching. */
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { PREFIX, ROUTES, targetOf } from '../../lib/lambda/http/routes.ts';

const API = 'arn:aws:execute-api:us-east-1:111122223333:API_ID/$default';
const PEOPLE = ['developer', 'approver', 'operator'];

/** Who may use each route in shop on prod. A new route needs a line. */
const MAY = {
  manifests: 'developer',
  snapshot: 'developer',
  image: 'developer',
  checks: 'developer operator',
  clusters: 'developer approver operator',
  list: 'developer approver operator',
  get: 'developer approver operator',
  approve: 'approver',
  notice: 'developer operator',
  promote: 'developer operator',
  retry: 'developer operator',
  resume: 'developer operator',
  restart: 'developer operator',
  abort: 'developer operator',
  rollback: 'developer operator',
  pause: 'developer operator',
  undo: 'developer operator',
};

const statementsOf = (person: string) =>
  JSON.parse(readFileSync(new URL(`../../examples/aws/${person}-policy.json`, import.meta.url), 'utf8'))
    .Statement;
const POLICIES = Object.fromEntries(PEOPLE.map((person) => [person, statementsOf(person)]));

/** A `*` stands for any text, slashes included. */
const matches = (patterns: string | string[], text: string) =>
  [patterns].flat().some((pattern) => {
    const source = pattern
      .replace(/[^\w*?]/g, '\\$&')
      .replaceAll('?', '.')
      .replaceAll('*', '.*');
    return new RegExp(`^${source}$`).test(text);
  });

const whoMay = (action: string, arn: string) =>
  PEOPLE.filter((person) =>
    POLICIES[person].some(({ Action, Resource }) => matches(Action, action) && matches(Resource, arn)),
  ).join(' ');

function whoMayCall(route: string, place: { cluster?: string; namespace?: string; name?: string } = {}) {
  const parts = { cluster: 'prod', namespace: 'shop', name: 'web', ...place };
  const { method } = ROUTES[route];
  const path = (PREFIX + ROUTES[route].path).replace(/\{(\w+)\}/g, (_, part) => parts[part]);
  expect(targetOf(method, path).route).toBe(route);
  // The CLI asks for the clusters' names without naming one.
  const asked = route === 'clusters' && !place.cluster ? path.replace('prod', '-') : path;
  return whoMay('execute-api:Invoke', `${API}/${method}${asked}`);
}

const everyRoute = (place = {}) =>
  Object.fromEntries(Object.keys(ROUTES).map((route) => [route, whoMayCall(route, place)]));

test('the policies only allow, with no condition, so matching is all there is to evaluate', () => {
  for (const statement of Object.values(POLICIES).flat())
    expect([Object.keys(statement), statement.Effect]).toEqual([
      ['Sid', 'Effect', 'Action', 'Resource'],
      'Allow',
    ]);
});

describe('the routes', () => {
  test('in shop on prod are open to those who need them, and nobody both sends and approves', () => {
    expect(everyRoute()).toEqual(MAY);
  });

  test('are the same for a Rollout that is named after a route', () => {
    for (const name of [...Object.keys(ROUTES), 'rollouts']) expect(everyRoute({ name }), name).toEqual(MAY);
  });

  test.each([
    { namespace: 'bank' },
    { namespace: 'shop-2' },
    { namespace: 'rollouts', name: 'abort' },
    { cluster: 'prod-2' },
    { cluster: 'shop', namespace: 'prod' },
  ])('at %j are open to the operator alone', (place) => {
    const operators = Object.entries(MAY).map(([route, who]) => [
      route,
      who.includes('operator') ? 'operator' : '',
    ]);
    expect(everyRoute(place)).toEqual(Object.fromEntries(operators));
  });

  test('list every namespace for the operator alone', () => {
    expect(whoMayCall('list', { namespace: '-' })).toBe('operator');
  });
});

test.each([
  ['s3:PutObject', 'arn:aws:s3:::MANIFEST_BUCKET/clusters/prod/namespaces/shop/web.yaml', 'developer'],
  ['s3:PutObject', 'arn:aws:s3:::MANIFEST_BUCKET/clusters/prod/namespaces/shop-2/web.yaml', ''],
  [
    'logs:StartQuery',
    'arn:aws:logs:us-east-1:111122223333:log-group:/aws/lambda/sluice-prod-tick:*',
    'operator',
  ],
  ['sqs:DeleteMessage', 'arn:aws:sqs:us-east-1:111122223333:DEAD_LETTER_QUEUE', 'operator'],
  // A direct invocation states its own caller, so it could approve as anyone.
  ['lambda:InvokeFunction', 'arn:aws:lambda:us-east-1:111122223333:function:sluice-prod-promote', ''],
])('%s on %s is for: %s', (action, arn, who) => {
  expect(whoMay(action, arn)).toBe(who);
});
