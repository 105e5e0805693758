import { zipSync } from 'fflate';

/** A zip keeps local time, so this is the same in every zone. */
const MTIME = new Date(2000, 0, 1);
const UNIX = 3;
/** Lambda reads the files as another user. */
const READABLE_FILE = 0o100644 << 16;

/** The same files always give the same bytes, so a checksum or a key changes only with the code. */
export function zipOf(files: readonly (readonly [path: string, contents: Uint8Array])[]): Uint8Array {
  return zipSync(Object.fromEntries(files), { level: 1, mtime: MTIME, os: UNIX, attrs: READABLE_FILE });
}
