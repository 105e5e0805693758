import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { httpEventOf } from '../../lib/lambda/http/event.ts';
import { DIST } from '../support/real-sluice.ts';

/** Prints the reply, the deferred parts that were compiled and Node's own modules that were loaded. */
const HOST = `
  import vm from 'node:vm';
  const [parts, { compileFunction }] = [[], vm];
  vm.compileFunction = (code, names, options) => parts.push(options.filename) && compileFunction(code, names, options);
  const { handler } = await import('./function.mjs');
  const { body } = await handler(JSON.parse(process.argv[1]));
  console.log(JSON.stringify({ body, parts, builtins: process.moduleLoadList }));`;

test.each(['abort', 'promote'])(
  '%s, alone in a folder, asks EKS having loaded no other library',
  async (name) => {
    const eks = createServer((_, reply) => reply.end('{"cluster":{"status":"CREATING"}}')).listen(
      0,
      '127.0.0.1',
    );
    await once(eks, 'listening');
    const cwd = mkdtempSync(join(tmpdir(), 'sluice-start-'));
    onTestFinished(() => {
      eks.close();
      rmSync(cwd, { recursive: true });
    });
    copyFileSync(join(DIST, 'functions', `${name}.mjs`), join(cwd, 'function.mjs'));
    const event = httpEventOf({
      method: 'POST',
      path: `/clusters/prod/namespaces/shop/rollouts/web/${name}`,
    });
    const env = {
      SLUICE_CLUSTERS: 'prod',
      AWS_ENDPOINT_URL: `http://127.0.0.1:${eks.address().port}`,
      AWS_REGION: 'us-east-1',
      AWS_ACCESS_KEY_ID: 'test',
      AWS_SECRET_ACCESS_KEY: 'test',
      AWS_EC2_METADATA_DISABLED: 'true',
      HOME: cwd,
    };
    const args = ['--input-type=module', '-e', HOST, JSON.stringify(event)];
    const { stdout } = await promisify(execFile)(process.execPath, args, { cwd, env });
    const { body, parts, builtins } = JSON.parse(stdout.trim().split('\n').at(-1));

    expect(body).toContain('EKS cluster prod is CREATING');
    expect(parts.filter((part) => !/^\.\/(chunk|dist-es)-/.test(part))).toEqual(['./_aws_sdk_client_eks.js']);
    expect(builtins.filter((each) => each.includes('undici'))).toEqual([]);
  },
);
