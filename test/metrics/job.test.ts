import { expect, test } from 'vitest';
import { KINDS, refOf } from '../../lib/core/kube/kube.ts';
import { json, Rig } from '../support/analysis-rig.ts';

const spec = {
  template: { spec: { restartPolicy: 'Never', containers: [{ name: 'test', image: 'smoke' }] } },
};
const smoke = (fields = {}) => ({ name: 'Smoke test', provider: { job: { spec } }, ...fields });

function end(rig: Rig, type: string) {
  const { name } = rig.all(KINDS.job).find(({ status }) => !status?.conditions).metadata;
  rig.edit(KINDS.job, name, (job) =>
    Object.assign(job, { status: { conditions: [{ type, status: 'True' }] } }),
  );
}

test('overlapping invocations make one Job, and wait for it without writing', async () => {
  const rig = new Rig().start(smoke());
  await rig.clock.run(Promise.all([rig.invoke(), rig.invoke(), rig.invoke()]));
  expect(await rig.step()).toMatchObject({ writes: 0, polling: true, wakeInMs: undefined });
  expect(rig.all(KINDS.job)).toHaveLength(1);
  end(rig, 'Complete');
  expect((await rig.finish()).phase).toBe('Successful');
});

test('Jobs are kept only as long as their measurements', async () => {
  const measurementRetention = [{ metricName: '.*', limit: 2 }];
  const rig = new Rig().start(smoke({ count: 4, interval: '1m' }), { measurementRetention });
  for (let nth = 0; nth < 4; nth++) {
    await rig.finish();
    end(rig, 'Complete');
  }
  expect((await rig.finish()).phase).toBe('Successful');
  expect(rig.all(KINDS.job).map(({ metadata }) => metadata.name.at(-1))).toEqual(['3', '4']);
});

test('a Job that is deleted is an Error, and another is run', async () => {
  const rig = new Rig().start(smoke());
  await rig.step();
  rig.embedded.remove(refOf(rig.all(KINDS.job)[0]));
  await rig.finish();
  expect(rig.result.measurements).toMatchObject([
    { phase: 'Error', message: expect.stringMatching(/was deleted/) },
    { phase: 'Running' },
  ]);
});

test('an API server that is unwell does not end a Job that runs', async () => {
  const rig = new Rig().start(smoke());
  await rig.step();
  rig.embedded.intercept = ({ path }) =>
    path.includes('/jobs/') ? json({ message: 'etcd' }, 500) : undefined;
  await rig.step();
  expect(rig.result.measurements).toMatchObject([
    { phase: 'Running', message: expect.stringContaining('etcd') },
  ]);
});

test('a failure of another metric stops the Job', async () => {
  const bad = {
    name: 'bad',
    initialDelay: '1m',
    failureCondition: 'true',
    provider: { web: { url: 'http://a.example.com' } },
  };
  const rig = new Rig().start([smoke(), bad]);
  expect(await rig.finish()).toMatchObject({ phase: 'Failed', message: expect.stringContaining('"bad"') });
  expect(rig.all(KINDS.job)).toEqual([]);
});
