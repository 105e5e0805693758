import { measured } from './moves.ts';
import { refuse } from './refusals.ts';
import { worstHour } from './worst-hour.ts';

worstHour({
  given: (manifests) => measured(manifests, { drive: 'watch' }),
  refuse: async (world, refusal) => refuse(world, refusal),
  awhileSeconds: 30,
});
