import type { VNode } from 'preact';

const CIRCLE = 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2z';

/** Strokes on a grid of 16. */
const PATHS = {
  check: 'M3.5 8.5l3 3 6-7',
  cross: 'M4 4l8 8M12 4l-8 8',
  pause: 'M5.5 3.5v9M10.5 3.5v9',
  moving: 'M8 2.5A5.5 5.5 0 1 1 2.5 8',
  alert: 'M8 2l6.5 11.5h-13zM8 6.5v3M8 11.4v.1',
  clock: `${CIRCLE}M8 5v3.2l2 1.3`,
  arrow: 'M3 8h10M9 4l4 4-4 4',
  skip: 'M3.5 4l4 4-4 4M8.5 4l4 4-4 4',
  more: 'M3 7.6v.8M8 7.6v.8M13 7.6v.8',
  back: 'M10 3.5L5.5 8l4.5 4.5',
  retry: 'M13 8a5 5 0 1 1-1.6-3.7M12.5 2v3h-3',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5l3 3',
  theme: 'M13.5 9.6A5.8 5.8 0 0 1 6.4 2.5a5.8 5.8 0 1 0 7.1 7.1z',
  layers: 'M8 2l6 3-6 3-6-3zM2 8l6 3 6-3M2 11l6 3 6-3',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
