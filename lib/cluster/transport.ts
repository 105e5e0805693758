import type { Home } from './home.ts';

export interface ApiRequest {
  method: string;
  /** With its query, such as `/api/v1/pods?limit=500`. */
  path: string;
  headers?: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
  /** Fail rather than read a longer reply. */
  maxBytes?: number;
}

export interface ApiReply {
  status: number;
  /** Names are lower case. `date` is the API server's clock. */
  headers: Record<string, string>;
  body: string;
}

/** HTTP to one API server. The embedded cluster is one too, so everything above runs on it unchanged. */
export interface Transport {
  home?: Home;
  send(request: ApiRequest): Promise<ApiReply>;
  /** The lines of a watch, until the server ends it or the signal aborts. */
  lines(request: ApiRequest): AsyncIterable<string>;
}
