import { beforeAll, describe, expect, test } from 'vitest';
import { ARGO_CONTROLLER } from '../dropin/argo.ts';
import { controlPlaneForFile } from '../support/control-plane-suite.ts';
import { isAllowed } from './allowed.ts';
import { CASES } from './cases.ts';
import { differencesOf, lineOf } from './compare.ts';
import { type Sights, underArgo, underSluice } from './sides.ts';

const chosen = CASES.filter(({ name }) => name.includes(process.env.DIFFERENTIAL_CASES ?? ''));
const plane = ARGO_CONTROLLER && (await controlPlaneForFile());

describe.runIf(plane)("under Argo's controller, which ARGO_CONTROLLER names, and under Sluice", () => {
  let argo: Sights;
  let sluice: Sights;
  beforeAll(async () => {
    // Sluice goes first, while the CRDs are its own.
    sluice = await underSluice(plane, chosen);
    argo = await underArgo(plane, chosen);
  }, 3_600_000);

  test.each(chosen.map((one) => [one.name, one]))('%s', (name, one) => {
    // A case that goes astray under both would compare nothing.
    expect(argo[name].filter(({ reached }) => !reached).map(({ point }) => point)).toEqual([]);
    const unlisted = differencesOf(one, argo[name], sluice[name]).filter((found) => !isAllowed(found));
    expect(unlisted.map(lineOf)).toEqual([]);
  });
});
