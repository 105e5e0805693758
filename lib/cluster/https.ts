/**
 * Node's own client, not `undici`: 7.x adds 540 KB and 56 ms to a cold start (140 ms against 84, median of 21), and
 * every abort makes its first request through here.
 */
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { pipeline, type Readable } from 'node:stream';
import { createSecureContext, type SecureContext } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { createGunzip } from 'node:zlib';
import { unlessAborted } from './abandon.ts';
import { coded, codeOf } from './failures.ts';
import type { ApiReply, ApiRequest, Transport } from './transport.ts';

export interface ClientCertificate {
  cert?: string | Buffer;
  key?: string | Buffer;
}

export interface HttpsOptions extends ClientCertificate {
  server: string;
  ca?: string | Buffer;
  servername?: string;
  insecure?: boolean;
  /** How long the server may stay silent. A watch is exempt once it has begun. */
  timeoutMs?: number;
  /** Asked before every request, so it must cache. */
  headers?: () => Promise<Record<string, string>>;
  /** For a certificate that changes; asked like `headers`. */
  certificate?: () => Promise<ClientCertificate>;
  /** Called on a 401, to forget cached credentials. The request is then sent once more. */
  refresh?: () => void;
  /** To go through a proxy. */
  agent?: http.Agent;
}

const TIMEOUT_MS = 10_000;
/** Each chunk is a trip to the thread pool, and the default is 16 KiB. */
const UNZIP_BYTES = 256 * 1024;
/** While Lambda is frozen, a NAT may forget a connection without a word. Using it would then hang. */
const LONGEST_IDLE_MS = 30_000;
/** A write that Sluice sends with these methods is conditional, so a repeat cannot apply twice. */
const REPEATABLE = new Set(['GET', 'HEAD', 'PUT', 'DELETE']);

/** By events: an async iterator costs more than the rest of a small reply. */
function collected(source: Readable, maxBytes: number): Promise<string> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    source
      .on('data', (chunk: Buffer) => {
        bytes += chunk.length;
        if (bytes <= maxBytes) chunks.push(chunk);
        else source.destroy(coded('ETOOLARGE', `the reply is longer than ${maxBytes} bytes`));
      })
      .on('error', reject)
      .on('end', () => resolve(Buffer.concat(chunks).toString('utf8')))
      .on('close', () => source.readableEnded || reject(coded('ECONNRESET', 'the reply was cut short')));
    if (source.destroyed) reject(source.errored ?? coded('ECONNRESET', 'the reply was cut short'));
  });
}

function readBody(response: IncomingMessage, maxBytes = Number.POSITIVE_INFINITY): Promise<string> {
  if (response.headers['content-encoding'] !== 'gzip') return collected(response, maxBytes);
  // A failure of either stream surfaces on the last.
  return collected(
    pipeline(response, createGunzip({ chunkSize: UNZIP_BYTES }), () => undefined),
    maxBytes,
  );
}

/** Puts a refused watch in the form of one that fails midway. */
function errorLine(code: number | undefined, body: string): string {
  let message = body.slice(0, 200);
  try {
    message = JSON.parse(body).message ?? message;
  } catch {
    // Not a Status, so the text stands.
  }
  return JSON.stringify({ type: 'ERROR', object: { code, message } });
}

class HttpsTransport implements Transport {
  readonly #options: HttpsOptions;
  readonly #url: URL;
  readonly #scheme: typeof http | typeof https;
  readonly #agent: http.Agent;
  readonly #address: Pick<https.RequestOptions, 'hostname' | 'port'>;
  #secureContext: SecureContext | undefined;
  #lastUsedAt = Date.now();

  constructor(options: HttpsOptions) {
    this.#options = options;
    this.#url = new URL(options.server);
    const { hostname, port } = urlToHttpOptions(this.#url);
    this.#address = { hostname, port };
    this.#scheme = this.#url.protocol === 'http:' ? http : https;
    this.#agent = options.agent ?? new this.#scheme.Agent({ keepAlive: true });
  }

  async send(request: ApiRequest): Promise<ApiReply> {
    const response = await this.#authorized(request);
    const headers: Record<string, string> = {};
    for (const name in response.headers) headers[name] = String(response.headers[name]);
    return { status: response.statusCode ?? 0, headers, body: await readBody(response, request.maxBytes) };
  }

  async *lines(request: ApiRequest): AsyncIterable<string> {
    const response = await this.#authorized(request);
    if (response.statusCode !== 200) {
      yield errorLine(response.statusCode, await readBody(response));
      return;
    }
    response.socket?.setTimeout(0);
    let partial = '';
    try {
      for await (const chunk of response.setEncoding('utf8')) {
        const lines = `${partial}${chunk}`.split('\n');
        partial = lines.pop() ?? '';
        yield* lines.filter(Boolean);
      }
    } catch (error) {
      if (!request.signal?.aborted) throw error;
    }
  }

  async #authorized(request: ApiRequest): Promise<IncomingMessage> {
    const response = await this.#open(request);
    const { refresh } = this.#options;
    if (response.statusCode !== 401 || !refresh) return response;
    await readBody(response);
    refresh();
    return this.#open(request);
  }

  async #open(request: ApiRequest): Promise<IncomingMessage> {
    const options = await unlessAborted(this.#requestOptions(request), request.signal);
    if (Date.now() - this.#lastUsedAt > LONGEST_IDLE_MS) await this.#dropIdleSockets();
    this.#lastUsedAt = Date.now();
    return this.#attempt(options, request.body, REPEATABLE.has(request.method));
  }

  #attempt(
    options: https.RequestOptions,
    body: string | undefined,
    mayRepeat: boolean,
  ): Promise<IncomingMessage> {
    return new Promise((resolve, reject) => {
      let response: IncomingMessage | undefined;
      const outgoing = this.#scheme.request(options, (incoming) => {
        response = incoming;
        resolve(incoming);
      });
      outgoing.on('timeout', () => {
        const seconds = (options.timeout ?? 0) / 1000;
        (response ?? outgoing).destroy(coded('ETIMEDOUT', `${this.#url.host} was silent for ${seconds} s`));
      });
      outgoing.on('error', (error) => {
        const stale = !response && outgoing.reusedSocket && ['ECONNRESET', 'EPIPE'].includes(codeOf(error));
        if (!stale || !mayRepeat) return reject(error);
        // Its neighbours in the pool slept just as long.
        resolve(this.#dropIdleSockets().then(() => this.#attempt(options, body, false)));
      });
      outgoing.end(body);
    });
  }

  async #requestOptions({ method, path, headers, body, signal }: ApiRequest): Promise<https.RequestOptions> {
    const { servername, insecure, timeoutMs = TIMEOUT_MS } = this.#options;
    const credentials = await this.#options.headers?.();
    // Node gives a DELETE's body no length by itself.
    const length = body === undefined ? {} : { 'content-length': Buffer.byteLength(body) };
    return {
      ...this.#address,
      ...{ method, signal, servername },
      ...(await this.#certificates()),
      path: this.#url.pathname.replace(/\/$/, '') + path,
      headers: { accept: 'application/json', 'user-agent': 'sluice', ...headers, ...length, ...credentials },
      agent: this.#agent,
      rejectUnauthorized: !insecure,
      timeout: timeoutMs,
    };
  }

  /** Given as text, they are parsed for every connection, and the pool looks each request up by all of that text. */
  async #certificates(): Promise<
    Pick<HttpsOptions, 'ca' | 'cert' | 'key'> | { secureContext?: SecureContext }
  > {
    const { ca, cert, key, certificate, agent } = this.#options;
    const changing = await certificate?.();
    if (agent || changing?.cert) return { ca, cert, key, ...changing };
    if (this.#scheme === https) this.#secureContext ??= createSecureContext({ ca, cert, key });
    return { secureContext: this.#secureContext };
  }

  async #dropIdleSockets(): Promise<void> {
    const idle = Object.values(this.#agent.freeSockets).flatMap((sockets) => sockets ?? []);
    const open = idle.filter((socket) => !socket.closed);
    await Promise.all(
      open.map((socket) => new Promise((resolve) => socket.ref().once('close', resolve).destroy())),
    );
  }
}

/** One pool of kept-alive connections to one API server. */
export function httpsTransport(options: HttpsOptions): Transport {
  return new HttpsTransport(options);
}
