import { beforeAll, describe, expect, test } from 'vitest';
import { ARGO_CONTROLLER } from '../dropin/argo.ts';
import { controlPlaneForFile } from '../support/control-plane-suite.ts';
import { allows } from './allowance.ts';
import { ALLOWED, isAllowed } from './allowed.ts';
import { CASES } from './cases.ts';
import { differencesOf, lineOf } from './compare.ts';
import { type Sights, underArgo, underSluice } from './sides.ts';

const chosen = CASES.filter(({ name }) => name.match(process.env.DIFFERENTIAL_CASES ?? ''));
const plane = ARGO_CONTROLLER && (await controlPlaneForFile());

describe.runIf(plane)("under Argo's controller, which ARGO_CONTROLLER names, and under Sluice", () => {
  const argo: Sights = {};
  const sluice: Sights = {};
  beforeAll(async () => {
    // Sluice goes first, while the CRDs are its own.
    await underSluice(plane, chosen, sluice);
    await underArgo(plane, chosen, argo);
  }, 3_600_000);

  test.each(chosen.map((one) => [one.name, one]))('%s', (name, one) => {
    // A case that goes astray under both would compare nothing.
    expect(argo[name].filter(({ outcome }) => outcome === 'astray').map(({ point }) => point)).toEqual([]);
    const unlisted = differencesOf(one, argo[name], sluice[name]).filter((found) => !isAllowed(found));
    expect(unlisted.map(lineOf)).toEqual([]);
  });

  test.runIf(chosen.length === CASES.length)('each row that allows a difference has one to show', () => {
    const found = CASES.flatMap((one) => differencesOf(one, argo[one.name], sluice[one.name]));
    const idle = Object.entries(ALLOWED).filter(
      ([, allowances]) => !found.some((difference) => allowances.some((one) => allows(one, difference))),
    );
    expect(idle.map(([row]) => row)).toEqual([]);
  });
});
