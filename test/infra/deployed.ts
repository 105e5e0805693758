import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import {
  CreateQueueCommand,
  DeleteMessageCommand,
  ReceiveMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import { scheduledEvent, sqsEvent } from '../lambda/events.ts';

export interface Site {
  /** Holds each function's zip, unpacked under its name. */
  folder: string;
  template: { Resources: object };
  motoUrl: string;
  eksUrl: string;
}

/** A queue in moto. */
export async function queueIn(endpoint: string, QueueName: string) {
  const sqs = new SQSClient({ endpoint });
  const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName }));
  async function take() {
    const { Messages = [] } = await sqs.send(
      new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }),
    );
    for (const { ReceiptHandle } of Messages)
      await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
    return Messages.map(({ Body }) => Body);
  }
  return { url: QueueUrl, take };
}

/** One stack: the packaged functions, each in a process with the template's settings, and the queue's trigger. */
export class Deployed {
  readonly logs = [];
  /** Every message that the queue gave out. */
  readonly messages: string[] = [];
  /** What invoked each request id. */
  readonly triggers = new Map<string, string>();
  readonly versions = new Set<string>();
  readonly failures = [];
  /** How often each message is delivered. */
  copies = 1;
  readonly #site: Site;
  readonly #env: object;
  readonly #node: string;
  readonly #processes = new Map();
  readonly #deliveries = [];
  #invokedAt = Date.now();
  #running = true;
  #polling;

  constructor(site: Site, env: object, node: string) {
    this.#site = site;
    this.#env = env;
    this.#node = node;
  }

  static async start(site: Site, name: string, env = {}, node = process.execPath) {
    const queue = await queueIn(site.motoUrl, name);
    const stack = new Deployed(site, { SLUICE_QUEUE_URL: queue.url, SLUICE_STACK: name, ...env }, node);
    stack.#polling = stack.#poll(queue);
    return stack;
  }

  async invoke(name: string, event) {
    if (!this.#processes.has(name)) this.#processes.set(name, this.#launch(name));
    const { child, timeoutMs } = await this.#processes.get(name);
    const id = this.triggers.size;
    this.triggers.set(String(id), event.Records ? 'queue' : (event['detail-type'] ?? 'HTTP'));
    const { result, error } = await new Promise((resolve) => {
      child.once(`reply ${id}`, resolve).send({ id, event, timeoutMs });
    });
    this.#invokedAt = Date.now();
    if (error) throw new Error(error);
    return result;
  }

  /** The schedule. By default it waits far longer than a pause: it is for a busy machine, where a send can time out. */
  async sweepIfIdle(idleMs = 20_000) {
    if (Date.now() - this.#invokedAt >= idleMs) await this.invoke('tick', scheduledEvent());
  }

  async stop() {
    this.#running = false;
    await this.#polling;
    await Promise.all(this.#deliveries);
    for (const launched of this.#processes.values()) (await launched).child.kill();
  }

  async #launch(name: string) {
    const { folder, template, motoUrl, eksUrl } = this.#site;
    const { Handler, Environment, Timeout } = Object.values(template.Resources).find(
      ({ Type, Properties }) =>
        Type === 'AWS::Lambda::Function' && Properties.FunctionName.endsWith(`-${name}`),
    ).Properties;
    const env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([key]) => key.startsWith('AWS_'))),
      ...{ AWS_ENDPOINT_URL: motoUrl, AWS_ENDPOINT_URL_EKS: eksUrl, HOME: folder },
      ...Environment.Variables,
      ...this.#env,
    };
    const bundle = join(folder, name, Handler.replace(/\.handler$/, '.mjs'));
    const options = { env, execPath: this.#node, execArgv: ['--no-warnings'] };
    const child = fork(join(import.meta.dirname, 'runtime.mjs'), [bundle], {
      ...options,
      stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
    });
    createInterface(child.stdout).on('line', (line) => this.logs.push(JSON.parse(line)));
    const [{ version }] = await once(child, 'message');
    this.versions.add(version.split('.')[0]);
    child.on('message', (reply) => child.emit(`reply ${reply.id}`, reply));
    return { child, timeoutMs: Timeout * 1000 };
  }

  async #poll(queue) {
    for (; this.#running; await setTimeout(300)) {
      for (const body of await queue.take()) {
        this.messages.push(body);
        // Two copies race, and the third is late.
        for (const delayMs of [0, 0, 700].slice(0, this.copies))
          this.#deliveries.push(this.#deliver(body, delayMs));
      }
    }
  }

  async #deliver(body: string, delayMs: number) {
    await setTimeout(delayMs);
    this.failures.push(...(await this.invoke('tick', sqsEvent(body))).batchItemFailures);
  }
}
