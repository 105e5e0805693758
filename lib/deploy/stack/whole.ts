/**
 * The template that `sluice deploy` sends. It equals the one that osls makes of serverless.yml, logical ids and all,
 * so either can update a stack that the other made.
 */
import type { Env } from '../../lambda/env.ts';
import { apiOf } from './api.ts';
import {
  FUNCTION_NAMES,
  type FunctionName,
  functionOf,
  retriesOf,
  roleOf,
  tickTriggersOf,
} from './functions.ts';
import { stackOf } from './stack.ts';
import { CODE_BUCKET, joined, ROLE, ref, type Template } from './template.ts';

export interface Target {
  env: Env;
  stage: string;
  region: string;
  /** Where a function's zip is in the stack's bucket. */
  keyOf(name: FunctionName): string;
}

export const BUCKET_OUTPUT = `${CODE_BUCKET}Name`;

export const stackNameOf = (stage: string): string => `sluice-${stage}`;

function exported(stage: string, name: string, Value: object, Description?: string): Record<string, object> {
  return { [name]: { Description, Value, Export: { Name: `sls-${stackNameOf(stage)}-${name}` } } };
}

/** A new stack begins as this, since the zips must be somewhere before the functions can be made. */
export function bucketTemplateOf(stage: string): Template {
  const arn = (...rest: string[]): object =>
    joined('arn:', ref('AWS::Partition'), ':s3:::', ref(CODE_BUCKET), ...rest);
  const plainText = {
    Action: 's3:*',
    Effect: 'Deny',
    Principal: '*',
    Resource: [arn('/*'), arn()],
    Condition: { Bool: { 'aws:SecureTransport': false } },
  };
  const encryption = { ServerSideEncryptionByDefault: { SSEAlgorithm: 'AES256' } };
  return {
    Description: 'Sluice, blue-green and canary releases for Kubernetes',
    Resources: {
      [CODE_BUCKET]: {
        Type: 'AWS::S3::Bucket',
        Properties: { BucketEncryption: { ServerSideEncryptionConfiguration: [encryption] } },
      },
      [`${CODE_BUCKET}Policy`]: {
        Type: 'AWS::S3::BucketPolicy',
        Properties: { Bucket: ref(CODE_BUCKET), PolicyDocument: { Statement: [plainText] } },
      },
    },
    Outputs: exported(stage, BUCKET_OUTPUT, ref(CODE_BUCKET)),
  };
}

export function templateOf({ env, stage, region, keyOf }: Target): Template {
  const [stack, parts, first] = [stackNameOf(stage), stackOf(env, region), bucketTemplateOf(stage)];
  const url = joined(
    'https://',
    ref('HttpApi'),
    '.execute-api.',
    ref('AWS::Region'),
    '.',
    ref('AWS::URLSuffix'),
  );
  const template = {
    AWSTemplateFormatVersion: '2010-09-09',
    Description: first.Description,
    Resources: Object.assign(
      { ...first.Resources, [ROLE]: roleOf(stage, parts) },
      ...FUNCTION_NAMES.map((name) => functionOf(stack, name, parts, keyOf(name))),
      retriesOf(),
      tickTriggersOf(stack, parts),
      apiOf(stage),
      parts.resources,
    ),
    Outputs: {
      ...first.Outputs,
      ...exported(stage, 'HttpApiId', ref('HttpApi'), 'Id of the HTTP API'),
      ...exported(stage, 'HttpApiUrl', url, 'URL of the HTTP API'),
      ...parts.outputs,
    },
  };
  // Without its undefined fields, as CloudFormation will give it back.
  return JSON.parse(JSON.stringify(template));
}
