import type { Clock } from '../../cluster/clock.ts';
import type { Query } from '../../cluster/cluster.ts';
import { type Kind, type KubeObject, keyOf, refOf } from '../../core/kube/kube.ts';
import type { Subject } from '../context.ts';
import { Coverage } from './coverage.ts';
import { sightingOf } from './echoes.ts';
import { type Question, Recollection } from './recollection.ts';

/** How many more objects the watches of one invocation may remember. What does not fit is read each time. */
export class Room {
  /** Some 60 MB of pods, in a function that has 320. */
  left = 4000;
}

/** Orders what happens within one millisecond. */
const TICK_MS = 0.001;

/** The gets of one object, or the lists of one kind in one namespace. */
const shelfOf = ({ apiVersion, kind, namespace, name = '' }: Question): string =>
  keyOf({ apiVersion, kind, namespace, name });
const groupKindOf = ({ apiVersion, kind }: Kind): string => shelfOf({ apiVersion, kind });
const questionKey = (question: Question): string => `${shelfOf(question)}?${question.labelSelector ?? ''}`;

export interface Remembered {
  /** The object until this event. */
  before?: KubeObject;
  /** Those for whom the event changes an answer. */
  readers: Subject[];
}

export interface Recalled {
  objects: KubeObject[];
  /** They lack no change from before this moment. */
  currentAt: number;
}

/** What the steps of one watch have read, kept up to date by its streams and by their own writes. */
export class Memory {
  readonly #clock: Clock;
  readonly #listed: (query: Query, version: string) => void;
  readonly #kept = new Map<string, Recollection>();
  readonly #byReader = new Map<Subject, Set<string>>();
  /** Also those whose answer is on its way. */
  readonly #shelves = new Map<string, Set<Recollection>>();
  /** By kind, and whether it is of every object. Undefined while the stream is broken. */
  readonly #streams = new Map<string, Coverage | undefined>();
  readonly #room: Room;
  #moment = 0;

  /** `listed` hears of each list, in time to open a stream that follows it. */
  constructor(clock: Clock, listed: (query: Query, version: string) => void, room = new Room()) {
    this.#room = room;
    this.#clock = clock;
    this.#listed = listed;
  }

  /** The clock's time, but never the same twice. */
  moment(): number {
    this.#moment = Math.max(this.#clock.now(), this.#moment + TICK_MS);
    return this.#moment;
  }

  /** With no version, the stream has broken. */
  follow(query: Query, from?: string): void {
    const coverage = Number(from) >= 0 ? new Coverage(query, Number(from), this.moment()) : undefined;
    this.#streams.set(this.#streamKey(query), coverage);
  }

  /** Takes in an event. */
  see(query: Query, object: KubeObject, deleted: boolean): Remembered {
    const { name } = object.metadata;
    const remembered: Remembered = { readers: [] };
    for (const recollection of this.#concernedBy(object)) {
      const before = recollection.held(name);
      this.#show(recollection, object, deleted);
      if (before === recollection.held(name)) continue;
      remembered.before ??= before;
      remembered.readers.push(...recollection.readers);
    }
    this.#streams.get(this.#streamKey(query))?.reach(sightingOf(object).version);
    return remembered;
  }

  /** Takes in the reply to a write. `sentAt` is given if the write is known to have made this version. */
  wrote(object: KubeObject, sentAt?: number): void {
    const { version } = sightingOf(object);
    const ref = refOf(object);
    const stream = this.#streams.get(this.#keyFor(ref));
    // The stream may have gone on to tell of its deletion.
    const passed = version <= (stream?.reached ?? 0);
    for (const recollection of this.#concernedBy(object))
      if (!passed || recollection.held(ref.name)) this.#show(recollection, object, false);
    if (sentAt !== undefined) stream?.mark(version, sentAt);
  }

  /** Undefined unless the answer lacks no change from before `horizon`. */
  recall(reader: Subject, question: Question, horizon: number): Recalled | undefined {
    const recollection = this.#kept.get(questionKey(question));
    if (!recollection) return undefined;
    const key = this.#keyFor(question);
    const stream = this.#streams.get(key);
    if (this.#streams.has(key) && !stream?.follows(recollection)) return undefined;
    // A server that is starting may deny a kind that it has.
    const absent = recollection.lasting && !stream && recollection.size === 0;
    const currentAt = absent
      ? Infinity
      : Math.max(recollection.askedAt, stream?.shows(recollection) ? stream.currentAt : 0);
    if (currentAt < horizon) return undefined;
    this.#use(reader, recollection);
    return { objects: recollection.objects, currentAt };
  }

  /** Makes the read, and keeps its answer. A get has no `version`. */
  async learn<T extends KubeObject>(
    reader: Subject,
    question: Question,
    read: () => Promise<{ objects: T[]; version?: string }>,
  ): Promise<T[]> {
    const recollection = new Recollection(question, this.moment());
    recollection.readers.add(reader);
    const shelf = this.#shelves.get(shelfOf(question)) ?? new Set();
    // Before the request, so that an event that overtakes the reply is not lost.
    this.#shelves.set(shelfOf(question), shelf.add(recollection));
    const key = questionKey(question);
    try {
      const { objects, version } = await read();
      const older = this.#kept.get(key);
      // A CRD, an object of it and its effects do not all arrive within a minute. A cluster's policy may.
      recollection.lasting =
        version === undefined && question.name === undefined && question.namespace !== undefined;
      if (version !== undefined) {
        this.#listed(question, version);
        this.#streams.get(this.#keyFor(question))?.mark(Number(version), recollection.askedAt);
      }
      if (older && older.askedAt > recollection.askedAt) return objects;
      this.#drop(key);
      const found = question.name === undefined || objects.length > 0;
      if (recollection.fill(objects, Number(version ?? 0)) && found && recollection.size <= this.#room.left) {
        this.#room.left -= recollection.size;
        this.#kept.set(key, recollection);
        for (const one of [reader, ...(older?.readers ?? [])]) this.#use(one, recollection);
      }
      return objects;
    } finally {
      if (this.#kept.get(key) !== recollection) this.#unshelve(recollection);
    }
  }

  /** Lets go of all that no other subject has asked for. */
  release(reader: Subject): void {
    for (const key of this.#byReader.get(reader) ?? []) {
      const readers = this.#kept.get(key)?.readers;
      readers?.delete(reader);
      if (readers?.size === 0) this.#drop(key);
    }
    this.#byReader.delete(reader);
  }

  #concernedBy(object: KubeObject): Recollection[] {
    const ref = refOf(object);
    const [gets = [], lists = []] = [ref, { ...ref, name: undefined }].map((one) =>
      this.#shelves.get(shelfOf(one)),
    );
    return [...gets, ...[...lists].filter((list) => list.mayConcern(object))];
  }

  #show(recollection: Recollection, object: KubeObject, deleted: boolean): void {
    const { size, question } = recollection;
    recollection.see(object, deleted);
    if (recollection.size === size || this.#kept.get(questionKey(question)) !== recollection) return;
    this.#room.left -= recollection.size - size;
    if (this.#room.left < 0) this.#drop(questionKey(question));
  }

  #use(reader: Subject, recollection: Recollection): void {
    const key = questionKey(recollection.question);
    recollection.readers.add(reader);
    this.#byReader.set(reader, (this.#byReader.get(reader) ?? new Set<string>()).add(key));
  }

  #drop(key: string): void {
    const kept = this.#kept.get(key);
    if (!kept) return;
    this.#kept.delete(key);
    this.#room.left += kept.size;
    this.#unshelve(kept);
  }

  #unshelve(recollection: Recollection): void {
    const key = shelfOf(recollection.question);
    this.#shelves.get(key)?.delete(recollection);
    if (this.#shelves.get(key)?.size === 0) this.#shelves.delete(key);
  }

  #streamKey(query: Query): string {
    return `${groupKindOf(query)}${query.labelSelector ? 'some' : 'all'}`;
  }

  /** The stream of every object of the kind, if there is one. */
  #keyFor(kind: Kind): string {
    const all = `${groupKindOf(kind)}all`;
    return this.#streams.has(all) ? all : `${groupKindOf(kind)}some`;
  }
}
