import { readdirSync, readFileSync } from 'node:fs';

export const PAGES = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? [`docs/${name}`] : [])),
];

const FENCE = /^ *```(\w*)\n([\s\S]*?)^ *```$/gm;

export const textOf = (page: string) => readFileSync(page, 'utf8');

/** A page without its blocks of code. */
export const proseOf = (page: string) => textOf(page).replace(FENCE, '');

export const blocksOf = (page: string) =>
  [...textOf(page).matchAll(FENCE)].map(([, language, code]) => ({ language, code }));
