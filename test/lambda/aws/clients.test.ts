import { readFileSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import { afterAll, expect, test, vi } from 'vitest';
import { publisher } from '../../../lib/lambda/aws/eventbridge.ts';
import { sqsQueue } from '../../../lib/lambda/aws/sqs.ts';
import { listen } from '../../support/loopback-eks.ts';
import { CALLER } from '../events.ts';
import { Rig } from '../rig.ts';

/** For the answers that moto never gives. */
let answer = (_request, response) => response.end('{}');
const aws = await listen((request, response) => answer(request, response));
vi.stubEnv('AWS_ENDPOINT_URL', aws.url);
afterAll(aws.close);
const { readFile } = await import('../../../lib/lambda/aws/s3.ts');
const { signal } = new AbortController();

/** Returns the entries of each call. */
function answering(reply: object) {
  const calls = [];
  answer = async (request, response) => {
    calls.push((await json(request)).Entries);
    response.end(JSON.stringify(reply));
  };
  return calls;
}

async function abortAnnouncements() {
  const rig = await Rig.paused();
  rig.announced.length = 0;
  await rig.post('rollouts/web/abort');
  return rig.announced;
}

test('a command and its transitions are published in the documented shape', async () => {
  const calls = answering({});
  await publisher('releases')(await abortAnnouncements(), signal);
  const entries = calls.flat().map((entry) => ({ ...entry, Detail: JSON.parse(entry.Detail) }));
  const page = readFileSync(new URL('../../../docs/api.md', import.meta.url), 'utf8');
  const documented = JSON.parse(/```json\n(\{\n {2}"source".*?)```/s.exec(page)[1]);
  const Detail = { ...documented.detail, revision: 2, message: expect.any(String), sender: CALLER };
  const common = { EventBusName: 'releases', Source: documented.source, Time: expect.any(Number) };
  expect(entries).toContainEqual({ ...common, DetailType: documented['detail-type'], Detail });
  expect(entries.filter(({ DetailType }) => DetailType === 'Sluice Command')).toEqual([
    {
      ...common,
      DetailType: 'Sluice Command',
      Detail: { ...Detail, reason: 'CommandAccepted', warning: false },
    },
  ]);
  expect(entries.filter(({ DetailType }) => DetailType === 'Sluice Record')).toMatchObject([
    { Detail: { reason: 'ReleaseRecorded', entry: { kind: 'command', verb: 'abort', sender: CALLER } } },
    { Detail: { reason: 'ReleaseRecorded', entry: { kind: 'outcome', result: 'aborted' } } },
  ]);
});

test('an event that the bus turns down is a failure, though the call succeeds', async () => {
  answering({ FailedEntryCount: 1, Entries: [{ ErrorCode: 'ThrottlingException', ErrorMessage: 'slow' }] });
  await expect(publisher('releases')(await abortAnnouncements(), signal)).rejects.toThrow(
    /could not publish events: ThrottlingException: slow; AWS is throttling/,
  );
});

test('wakes go ten to a call, and one that the queue turns down is a failure', async () => {
  const wakes = Array.from({ length: 25 }, (_, delaySeconds) => ({ wake: { v: 1 }, delaySeconds }));
  const send = () => sqsQueue(`${aws.url}/111122223333/wakes`).send(wakes, signal);
  const calls = answering({ Successful: [], Failed: [] });
  await send();
  expect(calls.map(({ length }) => length).sort()).toEqual([10, 10, 5]);
  expect(new Set(calls.flat().map(({ DelaySeconds }) => DelaySeconds)).size).toBe(25);
  answering({ Successful: [], Failed: [{ Id: '0', Code: 'AccessDenied', Message: 'no' }] });
  await expect(send()).rejects.toThrow(/wake queue: AccessDenied: no; allow sqs:SendMessage/);
});

test('a file past the limit is refused by its length, without being read', async () => {
  answer = (_, response) => response.writeHead(200, { 'content-length': 2 ** 30 }).write('#');
  await expect(readFile('manifests', 'web.yaml', signal)).rejects.toThrow(
    's3://manifests/web.yaml is larger than 1 MiB',
  );
});

test('a file that is gone is no failure, but one that is forbidden is', async () => {
  const failing = (status, code) => (_, response) =>
    response.writeHead(status).end(`<Error><Code>${code}</Code><Message>no</Message></Error>`);
  answer = failing(404, 'NoSuchKey');
  expect(await readFile('manifests', 'web.yaml', signal)).toBeUndefined();
  answer = failing(403, 'AccessDenied');
  await expect(readFile('manifests', 'web.yaml', signal)).rejects.toThrow('allow s3:GetObject');
});
