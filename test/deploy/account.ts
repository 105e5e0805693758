import { text } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import { crds } from '../../lib/core/api/crds.ts';
import { type Options, run } from '../cli/rig.ts';
import { clusterIn, eksForTest } from '../support/loopback-cluster.ts';
import { ACCOUNT, listen, OWN_ROLE, queryFault, queryReply } from '../support/loopback-eks.ts';

export const STACK_ROLE = `arn:aws:iam::${ACCOUNT}:role/sluice-prod-us-east-1-lambdaRole`;
export const API = 'https://api.example.test';

const DEPLOYER = `arn:aws:iam::${ACCOUNT}:role/staff/deployer`;
const BINDING = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRoleBinding', name: 'sluice' };
const OUTPUTS = { ServerlessDeploymentBucketName: 'code', RoleArn: STACK_ROLE, HttpApiUrl: API };

/** Enough of CloudFormation, S3, IAM and STS to refuse and to fail on demand. test/emulator/ has the whole path. */
class Account {
  stack?: { status: string; template: string };
  readonly objects = new Map<string, string>();
  /** Each call that changes something. */
  readonly writes: string[] = [];
  /** By action: what the policy simulator says in place of `allowed`. */
  readonly verdicts: Record<string, object> = {};
  /** Calls that are answered with AccessDenied. */
  readonly refused: string[] = [];
  /** Why the next update fails. */
  failure?: string;
  onWrite = () => {};
  readonly #events = [];

  answer({ method, url }, body: string): [number, string] {
    const { pathname } = new URL(url, API);
    if (pathname !== '/') return [200, this.#s3(method, pathname.replace('/code/', ''), body)];
    const form = new URLSearchParams(body);
    const action = form.get('Action');
    if (this.refused.includes(action))
      return [403, queryFault('AccessDenied', `not authorized for ${action}`)];
    if (action === 'DescribeStacks' && !this.stack)
      return [400, queryFault('ValidationError', 'Stack with id sluice-prod does not exist')];
    return [200, queryReply(action, this[action](form))];
  }

  GetCallerIdentity = () => ({ Arn: `arn:aws:sts::${ACCOUNT}:assumed-role/deployer/session` });
  GetRole = () => ({ Role: { Arn: DEPLOYER } });
  GetTemplate = () => ({ TemplateBody: this.stack.template });
  DescribeStackEvents = () => ({ StackEvents: this.#events });

  SimulatePrincipalPolicy(form: URLSearchParams) {
    const EvalDecision = form.get('PolicySourceArn') === DEPLOYER ? 'allowed' : 'implicitDeny';
    const actions = [...form].flatMap(([key, value]) => (key.startsWith('ActionNames') ? [value] : []));
    return {
      EvaluationResults: actions.map((name) => ({
        EvalActionName: name,
        EvalDecision,
        ...this.verdicts[name],
      })),
    };
  }

  DescribeStacks() {
    const Outputs = Object.entries({
      ...OUTPUTS,
      Version: JSON.parse(this.stack.template).Outputs?.Version?.Value,
    })
      .filter(([, value]) => value)
      .map(([OutputKey, OutputValue]) => ({ OutputKey, OutputValue }));
    return {
      Stacks: [
        {
          StackId: 'sluice-prod',
          StackStatus: this.stack.status,
          EnableTerminationProtection: this.stack.guarded,
          Outputs,
        },
      ],
    };
  }

  CreateStack = (form: URLSearchParams) => this.#change('CREATE_COMPLETE', form.get('TemplateBody'));
  DeleteStack = () =>
    this.#change(this.objects.size > 0 ? 'DELETE_FAILED' : 'DELETE_COMPLETE', this.stack.template);

  UpdateStack(form: URLSearchParams) {
    if (!this.failure)
      return this.#change('UPDATE_COMPLETE', this.objects.get(form.get('TemplateURL').split('/code/')[1]));
    this.#event('TickLambdaFunction', 'UPDATE_FAILED', this.failure);
    this.#event('AbortLambdaFunction', 'UPDATE_FAILED', 'Resource update cancelled');
    return this.#change('UPDATE_ROLLBACK_COMPLETE', this.stack.template);
  }

  #event(LogicalResourceId: string, ResourceStatus: string, ResourceStatusReason = '') {
    this.#events.unshift({
      EventId: this.#events.length,
      LogicalResourceId,
      ResourceStatus,
      ResourceStatusReason,
    });
  }

  #change(status: string, template: string) {
    this.onWrite();
    this.writes.push(status);
    this.#event('sluice-prod', status);
    this.stack = status === 'DELETE_COMPLETE' ? undefined : { status, template };
    return { StackId: 'sluice-prod' };
  }

  #s3(method: string, key: string, body: string) {
    if (method === 'GET') {
      const listed = [...this.objects.keys()].map((name) => `<Contents><Key>${name}</Key></Contents>`);
      return `<ListBucketResult>${listed.join('')}</ListBucketResult>`;
    }
    this.writes.push(`${method} ${key.split('/').at(-1)}`);
    if (method === 'PUT') this.objects.set(key, key.endsWith('.json') ? body : '');
    else this.objects.delete(key);
    return '';
  }
}

/** An account with these clusters, each of which the person who deploys administers. */
export async function given(clusters: Record<string, object>) {
  const [eks, account] = [await eksForTest(), new Account()];
  const server = await listen(async (request, response) => {
    const [status, body] = account.answer(request, await text(request.setEncoding('latin1')));
    response.writeHead(status).end(body);
  });
  onTestFinished(server.close);
  vi.stubEnv('AWS_ENDPOINT_URL', server.url);
  vi.stubEnv('AWS_ENDPOINT_URL_EKS', eks.url);

  const servers = {};
  /** Resources on which the person has no right in any cluster. */
  const forbidden: string[] = [];
  const reply = (body) => ({ status: 200, headers: {}, body: JSON.stringify(body) });
  for (const [name, fields] of Object.entries(clusters)) {
    servers[name] = (await clusterIn(eks, name, fields)).embedded;
    // The embedded cluster has no discovery, and no access reviews.
    servers[name].intercept = ({ path, body }) => {
      if (path.endsWith('/v1alpha1')) return reply(crds().map(({ spec }) => spec.names));
      if (!path.endsWith('accessreviews')) return undefined;
      return reply({
        status: { allowed: !forbidden.includes(JSON.parse(body).spec.resourceAttributes.resource) },
      });
    };
    eks.entries.set(`${name} ${OWN_ROLE}`, ['system:masters']);
  }
  const installed = () => Object.keys(servers).filter((name) => servers[name].get(BINDING));
  const deploy = (flags: string, env: object, options: Options = {}) =>
    run(`deploy ${flags}`, {
      env,
      clock: { now: Date.now, sleep: async () => {} },
      open: () => Promise.reject(new Error('the API did not answer')),
      ...options,
    });
  return { eks, account, forbidden, installed, deploy, changed: () => [...installed(), ...account.writes] };
}
