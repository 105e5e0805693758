const DECIMAL: Record<string, number> = { n: -9, u: -6, m: -3, '': 0, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };
const QUANTITY = /^\+?(?=\.?\d)(\d{0,30})(?:\.(\d{0,30}))?(?:([KMGTPE])i|[eE]([+-]?\d{1,2})|([numkMGTPE]?))$/;

/**
 * A Kubernetes quantity in thousandths, rounded up as the API server rounds resources, so that `0.5` and `500m`
 * or `1Gi` and `1024Mi` compare equal. Undefined if it is not a quantity.
 */
export function millisOf(quantity: string | number): bigint | undefined {
  const match = QUANTITY.exec(String(quantity).trim());
  if (!match) return undefined;
  const [, whole = '', fraction = '', binary, exponent, suffix = ''] = match;
  const digits = BigInt(whole + fraction) * (binary ? 1024n ** BigInt('KMGTPE'.indexOf(binary) + 1) : 1n);
  const power = 3 - fraction.length + (exponent ? Number(exponent) : (DECIMAL[suffix] ?? 0));
  const scale = 10n ** BigInt(Math.abs(power));
  return power >= 0 ? digits * scale : (digits + scale - 1n) / scale;
}
