import { RECORD } from '../../lib/core/kube/keys.ts';
import { entryText } from '../../lib/core/model/record-text.ts';
import { Guarded } from '../gates/rig.ts';
import { paint } from '../support/builders.ts';
import type { WorldOptions } from '../support/world.ts';

/** The manifests, with the template in another colour. */
export function painted(manifests: object[], colour: string) {
  const copies = structuredClone(manifests);
  paint(
    copies.find(({ spec }) => spec?.template),
    colour,
  );
  return copies;
}

/** A world in which each request has a sender. */
export class Recorded extends Guarded {
  static async serving(manifests: object[], options?: WorldOptions) {
    const world = new Recorded({ drive: 'notices', ...options });
    await world.apply(manifests);
    await world.untilPhase('Healthy');
    await world.advance(60);
    world.begin();
    return world;
  }

  /** The stored record's text. */
  get text(): string | undefined {
    return this.rollout.metadata.annotations[RECORD];
  }

  /** The entries of these revisions, or of all, in words. */
  async told(...revisions: number[]) {
    const { entries } = (await this.view()).record;
    return entries
      .filter(({ revision }) => revisions.length === 0 || revisions.includes(revision))
      .map((entry) => `${entry.revision} ${this.inColours(entryText(entry))}`);
  }

  /** Throws unless the reply is 200. */
  async post(sender: string, route: string, body?: object, headers?: Record<string, string>) {
    const path = `/clusters/default/namespaces/shop/${route}`;
    const reply = await this.clock.run(
      this.runner.request({ method: 'POST', path, body: JSON.stringify(body), sender, headers }),
    );
    if (reply.statusCode !== 200) throw new Error(`${route}: ${reply.statusCode} ${reply.body}`);
    await this.settle();
  }

  sendAs(sender: string, verb: string, body?: object) {
    return this.post(sender, `rollouts/web/${verb}`, body);
  }

  applyAs(sender: string, items: object[], reason?: string) {
    const query = reason ? `?reason=${encodeURIComponent(reason)}` : '';
    return this.post(sender, `manifests${query}`, { apiVersion: 'v1', kind: 'List', items });
  }
}
