import type { ApiReply } from '../../cluster/transport.ts';
import type { KubeObject } from '../../core/kube/kube.ts';

const REASONS: Record<number, string> = {
  400: 'BadRequest',
  401: 'Unauthorized',
  404: 'NotFound',
  405: 'MethodNotAllowed',
  409: 'Conflict',
  410: 'Expired',
  415: 'UnsupportedMediaType',
  422: 'Invalid',
  429: 'TooManyRequests',
  500: 'InternalError',
  503: 'ServiceUnavailable',
};

/** What kube-apiserver would answer with a failed Status. */
export class Rejection extends Error {
  readonly code: number;
  readonly fields: object;

  constructor(code: number, message: string, fields: object = {}) {
    super(message);
    this.name = 'Rejection';
    this.code = code;
    this.fields = fields;
  }
}

export function failureOf(code: number, message: string, fields: object = {}): object {
  return {
    kind: 'Status',
    apiVersion: 'v1',
    status: 'Failure',
    message,
    reason: REASONS[code],
    code,
    ...fields,
  };
}

export function failureReply(code: number, message: string, fields?: object): ApiReply {
  return { status: code, headers: {}, body: JSON.stringify(failureOf(code, message, fields)) };
}

export function invalid({ kind, metadata }: KubeObject, field: string, message: string): Rejection {
  const details = { name: metadata.name, kind, causes: [{ field, message }] };
  return new Rejection(422, `${kind} "${metadata.name}" is invalid: ${field}: ${message}`, { details });
}

export function conflict({ kind, metadata }: KubeObject, why: string): Rejection {
  return new Rejection(409, `Operation cannot be fulfilled on ${kind} "${metadata.name}": ${why}`);
}
