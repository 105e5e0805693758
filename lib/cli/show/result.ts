import type { Client } from '../client/client.ts';
import { hanging, type Line, type Tone, toned } from '../terminal/text.ts';

/** The last line of a command that acts. It names the cluster, so that one sent to the wrong place is noticed. */
export function resultLine(
  { target }: Pick<Client, 'target'>,
  word: string,
  text: string,
  tone: Tone = 'green',
): Line {
  return hanging([toned(tone, `${word}: `)], text, toned('dim', ` (${target})`));
}
