import { type HttpFunction, PREFIX, ROUTES } from '../../lambda/http/routes.ts';
import { NOTICE_TYPE } from '../../lambda/notice.ts';
import { arnOf, joined, MANIFEST_FUNCTION, permissionOf, type Resources, ref } from './template.ts';

const DAY_SECONDS = 86_400;

export function routesOf(name: HttpFunction): object[] {
  return Object.values(ROUTES)
    .filter((route) => route.function === name)
    .map(({ method, path }) => ({
      httpApi: { method, path: PREFIX + path, authorizer: { type: 'aws_iam' } },
    }));
}

export function queuesOf(tickTimeout: number): Resources {
  return {
    // Standard, because a FIFO queue cannot delay one message more than another.
    WakeQueue: {
      Type: 'AWS::SQS::Queue',
      Properties: {
        VisibilityTimeout: 6 * tickTimeout,
        MessageRetentionPeriod: DAY_SECONDS,
        SqsManagedSseEnabled: true,
        RedrivePolicy: { deadLetterTargetArn: arnOf('DeadLetterQueue'), maxReceiveCount: 5 },
      },
    },
    DeadLetterQueue: {
      Type: 'AWS::SQS::Queue',
      Properties: { MessageRetentionPeriod: 14 * DAY_SECONDS, SqsManagedSseEnabled: true },
    },
  };
}

/** Sends the default bus's matching events to `onManifestChange`. */
function ruleOf(id: string, EventPattern: object): Resources {
  return {
    [`${id}Rule`]: {
      Type: 'AWS::Events::Rule',
      Properties: { EventPattern, Targets: [{ Id: 'onManifestChange', Arn: arnOf(MANIFEST_FUNCTION) }] },
    },
    [`${id}Permission`]: permissionOf(MANIFEST_FUNCTION, 'events', arnOf(`${id}Rule`)),
  };
}

export function noticesOf(clusters: readonly string[]): Resources {
  return ruleOf('Notice', { 'detail-type': [NOTICE_TYPE], detail: { cluster: clusters } });
}

export function bucketResources(): Resources {
  const bucket = ref('ManifestBucket');
  const plainText = {
    Effect: 'Deny',
    Principal: '*',
    Action: 's3:*',
    Resource: [arnOf('ManifestBucket'), joined(arnOf('ManifestBucket'), '/*')],
    Condition: { Bool: { 'aws:SecureTransport': 'false' } },
  };
  return {
    ManifestBucket: {
      Type: 'AWS::S3::Bucket',
      DeletionPolicy: 'Retain',
      UpdateReplacePolicy: 'Retain',
      Properties: {
        // An event's version id tells whether its file has been replaced.
        VersioningConfiguration: { Status: 'Enabled' },
        NotificationConfiguration: { EventBridgeConfiguration: { EventBridgeEnabled: true } },
        PublicAccessBlockConfiguration: {
          BlockPublicAcls: true,
          BlockPublicPolicy: true,
          IgnorePublicAcls: true,
          RestrictPublicBuckets: true,
        },
      },
    },
    ManifestBucketPolicy: {
      Type: 'AWS::S3::BucketPolicy',
      Properties: { Bucket: bucket, PolicyDocument: { Version: '2012-10-17', Statement: [plainText] } },
    },
    ...ruleOf('Manifest', {
      source: ['aws.s3'],
      'detail-type': ['Object Created'],
      detail: { bucket: { name: [bucket] }, object: { key: [{ prefix: 'clusters/' }] } },
    }),
  };
}
