/** The functions' zips, and the stack's bucket that holds them. */
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import {
  DeleteObjectCommand,
  NoSuchBucket,
  PutObjectCommand,
  paginateListObjectsV2,
  S3Client,
} from '@aws-sdk/client-s3';
import pMap from 'p-map';
import { callAws } from '../cluster/aws-call.ts';
import { PATIENT, type Site } from './site.ts';
import { FUNCTION_NAMES, type FunctionName } from './stack/functions.ts';

export interface CodeFile {
  key: string;
  contents: Uint8Array | string;
}

/** The same from this file and from its bundle, which is in dist/deploy/. */
const ZIPS = new URL('../../dist/functions/', import.meta.url);

/** The key follows from the contents, so a function is updated only when its code differs. The prefix is osls's. */
export function fileOf({ stage }: Site, name: string, contents: CodeFile['contents']): CodeFile {
  const digest = createHash('sha256').update(contents).digest('hex');
  return { key: `serverless/sluice/${stage}/${digest}/${name}`, contents };
}

export async function zipsOf(site: Site): Promise<Record<FunctionName, CodeFile>> {
  const entries = await pMap(FUNCTION_NAMES, async (name) => {
    const contents = await readFile(new URL(`${name}.zip`, ZIPS)).catch((cause) => {
      throw new Error(
        `${name}.zip is missing; install the package again, or in a clone run \`npm run build\``,
        { cause },
      );
    });
    return [name, fileOf(site, `${name}.zip`, contents)];
  });
  return Object.fromEntries(entries);
}

export class CodeBucket {
  readonly #name: string;
  readonly #region: string;
  readonly #client: S3Client;

  constructor({ region }: Site, name: string) {
    this.#name = name;
    this.#region = region;
    this.#client = new S3Client({ ...PATIENT, region });
  }

  urlOf({ key }: CodeFile): string {
    const domain = this.#region.startsWith('cn-') ? 'amazonaws.com.cn' : 'amazonaws.com';
    return `https://s3.${this.#region}.${domain}/${this.#name}/${key}`;
  }

  keys(): Promise<string[]> {
    return callAws({ action: `list the bucket ${this.#name}`, permission: 's3:ListBucket' }, async () => {
      const keys: string[] = [];
      try {
        for await (const { Contents = [] } of paginateListObjectsV2(
          { client: this.#client },
          { Bucket: this.#name },
        ))
          keys.push(...Contents.flatMap(({ Key }) => Key ?? []));
      } catch (error) {
        // A removal that failed half-way may have taken it.
        if (!(error instanceof NoSuchBucket)) throw error;
      }
      return keys;
    });
  }

  async put(files: readonly CodeFile[]): Promise<void> {
    await pMap(files, ({ key, contents }) =>
      callAws({ action: `upload to the bucket ${this.#name}`, permission: 's3:PutObject' }, () =>
        this.#client.send(new PutObjectCommand({ Bucket: this.#name, Key: key, Body: contents })),
      ),
    );
  }

  async delete(keys: readonly string[]): Promise<void> {
    const call = { action: `delete from the bucket ${this.#name}`, permission: 's3:DeleteObject' };
    const one = (Key: string): Promise<unknown> =>
      callAws(call, () => this.#client.send(new DeleteObjectCommand({ Bucket: this.#name, Key })));
    await pMap(keys, one, { concurrency: 8 });
  }
}
