import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { codeOf, messageOf } from '../cluster/failures.ts';
import { Refusal } from '../core/kube/refusal.ts';
import { MAX_BYTES } from '../core/manifest/limits.ts';
import { tooLarge } from '../lambda/http/event.ts';
import { type HttpReply, problemOf } from '../lambda/http/reply.ts';
import type { Runner } from './runner.ts';

export interface ServeOptions {
  /** 0 for any that is free. */
  port: number;
  /** Tried before the API. True if it answered. */
  extra?(request: IncomingMessage, response: ServerResponse): boolean | Promise<boolean>;
}

export interface Server {
  url: string;
  close(): Promise<void>;
}

const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

/**
 * The API has no password, so it must be out of reach of web pages. A page can send a request here under its own
 * Origin, or, by pointing its DNS name at 127.0.0.1, under its own Host.
 */
function refuseStrangers({ headers: { host = '', origin } }: IncomingMessage): void {
  if (!LOOPBACK_HOST.test(host))
    throw new Refusal(403, 'this server answers only to 127.0.0.1 and localhost');
  if (origin !== undefined && origin !== `http://${host}`) {
    throw new Refusal(403, 'this server takes no requests from pages of another origin');
  }
}

/** The rest of a body that is too large is read and dropped: closing early would hide the reply from the client. */
function bodyOf(request: IncomingMessage): Promise<Uint8Array> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    if (Number(request.headers['content-length']) > MAX_BYTES) reject(tooLarge('the body'));
    request.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > MAX_BYTES) reject(tooLarge('the body'));
      else chunks.push(chunk);
    });
    request.on('end', () => resolve(Buffer.concat(chunks)));
    request.on('error', (cause) => reject(new Refusal(400, 'the body was cut short', { cause })));
  });
}

async function replyTo(runner: Runner, request: IncomingMessage): Promise<HttpReply> {
  const { method = 'GET', url: path = '/' } = request;
  const headers = Object.fromEntries(
    Object.entries(request.headers).map(([name, value]) => [name, String(value)]),
  );
  return runner.request({ method, path, headers, body: await bodyOf(request) });
}

function send(response: ServerResponse, { statusCode, headers, body }: HttpReply): void {
  if (response.headersSent) response.destroy();
  else response.writeHead(statusCode, headers).end(body);
}

/** Serves the runner's API on 127.0.0.1. */
export async function serve(runner: Runner, { port, extra }: ServeOptions): Promise<Server> {
  const server = createServer(async (request, response) => {
    try {
      refuseStrangers(request);
      if (!(await extra?.(request, response))) send(response, await replyTo(runner, request));
    } catch (error) {
      if (!(error instanceof Refusal)) runner.deps.log.error(messageOf(error), { path: request.url });
      send(response, problemOf(error));
    }
  });
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((cause) => {
    const reason = codeOf(cause) === 'EADDRINUSE' ? 'it is in use' : messageOf(cause);
    throw new Refusal(409, `cannot listen on port ${port}: ${reason}; choose another with --port`, { cause });
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: (): Promise<void> =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
