import { extname } from 'node:path';
import type { HttpReply } from '../lambda/http/reply.ts';
import { assetsOf } from './assets.ts';

const TYPES: Record<string, string> = {
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
};

const escaped = (text: string): string => text.replace(/[&<>"]/g, (sign) => `&#${sign.charCodeAt(0)};`);

/** The target is in the document, so that the page can name it even when it does not answer. */
const documentOf = (target: string): string => `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Sluice</title>
<link rel="icon" href="/icon.svg">
<link rel="stylesheet" href="/style.css">
<script type="module" src="/main.js"></script>
<body data-target="${escaped(target)}"><noscript>The dashboard needs JavaScript.</noscript></body>
</html>
`;

function fileReply(type: string | undefined, body: string): HttpReply {
  return { statusCode: 200, headers: { 'content-type': `${type}; charset=utf-8` }, body };
}

/** The page and all that it loads, by path. */
export async function filesOf(target: string): Promise<Map<string, HttpReply>> {
  const files = new Map([['/', fileReply('text/html', documentOf(target))]]);
  for (const [name, text] of Object.entries(await assetsOf())) {
    files.set(`/${name}`, fileReply(TYPES[extname(name)], text));
  }
  return files;
}
