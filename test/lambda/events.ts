import { randomUUID } from 'node:crypto';
import type { APIGatewayProxyEventV2WithIAMAuthorizer, ScheduledEvent, SQSEvent } from 'aws-lambda';

/** Events with every field that AWS sends, written apart from the product's own builders. */

export const CALLER = 'arn:aws:sts::111122223333:assumed-role/shop-team/pipeline';

export function httpEvent(
  method: string,
  url: string,
  body?: string | object,
  headers = {},
): APIGatewayProxyEventV2WithIAMAuthorizer {
  const [path, query = ''] = url.split('?');
  const [, , cluster, , namespace, collection, name, verb] = path.split('/');
  const rest = [collection, name && '{name}', verb].filter(Boolean).join('/');
  const routeKey = `${method} /clusters/{cluster}/namespaces/{namespace}/${rest}`;
  const domainName = 'a1b2c3d4e5.execute-api.us-east-1.amazonaws.com';
  // API Gateway encodes a body unless its type is one of text.
  const isBase64Encoded = typeof body === 'string';
  const type = isBase64Encoded ? 'application/octet-stream' : 'application/json';
  return {
    version: '2.0',
    routeKey,
    rawPath: path,
    rawQueryString: query,
    ...(query && { queryStringParameters: Object.fromEntries(new URLSearchParams(query)) }),
    headers: { host: domainName, 'content-type': type, 'x-amz-security-token': 'session-secret', ...headers },
    pathParameters: { cluster, namespace, ...(name && { name }) },
    body: isBase64Encoded ? Buffer.from(body).toString('base64') : JSON.stringify(body),
    isBase64Encoded,
    requestContext: {
      accountId: '111122223333',
      apiId: 'a1b2c3d4e5',
      authorizer: {
        iam: {
          accessKey: 'ASIAEXAMPLE',
          accountId: '111122223333',
          callerId: 'AROAEXAMPLE:pipeline',
          cognitoIdentity: null,
          principalOrgId: 'o-example',
          userArn: CALLER,
          userId: 'AROAEXAMPLE:pipeline',
        },
      },
      domainName,
      domainPrefix: 'a1b2c3d4e5',
      http: { method, path, protocol: 'HTTP/1.1', sourceIp: '192.0.2.1', userAgent: 'curl' },
      requestId: `${randomUUID().slice(0, 15)}=`,
      routeKey,
      stage: '$default',
      time: '01/Jan/2030:00:00:00 +0000',
      timeEpoch: Date.UTC(2030, 0, 1),
    },
  };
}

export const busEvent = (source: string, type: string, detail: object) => ({
  version: '0',
  id: randomUUID(),
  'detail-type': type,
  source,
  account: '111122223333',
  time: '2030-01-01T00:00:00Z',
  region: 'us-east-1',
  resources: [],
  detail,
});

export const scheduledEvent = () => busEvent('aws.events', 'Scheduled Event', {}) as ScheduledEvent;

export const alarmEvent = (alarmName: string) =>
  busEvent('aws.cloudwatch', 'CloudWatch Alarm State Change', {
    alarmName,
    state: { value: 'ALARM', reason: 'Threshold Crossed' },
    previousState: { value: 'OK' },
  });

export const s3Event = (object: { key: string; 'version-id': string; sequencer: string; etag?: string }) =>
  busEvent('aws.s3', 'Object Created', {
    version: '0',
    bucket: { name: 'manifests' },
    object: { size: 1, ...object },
    'request-id': 'C3D13FE58DE4C810',
    requester: '111122223333',
    'source-ip-address': '192.0.2.1',
    reason: 'PutObject',
  });

export const sqsEvent = (...bodies: string[]): SQSEvent => ({
  Records: bodies.map((body, index) => ({
    messageId: `message-${index}`,
    receiptHandle: randomUUID(),
    body,
    attributes: {
      ApproximateReceiveCount: '1',
      SentTimestamp: '1893456000000',
      SenderId: 'AROAEXAMPLE:sluice-prod-tick',
      ApproximateFirstReceiveTimestamp: '1893456000010',
    },
    messageAttributes: {},
    md5OfBody: '',
    eventSource: 'aws:sqs',
    eventSourceARN: 'arn:aws:sqs:us-east-1:111122223333:wakes',
    awsRegion: 'us-east-1',
  })),
});
