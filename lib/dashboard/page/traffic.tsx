import type { VNode } from 'preact';
import type { RolloutView } from '../../core/model/view.ts';
import { percentText } from '../../core/view/explanation.ts';
import { targetOf } from '../../core/view/labels.ts';
import { Icon } from './icons.tsx';
import { Card } from './parts.tsx';

type Revisions = Pick<RolloutView, 'revisions'>;

const servingOf = ({ revisions }: Revisions): RolloutView['revisions'] =>
  revisions.filter(({ traffic }) => traffic > 0).reverse();

/** Idle revisions keep a segment of no width, so that a shift of traffic slides. */
export function TrafficBar({ revisions }: Revisions): VNode {
  return (
    <div class="bar" aria-hidden="true">
      {revisions.toReversed().map(({ hash, role, traffic }) => (
        <span key={hash} class={traffic > 0 ? `${role} serving` : role} style={{ width: `${traffic}%` }} />
      ))}
    </div>
  );
}

export function Shares(props: Revisions): VNode {
  const serving = servingOf(props);
  return (
    <div class="shares">
      {serving.length === 0 && <span class="muted">No revision takes traffic</span>}
      {serving.map(({ hash, role, revision, traffic }) => (
        <span key={hash} class={role}>
          <b>{percentText(traffic)}</b> <span>revision {revision}</span>
        </span>
      ))}
    </div>
  );
}

export function Traffic({ view: { revisions, routes } }: { view: RolloutView }): VNode {
  const leads = routes.flatMap((route) => {
    const target = targetOf(route, revisions);
    const role = revisions.find(({ hash }) => hash === route.to)?.role;
    return target === undefined ? [] : [{ id: route.id, target, role }];
  });
  const routed = routes.some(({ role }) => role === 'main');
  return (
    <Card title="Traffic" aside={routed ? 'read from the routes' : 'by ready pods'}>
      <div class="split">
        <Shares revisions={revisions} />
        <TrafficBar revisions={revisions} />
      </div>
      <ul class="routes">
        {leads.map(({ id, target, role }) => (
          <li key={id}>
            <span class="mono">{id}</span> <Icon name="arrow" />{' '}
            <span class={role && `tag ${role}`}>{target}</span>
          </li>
        ))}
      </ul>
    </Card>
  );
}
