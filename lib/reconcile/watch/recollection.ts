import type { Query } from '../../cluster/cluster.ts';
import type { KubeObject, LabelSelector } from '../../core/kube/kube.ts';
import { selectorIn, unmetKeys } from '../../core/kube/selector.ts';
import type { Subject } from '../context.ts';
import { sightingOf } from './echoes.ts';

/** A list, or with a name, a get. */
export type Question = Query & { name?: string };

interface Seen {
  version: number;
  /** Absent if at that version it was gone, or was no answer to the question. */
  object?: KubeObject;
}

/** The answer to one read, kept up to date. Versions arrive by three ways, in any order, and the highest stands. */
export class Recollection {
  readonly question: Question;
  readonly askedAt: number;
  /** The version of the list, which has everything up to it. 0 for a get, and undefined until the answer has come. */
  floor?: number;
  /** How many objects it holds. */
  size = 0;
  /** The cluster does not have the kind. */
  lasting = false;
  readonly readers = new Set<Subject>();
  readonly #selector: LabelSelector | undefined;
  /** A label that every answer has. */
  readonly #required: { key: string; values?: string[] } | undefined;
  readonly #seen = new Map<string, Seen>();

  constructor(question: Question, askedAt: number) {
    this.question = question;
    this.askedAt = askedAt;
    this.#selector = selectorIn(question.labelSelector ?? '');
    this.#required = this.#selector?.matchExpressions?.find(({ operator }) => operator === 'In');
  }

  /** In the server's order. */
  get objects(): KubeObject[] {
    return [...this.#seen].sort(([a], [b]) => (a < b ? -1 : 1)).flatMap(([, { object }]) => object ?? []);
  }

  held(name: string): KubeObject | undefined {
    return this.#seen.get(name)?.object;
  }

  /** False only if `see` would pass the object over. It is quick, as each event is put to all of a namespace's lists. */
  mayConcern({ metadata: { name, labels } }: KubeObject): boolean {
    const required = this.#required;
    if (!required || this.floor === undefined) return true;
    return required.values?.includes(labels?.[required.key] ?? '') || this.#seen.has(name);
  }

  /** Returns whether the answer can be kept up to date. */
  fill(objects: readonly KubeObject[], floor: number): boolean {
    for (const [name, { version }] of this.#seen) if (version <= floor) this.#seen.delete(name);
    for (const object of objects) this.#keep(object, sightingOf(object).version, object);
    [this.floor, this.size] = [floor, this.objects.length];
    const ordered = objects.every((object) => sightingOf(object).version > 0) && floor >= 0;
    return ordered && this.#selector !== undefined && !this.question.fieldSelector;
  }

  see(object: KubeObject, deleted: boolean): void {
    const { name, labels = {} } = object.metadata;
    const { version } = sightingOf(object);
    if (version <= (this.floor ?? 0) || (this.question.name ?? name) !== name) return;
    const answers =
      !deleted && this.#selector !== undefined && unmetKeys(this.#selector, labels).length === 0;
    // An answer that is on its way may still have this object, as it was.
    if (answers || this.floor === undefined || this.#seen.has(name))
      this.#keep(object, version, answers ? object : undefined);
  }

  #keep({ metadata: { name } }: KubeObject, version: number, object: KubeObject | undefined): void {
    const last = this.#seen.get(name);
    if (version <= (last?.version ?? 0)) return;
    this.#seen.set(name, { version, object });
    this.size += Number(object !== undefined) - Number(last?.object !== undefined);
  }
}
