/** The one function through which every gate answers. A new kind is one file beside this, and one line in it. */

import type { Guard } from '../model/guard.ts';
import type { Gate } from '../strategy/strategy.ts';
import { alarmAnswer } from './alarm.ts';
import { type Answer, type Approach, OPEN } from './answer.ts';
import { approvalAnswer } from './approval.ts';
import { bakeAnswer } from './bake.ts';
import { hookAnswer } from './before-release.ts';
import { checkAnswer } from './check.ts';
import { freezeAnswer } from './freeze.ts';
import { pauseAnswer } from './pause.ts';
import { policyAnswer } from './policy.ts';
import { waveAnswer } from './wave.ts';
import { windowAnswer } from './window.ts';

export type AnyGate = Gate | Guard | { kind: 'background' } | { kind: 'bake' };

export function answerOf(gate: AnyGate, approach: Approach): Answer {
  switch (gate.kind) {
    case 'open':
    case 'ready':
      return OPEN;
    case 'pause':
      return pauseAnswer(gate, approach);
    case 'analysis':
    case 'experiment':
    case 'background':
      return checkAnswer(approach);
    case 'policy':
      return policyAnswer(gate);
    case 'approval':
      return approvalAnswer(gate, approach);
    case 'freeze':
      return freezeAnswer(gate, approach);
    case 'window':
      return windowAnswer(gate, approach);
    case 'wave':
      return waveAnswer(gate, approach);
    case 'alarm':
      return alarmAnswer(gate, approach);
    case 'before-release':
      return hookAnswer(gate, approach);
    case 'bake':
      return bakeAnswer(approach);
  }
}
