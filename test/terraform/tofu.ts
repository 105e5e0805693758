import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { request } from 'node:http';
import { dirname, join } from 'node:path';
import { run } from '../infra/package.ts';
import { listen } from '../support/loopback-eks.ts';
import { findTools } from '../support/tools.ts';

const ROOT = join(import.meta.dirname, '..', '..');

export const tools = await findTools(
  { tofu: 'opentofu=1.11 terraform-provider-aws=6.46' },
  { fromPath: false },
);

/** The module as it is released, with the zips inside it. */
export function copyModule(folder: string) {
  cpSync(join(ROOT, 'infra', 'terraform'), folder, { recursive: true });
  cpSync(join(ROOT, 'dist', 'functions'), join(folder, 'functions'), { recursive: true });
}

/** From the file, since `tofu show` would start the provider. */
function stateIn(folder: string) {
  const file = join(folder, 'terraform.tfstate');
  const { resources = [], outputs } = JSON.parse((existsSync(file) && readFileSync(file, 'utf8')) || '{}');
  const instances = resources.flatMap(({ module, mode, type, name, instances }) =>
    (mode === 'managed' ? instances : []).map(({ index_key: key, attributes }) => ({
      address:
        [module, type, name].filter(Boolean).join('.') + (key === undefined ? '' : JSON.stringify([key])),
      type,
      values: attributes,
    })),
  );
  return { resources: instances, outputs };
}

/** Initialises the folder from conda-forge's provider. OpenTofu sees no environment but this, which leads only to `url`. */
export async function tofuIn(folder: string, url: string) {
  // The provider puts the account's id in front of S3 Control's host, which then names nothing.
  const proxy = await listen((asked, reply) => {
    const options = { method: asked.method, headers: { ...asked.headers, host: new URL(url).host } };
    const passed = request(asked.url.replace(/^http:\/\/[^/]+/, url), options, (answer) =>
      answer.pipe(reply.writeHead(answer.statusCode, answer.headers)),
    );
    asked.pipe(passed);
  });
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    CHECKPOINT_DISABLE: '1',
    AWS_ACCESS_KEY_ID: 'testing',
    AWS_SECRET_ACCESS_KEY: 'testing',
    AWS_REGION: 'us-east-1',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_ENDPOINT_URL: url,
    AWS_MAX_ATTEMPTS: '3',
    HTTP_PROXY: proxy.url,
    HTTPS_PROXY: proxy.url,
    TF_CLI_ARGS_apply: '-parallelism=30',
    TF_CLI_ARGS_destroy: '-parallelism=30',
  };
  const attempt = async (command: string, ...args: string[]) => {
    const options = { cwd: folder, env, maxBuffer: 2 ** 26 };
    const {
      code = 0,
      stdout,
      stderr,
    } = await run(tools.tofu, [command, '-no-color', ...args], options).catch((error) => error);
    return { code, out: stdout, err: stderr.replace(/\s+/g, ' ') };
  };
  const tofu = async (command: string, ...args: string[]) => {
    const { code, out, err } = await attempt(command, ...args);
    if (code !== 0)
      throw new Error(
        `tofu ${command} ended with ${code}: ${err || out.replace(/.*Refreshing state.*\n/g, '').slice(-6000)}`,
      );
    return out;
  };

  // A mirror has a folder for each registry, and the package's is for Terraform's.
  await tofu('get');
  const [, registry] = /provider\[([^/]+)\//.exec(await tofu('providers'));
  const [plugins, mirror] = [join(dirname(tools.tofu), '..', 'plugins'), join(folder, '.mirror')];
  mkdirSync(mirror);
  cpSync(join(plugins, readdirSync(plugins)[0]), join(mirror, registry), {
    recursive: true,
    filter: (from, to) => !/_(amd|arm)64$/.test(from) || symlinkSync(from, to),
  });
  await tofu('init', `-plugin-dir=${mirror}`);

  return {
    tofu,
    attempt,
    close: proxy.close,
    set: (variables: object) =>
      writeFileSync(join(folder, 'terraform.tfvars.json'), JSON.stringify(variables)),
    state: () => stateIn(folder),
  };
}
