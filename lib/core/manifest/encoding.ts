import { isUtf8 } from 'node:buffer';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { Unreadable } from './finding.ts';

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it looks for
const CONTROL = /[\x00-\x08\x0b\x0c\x0e-\x1f]/;
const SAVE = 'save the file as UTF-8 text';

/** The text with `\n` line ends, and what in it is not text. */
export function decoded(bytes: Uint8Array): { text: string; fault?: Unreadable } {
  // Files joined with `cat` bring their byte-order marks along.
  const text = legacyHookDecode(bytes)
    .replace(/\r+\n?/g, lineEndsOf)
    .replace(/^\ufeff+/gm, '');
  const zero = text.indexOf('\0');
  if (zero >= 0) {
    const remedy = `${SAVE}; UTF-16 needs a byte-order mark, and UTF-32 is not read`;
    return { text, fault: new Unreadable(zero, 'there is a control character (U+0000)', remedy) };
  }
  // The decoder puts U+FFFD in place of bad bytes, but a sound file may hold that character too.
  const replaced = text.indexOf('\ufffd');
  if (replaced >= 0 && !isUtf8(bytes)) {
    return { text, fault: new Unreadable(replaced, 'this is not valid UTF-8', SAVE) };
  }
  const control = text.search(CONTROL);
  if (control < 0) return { text };
  const code = text.charCodeAt(control).toString(16).toUpperCase().padStart(4, '0');
  return {
    text,
    fault: new Unreadable(control, `there is a control character (U+${code})`, `remove it, or ${SAVE}`),
  };
}

/** `\r\r\n`, from converting a file twice, is one line end. */
function lineEndsOf(run: string): string {
  return run.endsWith('\n') ? '\n' : '\n'.repeat(run.length);
}
