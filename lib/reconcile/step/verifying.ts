import { ApiError } from '../../cluster/cluster.ts';
import type { Plan } from '../../core/plans/plan.ts';
import type { Leads } from '../../core/routers/alb/balancers.ts';
import type { AlbGroups } from '../../core/routers/alb/status.ts';
import { routerInputOf, type Snapshot } from '../../core/snapshot/snapshot.ts';
import { courseOf, reliesOnBalancer, withUnanswered } from '../alb/questions.ts';
import type { Answers } from '../alb/survey.ts';
import type { Context, Inquiry } from '../context.ts';
import { FRESH_MS, type Reading, recounted, routeRefsIn, rulesOf } from './observe.ts';

/** Asks the load balancer during one invocation, when a plan relies on it. */
export class Verifying {
  readonly #context: Context;
  readonly #reading: Reading;
  readonly #answers: Answers = new Map();
  /** When the oldest of the answers came. */
  #answeredAt = 0;
  /** The versions of the Services that they were asked under. */
  #askedUnder = '';
  #albs: readonly AlbGroups[] = [];

  constructor(context: Context, reading: Reading) {
    this.#context = context;
    this.#reading = reading;
  }

  /** The snapshot with what this invocation has learnt that does not go stale. */
  informed(snapshot: Snapshot): Snapshot {
    return { ...snapshot, albs: this.#albs };
  }

  /** `hoped` took every route for confirmed. Undefined if it stands. */
  async verified(snapshot: Snapshot, hoped: Plan): Promise<Snapshot | undefined> {
    const { clock } = this.#context;
    const { verify } = rulesOf(this.#context, snapshot.rollout);
    if (!verify || !reliesOnBalancer(hoped)) return undefined;
    // A Service drops a revision, and takes it back 100 ms later. An answer from before shows its targets as healthy.
    const services = [...snapshot.objects.values()].filter(({ kind }) => kind === 'Service');
    const versions = services
      .map(({ metadata }) => metadata.resourceVersion)
      .sort()
      .join();
    if (clock.now() - this.#answeredAt > FRESH_MS || versions !== this.#askedUnder) this.#answers.clear();
    this.#askedUnder = versions;
    const fresh = this.#answers.size === 0;
    const routerInput = routerInputOf(snapshot);
    const { unconfirmed, unanswered, albs } = await verify({
      routeRefs: routeRefsIn(snapshot.rollout, routerInput.rollout, snapshot.found),
      routerInput,
      pods: snapshot.pods,
      course: courseOf(hoped),
      leads: this.#leads(),
      albs: this.#albs,
      answers: this.#answers,
    });
    if (fresh) this.#answeredAt = clock.now();
    if (this.#answers.size + unanswered.length + Object.keys(unconfirmed).length === 0) return undefined;
    if (albs.length > 0) this.#albs = albs;
    const told = withUnanswered(this.informed(snapshot), unanswered);
    return recounted(this.#context, { ...told, unconfirmed }, this.#reading);
  }

  /** A list that has failed is not made again. */
  #leads(): Inquiry['leads'] {
    const { leads, unread } = this.#reading;
    const failure = unread.get('balancers');
    if (failure) return (): Promise<Leads> => Promise.reject(new ApiError(failure, 0));
    return leads && (async (): Promise<Leads> => leads);
  }
}
