import { test } from 'vitest';

// It takes minutes, and a provider of 340 MB.
if (process.env.ON_EMULATOR) await import('./module.ts');
else test.skip('the Terraform module on the emulator: run `npm run test:terraform`');
