/** Faults that last: RBAC or admission that refuses, an API that is down, and webhooks that put a field back. */

import { pluralOf } from '../../lib/cluster/paths.ts';
import type { ApiReply, ApiRequest } from '../../lib/cluster/transport.ts';
import { POLICY_API } from '../../lib/core/api/policy.ts';
import type { EmbeddedCluster } from '../../lib/local/embedded/cluster.ts';
import { targetOf } from '../../lib/local/embedded/target.ts';
import type { Access } from '../support/laws/rest.ts';
import type { Refusal, Subject, Webhook } from './hindrances.ts';

export const SERVERS_WORDS = 'injected: denied by the policy "no-entry"';

/** What it needs of the simulation. */
interface Stage {
  clock: { now(): number };
  replicaSet(colour: string): { metadata: { name: string } } | undefined;
  note(line: string): void;
  reach(situation: string): void;
}

export class Admission implements Access {
  readonly refusals: Refusal[] = [];
  readonly webhooks: Webhook[] = [];
  /** When Sluice's writes were refused, or undone. */
  readonly thwarted: { at: number; undone: boolean; what: string }[] = [];
  readonly #sim: Stage;

  constructor(embedded: EmbeddedCluster, sim: Stage) {
    this.#sim = sim;
    embedded.setWebhook((sent, before, actor) => {
      if (before && actor === 'sluice') this.#undo(sent, before);
    });
  }

  get isHostile() {
    return this.refusals.length + this.webhooks.length > 0;
  }

  relent() {
    this.refusals.length = 0;
    this.webhooks.length = 0;
  }

  /** With no name, whether it covers any object of the kind. */
  #covers({ kind, name: own }: Subject, plural: string, name?: string) {
    if (pluralOf(kind) !== plural) return false;
    return !own || !name || name === (kind === 'ReplicaSet' ? this.#sim.replicaSet(own)?.metadata.name : own);
  }

  readonly reads = (kind: string) =>
    !this.refusals.some((rule) => rule.methods.includes('GET') && this.#covers(rule, pluralOf(kind)));

  readonly writes = (kind: string, name?: string) =>
    ![...this.refusals.filter(({ methods }) => methods.includes('PUT')), ...this.webhooks].some((rule) =>
      this.#covers(rule, pluralOf(kind), name),
    );

  answer({ method, path }: ApiRequest): ApiReply | undefined {
    if (this.refusals.length === 0) return undefined;
    // Asked after a 403, to tell whether there is a CRD. The embedded cluster has no discovery.
    if (path === `/apis/${POLICY_API}`) return { status: 200, headers: {}, body: '{}' };
    const { resource, name } = targetOf(path);
    const plural = resource.split('/')[1];
    const rule = this.refusals.find(
      (one) => one.methods.includes(method) && (name || !one.name) && this.#covers(one, plural, name),
    );
    if (!rule) return undefined;
    const { clock } = this.#sim;
    const what = `${method} ${plural}/${name ?? ''}`;
    this.#sim.note(`! refused: ${what}`);
    for (const part of [
      method === 'GET' ? 'a read' : 'a write',
      rule.name ? 'one object' : 'a kind',
      `with ${rule.status}`,
    ])
      this.#sim.reach(`refused for good: ${part}`);
    if (method !== 'GET' && plural !== 'events') this.thwarted.push({ at: clock.now(), undone: false, what });
    const body = JSON.stringify({
      kind: 'Status',
      status: 'Failure',
      code: rule.status,
      message: SERVERS_WORDS,
    });
    return { status: rule.status, headers: { date: new Date(clock.now()).toUTCString() }, body };
  }

  #undo(sent, before) {
    const { kind, metadata } = before;
    for (const { field } of this.webhooks.filter((rule) =>
      this.#covers(rule, pluralOf(kind), metadata.name),
    )) {
      const [outer, inner] = field.split('.');
      const [from, into, key] = inner ? [before[outer], sent[outer], inner] : [before, sent, outer];
      if (JSON.stringify(from[key]) === JSON.stringify(into[key])) continue;
      into[key] = structuredClone(from[key]);
      const what = `${field} of ${metadata.name}`;
      this.#sim.note(`! undone: ${what}`);
      this.#sim.reach('a webhook undoes a field');
      this.thwarted.push({ at: this.#sim.clock.now(), undone: true, what });
    }
  }
}
