// `npm run test:deploy`. It takes minutes, so `npm test` leaves it out.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { unzipSync } from 'fflate';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { KINDS } from '../../lib/core/kube/kube.ts';
import { VERSION } from '../../lib/operations/version.ts';
import { yamlOf } from '../cli/rig.ts';
import { run } from '../infra/package.ts';
import { istioHosts, steps } from '../support/builders.ts';
import { ACCOUNT } from '../support/loopback-eks.ts';
import { scratchFolder, waitFor } from '../support/processes.ts';
import { STACK_ROLE, startCloud } from './cloud.ts';
import { cloneAt, GIT_URL, installed, npmIn } from './sources.ts';

/** Version 0.1.0. */
const RELEASED = 'c7d030e';
const PATIENCE_MS = 20 * 60_000;
const ZIPS = ['abort.zip', 'onManifestChange.zip', 'promote.zip', 'tick.zip'];
const [PACKED, MODULE] = [`sluice-rollouts-${VERSION}.tgz`, `sluice-terraform-${VERSION}.zip`];

const SETTINGS = {
  // In another region, so that the deploy makes the access entry. The emulator's CloudFormation has no such resource.
  SLUICE_CLUSTERS: `arn:aws:eks:eu-west-1:${ACCOUNT}:cluster/prod`,
  // With no watch, only a request, the schedule or the queue can move a release.
  SLUICE_WATCH_SECONDS: '0',
  SLUICE_SETTLE_SECONDS: '0',
};

describe.runIf(process.env.ON_EMULATOR)('on the emulator', { timeout: PATIENCE_MS }, () => {
  let scratch: ReturnType<typeof scratchFolder>;
  let cloud: Awaited<ReturnType<typeof startCloud>>;
  let release: string;
  const commands = { 'the packed file': '', 'a git URL': '' };
  const at = (name: string) => join(scratch.path, name);

  beforeAll(async () => {
    scratch = scratchFolder('deploy');
    await npmIn(await cloneAt(at('clone'), 'HEAD'), 'run', 'release');
    release = at('clone/release');
    commands['the packed file'] = await installed(at('from-file'), join(release, PACKED));
  }, PATIENCE_MS);

  afterAll(() => scratch.remove());

  test('a release has the package, the zips, the module with those zips, and their checksums', async () => {
    const files = [...ZIPS, PACKED, MODULE].sort();
    expect(readdirSync(release).sort()).toEqual(['SHA256SUMS', ...files]);
    const { stdout } = await run('sha256sum', ['--check', 'SHA256SUMS'], { cwd: release });
    expect(stdout).toBe(files.map((name) => `${name}: OK\n`).join(''));
    const module = unzipSync(readFileSync(join(release, MODULE)));
    expect(Object.keys(module)).toContain('variables.tf');
    for (const name of ZIPS) {
      const shipped = readFileSync(at(`from-file/node_modules/sluice-rollouts/dist/functions/${name}`));
      const copies = [module[`functions/${name}`], readFileSync(join(release, name))];
      expect(copies.map((copy) => shipped.equals(copy))).toEqual([true, true]);
    }
  });

  describe('a stack', () => {
    beforeEach(async () => {
      cloud = await startCloud(scratch.path);
    });

    afterEach(async ({ task }) => {
      if (task.result?.state === 'fail') console.error(readFileSync(cloud.logFile, 'utf8').slice(-6000));
      await cloud.stop();
    });

    /** Runs a program as a user would: outside the checkout, and with nothing of this machine's AWS settings. */
    async function typed(program: string, line: string, { env = {}, cwd = scratch.path, code = 0 } = {}) {
      const dummies = Object.entries(process.env).filter(([name]) =>
        /^AWS_(ACCESS|SECRET|REGION|EC2_METADATA_DISABLED)/.test(name),
      );
      const base = {
        ...{ PATH: process.env.PATH, HOME: scratch.path, ...Object.fromEntries(dummies), ...cloud.env },
        ...{ SLS_TELEMETRY_DISABLED: '1', npm_config_update_notifier: 'false' },
        NODE_OPTIONS: `--import ${join(import.meta.dirname, 'gateway.mjs')}`,
      };
      const result = await run(program, line.split(' '), { cwd, env: { ...base, ...env } }).catch(
        (error) => error,
      );
      const output = result.stdout + result.stderr;
      if (process.env.SLUICE_DEBUG) console.log(`$ ${line}\n${output}`);
      expect(result.code ?? 0, `${line}\n${output}`).toBe(code);
      return output;
    }

    /** A namespace with the canary `web`, and a CLI that knows only the stack's API. */
    async function team(program: string, ...plan: (number | string)[]) {
      const namespace = await cloud.plane.namespace('shop');
      const { cluster } = cloud.plane;
      const env = { SLUICE_API: await cloud.api(), SLUICE_CLUSTER: 'prod' };
      const sluice = (line: string, code = 0, by = program) =>
        typed(by, `${line} -n ${namespace}`, { env, code });
      const web = { ...KINDS.rollout, namespace, name: 'web' };
      const get = (apiVersion: string, kind: string, name: string) =>
        cluster.get({ apiVersion, kind, namespace, name });
      return {
        namespace,
        sluice,
        status: async () => (await cluster.get(web)).status,
        apply(colour: string) {
          writeFileSync(
            at('web.yaml'),
            yamlOf(istioHosts({ colour, scaleDownDelaySeconds: 1, steps: steps(...plan) })),
          );
          return sluice('apply -f web.yaml');
        },
        /** As Argo CD would, with no word to Sluice. */
        edit: (colour: string) =>
          cluster.patch(web, [
            { op: 'replace', path: '/spec/template/spec/containers/0/image', value: `shop/web:${colour}` },
          ]),
        /** By colour, as the cluster's routes have it. */
        async traffic() {
          const { spec } = await get('networking.istio.io/v1alpha3', 'VirtualService', 'web');
          const sets = await cluster.list({ ...KINDS.replicaSet, namespace });
          const shares = {};
          for (const { destination, weight } of spec.http[0].route.filter(({ weight }) => weight > 0)) {
            const hash = (await get('v1', 'Service', destination.host)).spec.selector[
              'rollouts-pod-template-hash'
            ];
            const { image } = sets.find(({ metadata }) => metadata.name.endsWith(hash)).spec.template.spec
              .containers[0];
            shares[image.split(':')[1]] = weight + (shares[image.split(':')[1]] ?? 0);
          }
          return shares;
        },
      };
    }

    async function expectNothingLeft() {
      expect([await cloud.inventory(), cloud.eks.entries.has(`prod ${STACK_ROLE}`)]).toEqual([[], false]);
    }

    test.each(Object.keys(commands))(
      'from %s releases, aborts and rolls back a canary, and is removed',
      async (source) => {
        const program = commands[source] || (await installed(at('from-git'), GIT_URL));
        expect(await typed(program, 'deploy --dry-run', { env: SETTINGS })).toContain('Create sluice-prod');
        await expectNothingLeft();
        const deployed = await typed(program, 'deploy --yes', { env: SETTINGS });
        expect(deployed).toMatch(/_COMPLETE TickLambdaFunction.*✓ +Sluice.*✓ +Access.*✓ +CRDs.*✓ +RBAC/s);
        expect(deployed).not.toMatch(/✗|warning/);
        expect(await typed(program, /Next: `sluice (.*)`/.exec(deployed)[1])).toContain('No Rollouts');
        expect(await typed(program, 'deploy --yes', { env: SETTINGS })).toMatch(
          /No resource changes(?!.*UPDATE_)/s,
        );

        // With the schedule off, only the queue can end the timed pause.
        await cloud.schedule(false);
        const { namespace, sluice, apply, edit, status, traffic } = await team(
          program,
          25,
          '5s',
          50,
          'pause',
        );
        await apply('red');
        await sluice('wait web');
        await apply('yellow');
        await sluice('wait web', 5);
        expect(await traffic()).toEqual({ red: 50, yellow: 50 });
        await sluice('abort web');
        expect(await traffic()).toEqual({ red: 100 });

        // With the queue empty, only the schedule can notice an edit.
        await waitFor('the queue to empty', async () => (await cloud.messagesIn('WakeQueue')) === 0);
        await edit('blue');
        await cloud.schedule(true);
        await sluice('wait web --image shop/web:blue', 5);
        await sluice('promote web');
        await sluice('wait web');
        expect(await traffic()).toEqual({ blue: 100 });
        await sluice('rollback web');
        expect(await traffic()).toEqual({ red: 100 });

        await apply('green');
        await sluice('wait web', 5);
        expect(await cloud.messagesIn('DeadLetterQueue')).toBe(0);
        expect(await typed(program, 'deploy --remove --yes')).toMatch(
          new RegExp(`prod/${namespace}/web +Paused .* has 50%`),
        );
        await expectNothingLeft();
        expect([(await status()).phase, await traffic()]).toEqual(['Paused', { red: 50, green: 50 }]);
      },
    );

    test('of 0.1.0 is upgraded in mid-release, with messages in its queue, and the release finishes', async () => {
      const cwd = await cloneAt(at('released'), RELEASED);
      const [old, program] = [join(cwd, 'dist', 'sluice.mjs'), commands['the packed file']];
      await typed('npm', 'run deploy', { cwd, env: SETTINGS });
      await cloud.schedule(false);
      const { sluice, apply, status, traffic } = await team(old, 25, 'pause', 50, '5s');
      await apply('red');
      await sluice('wait web');
      await apply('yellow');
      await sluice('wait web', 5);
      // The promote leaves a wake, which is held in the queue until the upgrade is over.
      await cloud.delivery(false);
      await sluice('promote web');
      const differing = `the CLI is ${VERSION}, and the functions are 0.1.0`;
      expect(await sluice('version', 0, program)).toContain(differing);
      // It fails, since the emulator keeps no record of sweeps.
      expect(await sluice('doctor', 1, program)).toContain(differing);

      const before = await cloud.resources();
      const upgraded = await typed(program, 'deploy --yes', { env: SETTINGS });
      expect(upgraded).toMatch(/^Upgrade sluice-prod from Sluice 0.1.0 .*✓ +Sluice.*✓ +RBAC/s);
      expect(await cloud.resources(), 'nothing is replaced').toMatchObject(before);
      expect((await status()).phase).not.toBe('Healthy');
      expect(await cloud.messagesIn('WakeQueue')).toBeGreaterThan(0);

      // The schedule is still off, so the old functions' messages are all that can carry the release on.
      await cloud.delivery(true);
      await sluice('wait web', 0, program);
      expect([await traffic(), await cloud.messagesIn('DeadLetterQueue')]).toEqual([{ yellow: 100 }, 0]);
      await sluice('rollback web', 0, program);
      expect(await traffic()).toEqual({ red: 100 });

      // osls skips a deploy that it takes to be in place, and must not here.
      await typed('npm', 'run deploy', { cwd, env: SETTINGS });
      expect(await sluice('version', 0, program)).toMatch(/Functions +0.1.0/);
      await typed('npm', 'run deploy -- --remove', { cwd: at('clone') });
      await expectNothingLeft();
    });
  });
});
