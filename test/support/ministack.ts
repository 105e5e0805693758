import { join } from 'node:path';
import { ACCOUNT } from './loopback-eks.ts';
import { freePorts, launch, scratchFolder, waitFor } from './processes.ts';
import { pythonWith } from './pypi.ts';

export interface Ministack {
  /** For AWS_ENDPOINT_URL. */
  url: string;
  logFile: string;
  stop(): Promise<void>;
}

/** Starts an AWS emulator that runs CloudFormation and the functions, on loopback. The functions inherit `env`. */
export async function startMinistack(env: NodeJS.ProcessEnv = {}): Promise<Ministack> {
  // Terraform's provider speaks CBOR to CloudWatch.
  const python = await pythonWith('ministack==1.5.33', 'cbor2');
  if (!python) throw new Error('ministack needs Python; install micromamba, which fetches it');
  const [port] = await freePorts(1);
  const url = `http://127.0.0.1:${port}`;
  const folder = scratchFolder('ministack');
  const logFile = join(folder.path, 'ministack.log');
  const server = launch(python.program, ['-c', 'from ministack.app import main; main()'], {
    logFile,
    env: {
      ...python.env,
      ...env,
      // Left to itself, it listens on every interface, on three ports, and removes containers through Docker's socket.
      ...{ BIND_HOST: '127.0.0.1', GATEWAY_PORT: String(port), SFTP_ENABLED: '0', IOT_MTLS_ENABLED: '0' },
      ...{ LAMBDA_EXECUTOR: 'local', DOCKER_HOST: `unix://${join(folder.path, 'none')}` },
      ...{ MINISTACK_ACCOUNT_ID: ACCOUNT, AWS_ENDPOINT_URL: url, HOME: folder.path, TMPDIR: folder.path },
    },
  });
  await waitFor('ministack to answer', async () => {
    server.check();
    return (await fetch(`${url}/_ministack/health`).catch(() => undefined))?.ok;
  });
  return { url, logFile, stop: (): Promise<void> => server.stop().then(folder.remove) };
}
