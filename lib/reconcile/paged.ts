/** Reads by the page: each kind is listed once, and every get and list of it is answered from that. It is for views alone. */
import { ApiError, type Cluster, type Query } from '../cluster/cluster.ts';
import type { Kind, KubeObject, LabelSelector, ObjectRef } from '../core/kube/kube.ts';
import { selectorIn, unmetKeys } from '../core/kube/selector.ts';
import { intercept } from './intercept.ts';

/** To list these takes a right that Sluice does not ask for, and would fetch values that no Rollout uses. */
const NEVER_LISTED = ['Secret', 'ConfigMap'];

const NAME = ' name';

/** One list, indexed so that a thousand selectors do not each go through all its pods. */
class Shelf {
  readonly #all: readonly KubeObject[];
  readonly #index = new Map<string, KubeObject[]>();

  constructor(objects: readonly KubeObject[]) {
    this.#all = objects;
    for (const object of objects) {
      const { namespace = '', name, labels } = object.metadata;
      const terms = Object.entries({ ...labels, [NAME]: name }).map(([key, value]) => `${key}=${value}`);
      for (const key of ['', ...terms].map((term) => `${namespace}/${term}`)) {
        if (!this.#index.has(key)) this.#index.set(key, []);
        this.#index.get(key)?.push(object);
      }
    }
  }

  named({ namespace = '', name }: ObjectRef): KubeObject | undefined {
    return this.#index.get(`${namespace}/${NAME}=${name}`)?.[0];
  }

  selected(namespace: string | undefined, selector: LabelSelector): KubeObject[] {
    const terms = (selector.matchExpressions ?? []).flatMap(({ key, operator, values = [] }) =>
      operator === 'In' && values.length === 1 ? `${key}=${values[0]}` : [],
    );
    const [fewest = []] = namespace
      ? ['', ...terms]
          .map((term) => this.#index.get(`${namespace}/${term}`) ?? [])
          .sort((a, b) => a.length - b.length)
      : [this.#all];
    return fewest.filter(({ metadata }) => unmetKeys(selector, metadata.labels ?? {}).length === 0);
  }
}

/**
 * With `wide`, a kind is listed for the whole cluster, and otherwise for each namespace that is asked about. A caller
 * who may not list a kind asks for each object, as it would without this. Nothing is ever read twice.
 */
export function paged(cluster: Cluster, wide: boolean): Cluster {
  const asked = new Map<string, Promise<unknown>>();
  function once<T>(key: unknown[], read: () => Promise<T>): Promise<T> {
    const text = JSON.stringify(key);
    const answer = asked.get(text) ?? read();
    asked.set(text, answer);
    return answer as Promise<T>;
  }
  async function shelfOf(
    { apiVersion, kind }: Kind,
    namespace: string | undefined,
  ): Promise<Shelf | undefined> {
    if (NEVER_LISTED.includes(kind)) return undefined;
    return once(['shelf', apiVersion, kind, namespace], () =>
      cluster.list({ apiVersion, kind, namespace }).then(
        (objects) => new Shelf(objects),
        (error) => (error instanceof ApiError && error.status === 403 ? undefined : Promise.reject(error)),
      ),
    );
  }
  const shelfFor = async (query: Query): Promise<Shelf | undefined> =>
    (wide ? await shelfOf(query, undefined) : undefined) ?? shelfOf(query, query.namespace);

  const reader: Cluster = {
    ...intercept(cluster, {}),
    // One reader's time limit must not cut off a list that others share.
    until: () => reader,
    async get<T extends KubeObject>(ref: ObjectRef): Promise<T | undefined> {
      const shelf = await shelfFor(ref);
      return shelf ? (shelf.named(ref) as T | undefined) : once(['get', ref], () => cluster.get<T>(ref));
    },
    async list<T extends KubeObject>(query: Query): Promise<T[]> {
      const selector = query.fieldSelector ? undefined : selectorIn(query.labelSelector ?? '');
      const shelf = selector && (await shelfFor(query));
      return selector && shelf
        ? (shelf.selected(query.namespace, selector) as T[])
        : once(['list', query], () => cluster.list<T>(query));
    },
    send: (request) =>
      request.method === 'GET'
        ? once(['send', request.path], () => cluster.send(request))
        : cluster.send(request),
  };
  return reader;
}
