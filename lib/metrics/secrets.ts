import { ApiError, type Cluster } from '../cluster/cluster.ts';
import { Fault } from '../core/analysis/fault.ts';
import { inCondition, inForm } from '../core/analysis/placeholders.ts';
import { KINDS, type KubeObject, type Labels } from '../core/kube/kube.ts';
import { secretGrantOf } from './grants.ts';

type Secret = KubeObject & { data?: Labels };

const HIDDEN = '*****';

/** Every way in which a value is written on its way to a provider, which may quote it back. */
function spellingsOf(value: string): string[] {
  return [
    value,
    value.toLowerCase(),
    inForm(value),
    value.split('/').map(inForm).join('/'),
    new URLSearchParams({ '': value }).toString().slice(1),
    JSON.stringify(value).slice(1, -1),
    inCondition(value, '"', ''),
    Buffer.from(value).toString('base64'),
    URL.canParse(value) ? new URL(value).hostname : '',
  ];
}

/** The Secrets of one namespace, for one measurement. It remembers what it handed out, to hide it afterwards. */
export class Secrets {
  readonly #cluster: Cluster;
  readonly #namespace: string;
  readonly #read = new Map<string, Promise<Labels>>();
  readonly #spellings: Set<string>;

  constructor(cluster: Cluster, namespace: string, spellings = new Set<string>()) {
    this.#cluster = cluster;
    this.#namespace = namespace;
    this.#spellings = spellings;
  }

  /** Those of another namespace, whose values this one hides too. */
  in(namespace: string): Secrets {
    return new Secrets(this.#cluster, namespace, this.#spellings);
  }

  /** Throws a `Fault` if the Secret is missing, or may not be read. */
  dataOf(name: string): Promise<Labels> {
    const reading = this.#read.get(name) ?? this.#fetched(name);
    this.#read.set(name, reading);
    return reading;
  }

  /** For a key that may be absent, and whose value is no secret. */
  async setting(name: string, key: string): Promise<string | undefined> {
    const data = await this.dataOf(name);
    return Object.hasOwn(data, key) ? Buffer.from(data[key] ?? '', 'base64').toString() : undefined;
  }

  async value(name: string, key: string): Promise<string> {
    const value = await this.setting(name, key);
    if (value === undefined) throw new Fault(`Secret ${this.#namespace}/${name} has no key "${key}"`);
    return this.hide(value);
  }

  /** Returns the value, which `redact` removes from now on. */
  hide(value: string): string {
    for (const spelling of [value, value.trim()].flatMap(spellingsOf)) {
      if (spelling.trim()) this.#spellings.add(spelling);
    }
    return value;
  }

  redact(text: string): string {
    const longestFirst = [...this.#spellings].sort((a, b) => b.length - a.length);
    return longestFirst.reduce((rest, spelling) => rest.replaceAll(spelling, HIDDEN), text);
  }

  async #fetched(name: string): Promise<Labels> {
    const namespace = this.#namespace;
    const secret = await this.#cluster.get<Secret>({ ...KINDS.secret, namespace, name }).catch((error) => {
      if (!(error instanceof ApiError) || error.status !== 403) throw error;
      throw new Fault(secretGrantOf(namespace, name), { cause: error });
    });
    if (!secret) throw new Fault(`Secret ${namespace}/${name} not found; create it`);
    return secret.data ?? {};
  }
}
