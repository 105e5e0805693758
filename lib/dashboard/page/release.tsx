import type { VNode } from 'preact';
import type { RolloutView } from '../../core/model/view.ts';
import { countText } from '../../core/view/explanation.ts';
import { phaseOf, strategyOf } from '../../core/view/labels.ts';
import type { Located } from '../protocol.ts';
import { Analysis } from './analysis.tsx';
import { Commands } from './commands.tsx';
import { Explanation } from './explanation.tsx';
import { Icon } from './icons.tsx';
import { Badge } from './parts.tsx';
import { lastPlace } from './place.ts';
import { ReleaseRecord } from './record.tsx';
import { History, Revisions } from './revisions.tsx';
import { useRollout } from './server.ts';
import { Stale, Unread } from './states.tsx';
import { Steps } from './steps.tsx';
import { Traffic } from './traffic.tsx';

function factsOf(view: RolloutView, cluster?: string): string {
  const facts = [view.strategy && strategyOf(view), countText(view.replicas, 'replica')];
  return [cluster, view.namespace, ...facts].filter(Boolean).join(' · ');
}

export function Release({ rollout }: { rollout: Located }): VNode {
  const polled = useRollout(rollout);
  const { data: view, failure, refresh } = polled;
  return (
    <>
      <a class="up" href={lastPlace().address ?? '#/'}>
        <Icon name="back" />
        Rollouts
      </a>
      <div class="title">
        <h1>{rollout.name}</h1>
        {view && <Badge phase={phaseOf(view)} />}
        <span class="muted">{view ? factsOf(view, rollout.cluster) : rollout.namespace}</span>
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
