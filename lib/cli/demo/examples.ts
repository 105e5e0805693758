import bake from '../../../examples/bake.yaml';
import failedAnalysis from '../../../examples/failed-analysis.yaml';
import keptCanary from '../../../examples/kept-canary.yaml';
import smallPreview from '../../../examples/small-preview.yaml';
import standby from '../../../examples/standby.yaml';
import strategyBlueGreen from '../../../examples/strategy-blue-green.yaml';
import strategyCanary from '../../../examples/strategy-canary.yaml';
import thirdVersion from '../../../examples/third-version.yaml';
import waves from '../../../examples/waves.yaml';

const EXAMPLES = {
  bake,
  'failed-analysis': failedAnalysis,
  'kept-canary': keptCanary,
  'small-preview': smallPreview,
  standby,
  'strategy-blue-green': strategyBlueGreen,
  'strategy-canary': strategyCanary,
  'third-version': thirdVersion,
  waves,
};

export type Example = keyof typeof EXAMPLES;

/** A version goes by its colour, which is its image's tag. Every example is written in red. */
export function manifestsOf(example: Example, colour: string): string {
  return EXAMPLES[example].replace(/(image: \S+):red\b/, `$1:${colour}`);
}

export const colourOf = (image = ''): string => image.split(':').at(-1) ?? '';
