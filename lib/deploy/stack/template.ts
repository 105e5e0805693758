/** CloudFormation's shapes, and the names that osls gives to what it generates. */

export interface Resource {
  Type: string;
  Properties?: Record<string, unknown>;
  DependsOn?: string | string[];
  DeletionPolicy?: string;
  UpdateReplacePolicy?: string;
}

export type Resources = Record<string, Resource>;

export interface Template {
  Description?: string;
  Resources: Resources;
  Outputs?: Record<string, object>;
}

export interface Statement {
  Effect: 'Allow';
  Action: string[];
  Resource: unknown[];
}

export const ROLE = 'IamRoleLambdaExecution';
export const CODE_BUCKET = 'ServerlessDeploymentBucket';
export const MANIFEST_FUNCTION = 'OnManifestChangeLambdaFunction';

export const ref = (name: string): object => ({ Ref: name });
export const attribute = (id: string, name: string): object => ({ 'Fn::GetAtt': [id, name] });
export const arnOf = (id: string): object => attribute(id, 'Arn');
export const joined = (...parts: unknown[]): object => ({ 'Fn::Join': ['', parts] });

export const STACK_NAME = ref('AWS::StackName');

/** The ARN of something in the stack's own account and region. */
export function localArn(service: string, ...resource: unknown[]): object {
  const place = [ref('AWS::Region'), ':', ref('AWS::AccountId'), ':'];
  return joined('arn:', ref('AWS::Partition'), `:${service}:`, ...place, ...resource);
}

/** Logical ids are alphanumeric, and names that differ only in punctuation must not share one. */
export function idOf(name: string): string {
  return name.replace(/[^A-Za-y0-9]/g, (character) => `z${character.charCodeAt(0).toString(16)}`);
}

export const capitalised = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1);

export function permissionOf(functionId: string, service: string, SourceArn: object): Resource {
  return {
    Type: 'AWS::Lambda::Permission',
    Properties: {
      Action: 'lambda:InvokeFunction',
      FunctionName: arnOf(functionId),
      Principal: `${service}.amazonaws.com`,
      SourceArn,
    },
  };
}
