import { createHash, createHmac } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

export const ACCOUNT = '111122223333';
/** Whom the tests' own AWS key stands for. */
export const OWN_ROLE = `arn:aws:iam::${ACCOUNT}:role/sluice`;

export async function listen(listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

function xmlOf(value): string {
  if (Array.isArray(value)) return value.map((member) => xmlOf({ member })).join('');
  if (typeof value !== 'object') return String(value).replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return Object.entries(value)
    .map(([name, inner]) => `<${name}>${xmlOf(inner)}</${name}>`)
    .join('');
}

/** A reply in the protocol of STS, IAM and CloudFormation. */
export const queryReply = (action: string, result: object) =>
  xmlOf({ [`${action}Response`]: { [`${action}Result`]: result } });

export const queryFault = (Code: string, Message: string) =>
  xmlOf({ ErrorResponse: { Error: { Code, Message } } });

const sha256 = (data) => createHash('sha256').update(data).digest('hex');
const hmac = (key, data) => createHmac('sha256', key).update(data).digest();
const escaped = (value) =>
  encodeURIComponent(value).replace(/[!'()*]/g, (one) => `%${one.charCodeAt(0).toString(16).toUpperCase()}`);

/** Signature Version 4, worked out here so that it shares nothing with the signer under test. */
function signatureOf(url: URL, cluster: string, secret: string) {
  const query = [...url.searchParams]
    .filter(([key]) => key !== 'X-Amz-Signature')
    .map(([key, value]) => `${escaped(key)}=${escaped(value)}`)
    .sort();
  const headers = `host:${url.host}\nx-k8s-aws-id:${cluster}\n`;
  const request = ['GET', url.pathname, query.join('&'), headers, 'host;x-k8s-aws-id', sha256('')].join('\n');
  const scope = url.searchParams.get('X-Amz-Credential').split('/').slice(1);
  const signed = ['AWS4-HMAC-SHA256', url.searchParams.get('X-Amz-Date'), scope.join('/'), sha256(request)];
  return hmac(scope.reduce(hmac, `AWS4${secret}`), signed.join('\n')).toString('hex');
}

const TOKEN_KEYS =
  /^(Action|Version|X-Amz-(Algorithm|Credential|Date|Expires|Security-Token|Signature|SignedHeaders))$/;

/**
 * The AWS side of EKS, on loopback: DescribeCluster, access entries, AssumeRole, and the check
 * that a cluster makes of a token.
 */
export class LoopbackEks {
  url = '';
  close = () => {};
  now = () => Date.now();
  /** By name: fields of DescribeCluster's reply. */
  readonly clusters = new Map<string, object>();
  /** The Kubernetes groups of each `cluster principal`. */
  readonly entries = new Map<string, string[]>();
  /** Such as `us-east-1 GET /clusters/prod as ARN`. */
  readonly calls: string[] = [];
  /** Why each token was refused. */
  readonly refusals: string[] = [];
  /** Answers every AWS call in its place. */
  fault?: { status: number; type: string };
  readonly #keys = new Map([['testing', { secret: 'testing', session: null, arn: OWN_ROLE }]]);

  static async start() {
    const eks = new LoopbackEks();
    const server = await listen(async (request, response) => {
      const [status, body, headers] = eks.#answer(request, await text(request));
      response.writeHead(status, { 'content-type': 'application/json', ...headers });
      response.end(typeof body === 'string' ? body : JSON.stringify(body));
    });
    return Object.assign(eks, server);
  }

  add(name: string, endpoint: string, ca: string, fields = {}) {
    const certificateAuthority = { data: Buffer.from(ca).toString('base64') };
    this.clusters.set(name, { name, status: 'ACTIVE', endpoint, certificateAuthority, ...fields });
  }

  /** Has a real kube-apiserver ask here about each token. */
  webhookFlag(cluster: string, folder: string) {
    const file = join(folder, 'webhook.json');
    const config = {
      clusters: [{ name: 'eks', cluster: { server: `${this.url}/authenticate/${cluster}` } }],
      contexts: [{ name: 'eks', context: { cluster: 'eks' } }],
      'current-context': 'eks',
    };
    writeFileSync(file, JSON.stringify({ apiVersion: 'v1', kind: 'Config', ...config }));
    return `--authentication-token-webhook-config-file=${file}`;
  }

  /** Another access key, with the same secret as the tests' own. */
  addKey(id: string, arn: string) {
    this.#keys.set(id, { secret: 'testing', session: null, arn });
  }

  /** The Kubernetes user that a token stands for on a cluster, if it is good and has an access entry there. */
  userOf(token: string, cluster: string) {
    try {
      const username = this.#principalOf(token, cluster);
      const groups = this.entries.get(`${cluster} ${username}`);
      if (!groups) throw new Error('no access entry');
      return { username, groups };
    } catch (error) {
      this.refusals.push(error.message);
      return undefined;
    }
  }

  #principalOf(token: string, cluster: string) {
    const [, encoded] = /^k8s-aws-v1\.([\w-]{1,4085})$/.exec(token) ?? [];
    if (!encoded) throw new Error('not an EKS token');
    const url = new URL(Buffer.from(encoded, 'base64url').toString());
    const query = Object.fromEntries(url.searchParams);
    const [keyId, , region, service] = query['X-Amz-Credential'].split('/');
    const wellFormed =
      url.href.startsWith(`https://sts.${region}.amazonaws.com/?`) &&
      service === 'sts' &&
      query.Action === 'GetCallerIdentity' &&
      query['X-Amz-SignedHeaders'] === 'host;x-k8s-aws-id' &&
      Number(query['X-Amz-Expires']) <= 900 &&
      Object.keys(query).every((key) => TOKEN_KEYS.test(key));
    if (!wellFormed) throw new Error('malformed');
    const signedAt = Date.parse(query['X-Amz-Date'].replace(/(....)(..)(..T..)(..)(..)/, '$1-$2-$3:$4:$5'));
    if (!(this.now() < signedAt + 15 * 60_000)) throw new Error('expired');
    const key = this.#keys.get(keyId);
    if (!key || key.session !== url.searchParams.get('X-Amz-Security-Token')) throw new Error('unknown key');
    if (query['X-Amz-Signature'] !== signatureOf(url, cluster, key.secret)) throw new Error('bad signature');
    return key.arn;
  }

  #answer({ method, url, headers }, body: string): [number, unknown, object?] {
    const [, route, name, entries, principal] = url.split(/[/?]/);
    if (route === 'authenticate') {
      const review = JSON.parse(body);
      const user = this.userOf(review.spec.token, name);
      return [200, { ...review, status: { authenticated: user !== undefined, user } }];
    }
    const [, keyId, region] = /Credential=(\w+)\/\d+\/([\w-]+)/.exec(headers.authorization) ?? [];
    const caller = this.#keys.get(keyId)?.arn;
    const form = new URLSearchParams(route ? '' : body);
    this.calls.push(`${region} ${form.get('Action') ?? `${method} ${url}`} as ${caller}`);
    const failure = (status, type) => [status, { message: 'no' }, { 'x-amzn-errortype': type }];
    if (this.fault) return failure(this.fault.status, this.fault.type);
    if (!route) return [200, this.#query(form), { 'content-type': 'text/xml' }];
    if (!this.clusters.has(name)) return failure(404, 'ResourceNotFoundException');
    if (!entries) {
      const arn = `arn:aws:eks:${region}:${caller.split(':')[4]}:cluster/${name}`;
      return [200, { cluster: { arn, ...this.clusters.get(name) } }];
    }
    if (method === 'DELETE') {
      const found = this.entries.delete(`${name} ${decodeURIComponent(principal)}`);
      return found ? [200, {}] : failure(404, 'ResourceNotFoundException');
    }
    const { principalArn, kubernetesGroups } = JSON.parse(body);
    if (this.entries.has(`${name} ${principalArn}`)) return failure(409, 'ResourceInUseException');
    this.entries.set(`${name} ${principalArn}`, kubernetesGroups);
    return [200, {}];
  }

  #query(form: URLSearchParams) {
    const id = `ASSUMED${this.#keys.size}`;
    const key = { secret: `secret-${id}`, session: `session/+=${id}`, arn: form.get('RoleArn') };
    this.#keys.set(id, key);
    const credentials = {
      AccessKeyId: id,
      SecretAccessKey: key.secret,
      SessionToken: key.session,
      Expiration: new Date(Date.now() + 3600_000).toISOString(),
    };
    return queryReply('AssumeRole', { Credentials: credentials });
  }
}
