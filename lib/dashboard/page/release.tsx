import type { VNode } from 'preact';
import type { RolloutView } from '../../core/model/view.ts';
import { countText } from '../../core/view/explanation.ts';
import { phaseOf, strategyOf } from '../../core/view/labels.ts';
import type { Name } from '../protocol.ts';
import { Analysis } from './analysis.tsx';
import { Commands } from './commands.tsx';
import { Explanation } from './explanation.tsx';
import { Icon } from './icons.tsx';
import { Badge } from './parts.tsx';
import { ReleaseRecord } from './record.tsx';
import { History, Revisions } from './revisions.tsx';
import { pathOf, usePolled } from './server.ts';
import { Stale, Unread } from './states.tsx';
import { Steps } from './steps.tsx';
import { Traffic } from './traffic.tsx';

const POLL_MS = 1000;

function factsOf(view: RolloutView): string {
  const facts = [view.strategy && strategyOf(view), countText(view.replicas, 'replica')];
  return [view.namespace, ...facts].filter(Boolean).join(' · ');
}

export function Release({ rollout }: { rollout: Name }): VNode {
  const polled = usePolled<RolloutView>(pathOf(rollout), POLL_MS);
  const { failure, refresh } = polled;
  // A Rollout that was deleted is not merely out of date.
  const view = failure?.status === 404 ? undefined : polled.data;
  return (
    <>
      <a class="up" href="#/">
        <Icon name="back" />
        Rollouts
      </a>
      <div class="title">
        <h1>{rollout.name}</h1>
        {view && <Badge phase={phaseOf(view)} />}
        <span class="muted">{view ? factsOf(view) : rollout.namespace}</span>
        {view && <Commands view={view} onDone={refresh} />}
      </div>
      {!view && <Unread polled={polled} what="this Rollout" />}
      {view && failure && <Stale failure={failure} />}
      {view && (
        <>
          <Explanation view={view} />
          <div class="board">
            <div>
              <Steps view={view} />
              {view.revisions.length > 0 && <History view={view} />}
            </div>
            <div>
              <Traffic view={view} />
              <Revisions view={view} />
              {view.runs.length > 0 && <Analysis view={view} />}
              <ReleaseRecord view={view} />
            </div>
          </div>
        </>
      )}
    </>
  );
}
