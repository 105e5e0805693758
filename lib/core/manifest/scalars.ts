/**
 * kubectl reads YAML 1.1 through go-yaml, so `on` is true, `0644` is octal and a date stays text. The `yaml` library's
 * version 1.1 differs: to it `1:30` is 90, the commit `12e4567` is infinite, `.` is NaN and `0o644` is text.
 * scalars.test.ts compares these rules with kubectl itself.
 */

export type Scalar = string | number | boolean | null;

const NULL = /^(|~|null|Null|NULL)$/;
const TRUE = /^(y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const NOT_FINITE = /^([+-]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/;
const WHOLE = /^(0x[\da-f]+|0o[0-7]+|0b[01]+|0[0-7]*|[1-9]\d*)$/i;
const FRACTION = /^(\.\d+|\d+(\.\d*)?)(e[+-]?\d+)?$/i;

function numberOf(text: string): number | undefined {
  if (!/^[\d+.-]/.test(text)) return undefined;
  const bare = text.replace(text.startsWith('.') ? /(?<=\d)_(?=\d)/g : /_/g, '');
  const [, sign, digits = ''] =
    /^([+-]?)(.*)$/s.exec(bare.replace(/^0b([+-])/, (_, late) => `${late}0b`)) ?? [];
  const whole = WHOLE.test(digits) ? Number(digits.replace(/^0(?=\d)/, '0o')) : undefined;
  const size =
    whole !== undefined && whole < 2 ** 64 ? whole : FRACTION.test(digits) ? Number(digits) : undefined;
  // What overflows, such as the commit 12e4567, stays text.
  if (size === undefined || !Number.isFinite(size)) return undefined;
  return sign === '-' ? 0 - size : size;
}

/** The value of a scalar that has no quotes and no tag. NaN stands for the numbers that JSON lacks. */
export function plainValueOf(text: string): Scalar {
  if (NULL.test(text)) return null;
  if (TRUE.test(text)) return true;
  if (FALSE.test(text)) return false;
  return NOT_FINITE.test(text) ? Number.NaN : (numberOf(text) ?? text);
}
