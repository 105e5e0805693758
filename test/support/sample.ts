/** Set by `npm run test:all`, which has no limit on its time. */
export const ALL_TESTS = process.env.ALL_TESTS === '1';

/** Every other row of a large table, from the first or the second; or all of them, with `ALL_TESTS`. */
export const sampled = <Row>(rows: Row[], odd: boolean) =>
  rows.filter((_, index) => ALL_TESTS || index % 2 === Number(odd));
