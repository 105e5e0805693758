import {
  CloudFormationClient,
  CreateStackCommand,
  DeleteStackCommand,
  DescribeStacksCommand,
  GetTemplateCommand,
  paginateDescribeStackEvents,
  type Stack,
  type StackEvent,
  UpdateStackCommand,
} from '@aws-sdk/client-cloudformation';
import { callAws } from '../cluster/aws-call.ts';
import { messageOf } from '../cluster/failures.ts';
import type { Env } from '../lambda/env.ts';
import { withoutSecrets } from './changes.ts';
import { PATIENT, type Site } from './site.ts';
import { CODE_BUCKET, type Template } from './stack/template.ts';

export interface LiveStack {
  id: string;
  status: string;
  outputs: Env;
  template: Template;
  /** It has termination protection. */
  guarded?: boolean;
}

const POLL_MS = 2000;

function sluiceTemplateIn(text = ''): Template | undefined {
  try {
    const template: Template = JSON.parse(text);
    return template.Resources[CODE_BUCKET] && template;
  } catch {
    return undefined;
  }
}

/** One stack. Each change tells its progress, and throws with CloudFormation's reasons if it does not end well. */
export class Stacks {
  readonly #site: Site;
  readonly #client: CloudFormationClient;

  constructor(site: Site) {
    this.#site = site;
    this.#client = new CloudFormationClient({ ...PATIENT, region: site.region });
  }

  /** Undefined if there is none. It throws for one that is being changed, or that is something else's. */
  async find(): Promise<LiveStack | undefined> {
    const { stack } = this.#site;
    const found = await this.#describe(stack);
    if (!found) return undefined;
    const { StackId: id = stack, StackStatus: status = '' } = found;
    if (status.endsWith('_IN_PROGRESS'))
      throw new Error(`${stack} is ${status}; wait until CloudFormation has finished, and try again`);
    const { TemplateBody } = await this.#call('read', 'GetTemplate', () =>
      this.#client.send(new GetTemplateCommand({ StackName: id })),
    );
    const template = sluiceTemplateIn(TemplateBody);
    if (!template)
      throw new Error(`the stack ${stack} is not one of Sluice's; choose another name with --stage`);
    return { id, status, template, outputs: outputsOf(found), guarded: found.EnableTerminationProtection };
  }

  async create(template: Template): Promise<LiveStack> {
    const { stack, stage } = this.#site;
    const request = {
      StackName: stack,
      TemplateBody: JSON.stringify(template),
      Tags: [{ Key: 'STAGE', Value: stage }],
    };
    const { StackId = stack } = await this.#call('create', 'CreateStack', () =>
      this.#client.send(new CreateStackCommand(request)),
    );
    return this.#follow(StackId, template, 'CREATE_COMPLETE');
  }

  /** By its address in S3, as a request has no room for the template of many clusters. */
  async update(live: LiveStack, template: Template, TemplateURL: string): Promise<LiveStack> {
    const last = await this.#lastEvent(live.id);
    const request = new UpdateStackCommand({
      StackName: live.id,
      TemplateURL,
      Capabilities: ['CAPABILITY_NAMED_IAM'],
    });
    const begun = await this.#call('update', 'UpdateStack', () =>
      unless(/No updates are to be performed/, this.#client.send(request)),
    );
    return begun ? this.#follow(live.id, template, 'UPDATE_COMPLETE', last) : live;
  }

  async delete({ id, template }: LiveStack): Promise<void> {
    const last = await this.#lastEvent(id);
    await this.#call('delete', 'DeleteStack', () =>
      this.#client.send(new DeleteStackCommand({ StackName: id })),
    );
    await this.#follow(id, template, 'DELETE_COMPLETE', last);
  }

  #call<T>(verb: string, action: string, work: () => Promise<T>): Promise<T> {
    return callAws(
      { action: `${verb} the stack ${this.#site.stack}`, permission: `cloudformation:${action}` },
      work,
    );
  }

  async #describe(StackName: string): Promise<Stack | undefined> {
    const reply = await this.#call('read', 'DescribeStacks', () =>
      unless(/does not exist/, this.#client.send(new DescribeStacksCommand({ StackName }))),
    );
    return reply?.Stacks?.[0];
  }

  /** CloudFormation lists the newest first. These are those before the one that `isOld`, oldest first. */
  #events(StackName: string, isOld: (event: StackEvent, index: number) => boolean): Promise<StackEvent[]> {
    return this.#call('follow', 'DescribeStackEvents', async () => {
      const events: StackEvent[] = [];
      for await (const page of paginateDescribeStackEvents({ client: this.#client }, { StackName })) {
        for (const event of page.StackEvents ?? []) {
          if (isOld(event, events.length)) return events;
          events.unshift(event);
        }
      }
      return events;
    });
  }

  async #lastEvent(id: string): Promise<string | undefined> {
    return (await this.#events(id, (_, index) => index > 0))[0]?.EventId;
  }

  async #follow(id: string, template: Template, goal: string, after?: string): Promise<LiveStack> {
    const { stack, clock, say } = this.#site;
    const faults: string[] = [];
    for (let last = after; ; await clock.sleep(POLL_MS)) {
      // The status is read first, so that no event before the end is missed.
      const found = await this.#describe(id);
      for (const event of await this.#events(id, ({ EventId }) => EventId === last)) {
        const {
          EventId,
          LogicalResourceId: name,
          ResourceStatus: status = '',
          ResourceStatusReason: reason = '',
        } = event;
        last = EventId;
        if (name === stack || !status.endsWith('_IN_PROGRESS')) say(`  ${status} ${name}`);
        // After one failure, all that was under way fails as "cancelled".
        if (status.endsWith('_FAILED') && !reason.endsWith('cancelled')) faults.push(`${name}: ${reason}`);
      }
      const status = found?.StackStatus ?? 'DELETE_COMPLETE';
      if (status === goal) return { id, status, template, outputs: outputsOf(found) };
      if (status.endsWith('_IN_PROGRESS')) continue;
      const reasons =
        faults.length > 0 ? faults : [found?.StackStatusReason ?? 'CloudFormation gave no reason'];
      const lines = [
        `${stack} ended as ${status}`,
        ...reasons,
        'Fix the cause, and run the same command again.',
      ];
      throw new Error(withoutSecrets(lines.join('\n'), template));
    }
  }
}

function outputsOf(stack: Stack | undefined): Env {
  return Object.fromEntries((stack?.Outputs ?? []).map((one) => [one.OutputKey, one.OutputValue]));
}

/** CloudFormation tells these cases from other ValidationErrors only in words. */
function unless<T>(harmless: RegExp, reply: Promise<T>): Promise<T | undefined> {
  return reply.catch((error) => {
    if (!harmless.test(messageOf(error))) throw error;
    return undefined;
  });
}
