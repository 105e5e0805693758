import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { KubeObject } from '../../lib/core/kube/kube.ts';
import type { Change } from '../../lib/local/traffic/network.ts';
import type { ControlPlane } from './control-plane.ts';

export interface Stored extends Change {
  before?: KubeObject;
}

/** Without this flag, the API server stores its built-in kinds as protobuf. */
export const STORE_AS_JSON = '--storage-media-type=application/json';

const base64 = (text: string) => Buffer.from(text).toString('base64');

function etcdUrlOf({ dir }: ControlPlane) {
  const log = readFileSync(join(dir, 'etcd.log'), 'utf8');
  const [, url] = /advertise.client.urls\W+(http:\/\/127\.0\.0\.1:\d+)/i.exec(log) ?? [];
  if (!url) throw new Error(`etcd has not logged its address:\n${log.slice(0, 2000)}`);
  return url;
}

function objectOf(pair?: { value?: string; mod_revision: string }): KubeObject | undefined {
  const text = Buffer.from(pair?.value ?? '', 'base64').toString();
  if (!text.startsWith('{')) return undefined;
  const object = JSON.parse(text);
  return { ...object, metadata: { ...object.metadata, resourceVersion: pair.mod_revision } };
}

/**
 * Tells of every write to the cluster from now on, in order, and returns a function that stops. It watches etcd,
 * because the API server has a watch for each kind, and those overtake each other.
 */
export async function followHistory(plane: ControlPlane, see: (change: Stored) => void) {
  const watch = request(`${etcdUrlOf(plane)}/v3/watch`, { method: 'POST' });
  const range = { key: base64('/registry/'), range_end: base64('/registry0') };
  watch.end(JSON.stringify({ create_request: { ...range, prev_kv: true } }));
  const [input] = await once(watch, 'response');
  const lines = createInterface({ input });
  lines.on('line', (line) => {
    for (const { type, kv, prev_kv } of JSON.parse(line).result?.events ?? []) {
      const before = objectOf(prev_kv);
      const object = objectOf(type === 'DELETE' ? { ...prev_kv, mod_revision: kv.mod_revision } : kv);
      const kind = type === 'DELETE' ? 'DELETED' : before ? 'MODIFIED' : 'ADDED';
      if (object) see({ type: kind, object, before, at: Date.now() });
    }
  });
  // The first line confirms the watch.
  await once(lines, 'line');
  return () => {
    lines.on('error', () => {});
    watch.destroy();
  };
}
