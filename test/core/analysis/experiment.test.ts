import { expect, test } from 'vitest';
import { isDue } from '../../../lib/core/analysis/due.ts';
import { HASH_LABEL } from '../../../lib/core/kube/keys.ts';
import { KINDS } from '../../../lib/core/kube/kube.ts';
import { check, json, Rig } from '../../support/analysis-rig.ts';

const template = (name: string, fields = {}) => ({
  name,
  selector: { matchLabels: { app: 'web' } },
  template: {
    metadata: { labels: { app: 'web' } },
    spec: { containers: [{ name: 'web', image: `shop/web:${name}`, ports: [{ containerPort: 8080 }] }] },
  },
  ...fields,
});

/** An Experiment on its own, stepped each second if the sweep would find it due. */
class Lab extends Rig {
  constructor(spec: object, metric = check()) {
    super();
    this.put(KINDS.analysisTemplate, 'check', {
      spec: { args: [{ name: 'hash', value: '' }], metrics: [metric] },
    });
    const templates = [template('old'), template('new', { replicas: 2, service: {} })];
    this.put(KINDS.experiment, 'trial', { spec: { templates, ...spec } });
  }

  async pass(seconds: number) {
    for (let second = 0; second < seconds; second++) {
      for (const object of [...this.all(KINDS.analysisRun), ...this.all(KINDS.experiment)]) {
        if (isDue(object, this.clock.now()))
          await this.step({ kind: object.kind, name: object.metadata.name });
      }
      await this.clock.advance(1000);
    }
    return this.trial;
  }

  get trial() {
    return this.get(KINDS.experiment, 'trial').status;
  }

  get sizes() {
    return Object.fromEntries(
      this.all(KINDS.replicaSet).map(({ metadata, spec }) => [metadata.name, spec.replicas]),
    );
  }

  change(spec: object) {
    this.edit(KINDS.experiment, 'trial', (experiment) => Object.assign(experiment.spec, spec));
  }
}

const analyses = (fields = {}) => [{ name: 'check', templateName: 'check', ...fields }];

test('it runs for its duration from when its pods are available, then drains, then cleans up', async () => {
  const lab = new Lab({ duration: '1m' });
  lab.embedded.kubelet.setStart('shop/web:new', 20_000);
  expect((await lab.pass(19)).phase).toBe('Pending');
  expect((await lab.pass(60)).phase).toBe('Running');
  expect(await lab.step({ kind: 'Experiment', name: 'trial' })).toMatchObject({ writes: 0, wakeInMs: 1000 });
  expect((await lab.pass(30)).phase).toBe('Successful');
  expect(lab.sizes).toEqual({ 'trial-old': 1, 'trial-new': 2 });
  expect(lab.get(KINDS.service, 'trial-new').spec.selector).toEqual(
    lab.get(KINDS.replicaSet, 'trial-new').metadata.labels,
  );
  await lab.pass(10);
  expect([lab.sizes, lab.all(KINDS.service)]).toEqual([{ 'trial-old': 0, 'trial-new': 0 }, []]);
  expect(isDue(lab.get(KINDS.experiment, 'trial'), lab.clock.now())).toBe(false);
});

test.each([
  [true, 'Successful'],
  [false, 'Failed'],
  [500, 'Error'],
])('a required analysis that answers %s makes it %s, and is told the hash', async (answer, phase) => {
  const args = [{ name: 'hash', value: '{{templates.new.podTemplateHash}}' }];
  const metric = check({}, { url: 'http://a.example.com/{{args.hash}}' });
  const lab = new Lab({ analyses: analyses({ args, requiredForCompletion: true }) }, metric).answers(answer);
  expect((await lab.pass(50)).phase).toBe(phase);
  expect(lab.hops[0].url.pathname).toBe(
    `/${lab.get(KINDS.replicaSet, 'trial-new').metadata.labels[HASH_LABEL]}`,
  );
});

test('it outlasts its duration until its analysis has passed once, and then ends that run', async () => {
  const lab = new Lab(
    { duration: '10s', analyses: analyses() },
    check({ initialDelay: '30s', interval: '5s' }),
  );
  expect((await lab.pass(25)).phase).toBe('Running');
  expect((await lab.pass(15)).phase).toBe('Successful');
  expect(lab.get(KINDS.analysisRun, 'trial-check').status.phase).toBe('Successful');
});

test('terminating it before any evidence is no success', async () => {
  const lab = new Lab({ analyses: analyses() }, check({ initialDelay: '1h' }));
  await lab.pass(5);
  lab.change({ terminate: true });
  expect((await lab.pass(2)).phase).toBe('Inconclusive');
});

test('pods that never start fail it at its deadline', async () => {
  const lab = new Lab({ progressDeadlineSeconds: 30 });
  lab.embedded.kubelet.setStart('shop/web:new', 'never');
  expect((await lab.pass(29)).phase).toBe('Pending');
  expect(await lab.pass(5)).toMatchObject({
    phase: 'Failed',
    message: expect.stringMatching(/'new' exceeded/),
  });
});

test('a missing template is an Error before any pod is made', async () => {
  const lab = new Lab({ analyses: analyses({ templateName: 'absent' }) });
  expect(await lab.pass(2)).toMatchObject({
    phase: 'Error',
    message: expect.stringMatching(/'absent' not found/),
  });
  expect(lab.sizes).toEqual({});
});

test("another's Service is neither taken over nor deleted", async () => {
  const lab = new Lab({});
  const service = lab.put(KINDS.service, 'trial-new', {
    spec: { selector: { app: 'other' }, ports: [{ port: 80 }] },
  });
  expect((await lab.pass(40)).message).toMatch(/Service trial-new already exists/);
  expect(lab.get(KINDS.service, 'trial-new')).toEqual(service);
});

test('an object that the API server refuses is an Error with its words', async () => {
  const lab = new Lab({});
  lab.embedded.intercept = ({ method, path }) =>
    method === 'POST' && path.includes('/services') ? json({ message: 'exceeded quota' }, 403) : undefined;
  expect(await lab.pass(2)).toMatchObject({
    phase: 'Error',
    message: expect.stringMatching(/exceeded quota/),
  });
});

test('a spec that is broken midway is reported, kept as written, and wound up', async () => {
  const lab = new Lab({});
  await lab.pass(5);
  lab.change({ templates: undefined });
  expect((await lab.pass(40)).conditions).toContainEqual(expect.objectContaining({ type: 'InvalidSpec' }));
  expect(lab.get(KINDS.experiment, 'trial').spec).toEqual({});
  expect([lab.sizes, lab.all(KINDS.service)]).toEqual([{ 'trial-old': 0, 'trial-new': 0 }, []]);
});

test("a retry by Argo's plugin, which clears the status, measures again", async () => {
  const lab = new Lab({ analyses: analyses({ requiredForCompletion: true }) }).answers(false, true);
  expect((await lab.pass(60)).phase).toBe('Failed');
  lab.edit(KINDS.experiment, 'trial', (experiment) => delete experiment.status);
  expect(await lab.pass(10)).toMatchObject({
    phase: 'Successful',
    analysisRuns: [{ analysisRun: 'trial-check.1' }],
  });
});

test('overlapping invocations make each object once, and hand on the run', async () => {
  const lab = new Lab({ analyses: analyses() });
  const follow = [];
  for (let second = 0; second < 3; second++) {
    const calls = [1, 2, 3].map(() => lab.invoke({ kind: 'Experiment', name: 'trial' }));
    for (const outcome of await lab.clock.run(Promise.all(calls))) follow.push(...outcome.follow);
    await lab.clock.advance(1000);
  }
  expect(lab.sizes).toEqual({ 'trial-old': 1, 'trial-new': 2 });
  expect(follow).toEqual([{ kind: 'AnalysisRun', namespace: 'shop', name: 'trial-check' }]);
});
