import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];

/** Undefined if there is none, so that a suite can skip. Under CI=true that is an error. */
export function findChromium() {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  const found = NAMES.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (found) return found;
  const message = `none of ${NAMES.join(', ')} is on PATH; on Debian, run: apt-get install chromium`;
  if (process.env.CI === 'true') throw new Error(message);
  console.warn(`Skipping the dashboard's browser tests: ${message}`);
}

/** It resolves no name, so neither a page nor Chromium itself can reach past loopback. */
export const launch = (executablePath: string) =>
  chromium.launch({
    executablePath,
    args: ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });

/** Runs in the page. The lowest WCAG contrast of any text against what is behind it. */
export function leastContrast() {
  const pen = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
  const luminanceOf = (colours: string[]) => {
    for (const colour of colours) {
      pen.fillStyle = colour;
      pen.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((byte) =>
      byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (element) =>
    element ? [...behind(element.parentElement), getComputedStyle(element).backgroundColor] : [];
  const texts = [...document.querySelectorAll('main *')].filter(({ childNodes }) =>
    [...childNodes].some((node) => node instanceof Text && node.data.trim()),
  );
  const ratios = texts.map((one) => luminanceOf(behind(one)) / luminanceOf([getComputedStyle(one).color]));
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}
