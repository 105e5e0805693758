/** `sluice deploy`. The build makes a bundle of this file, which the CLI loads only for this command. */
import { messageOf } from '../../cluster/failures.ts';
import { carryOut, planDeployment } from '../../deploy/deploy.ts';
import { planRemoval, remove } from '../../deploy/remove.ts';
import { type Site, siteOf } from '../../deploy/site.ts';
import { EXIT } from '../exit.ts';
import { warningOf } from '../failure.ts';
import type { Shell } from '../shell.ts';
import type { Line } from '../terminal/text.ts';
import { checkDeployed, nextSteps, removedLines } from './after.ts';
import { deploymentLines, removalLines } from './preview.ts';
import { unfinishedLines } from './unfinished.ts';

export interface DeployOptions {
  stage: string;
  region?: string;
  remove?: boolean;
  dryRun?: boolean;
  yes?: boolean;
  install: boolean;
  checkRights: boolean;
}

/** What has been checked, and not yet done. */
interface Proposal {
  lines: Line[];
  warnings: string[];
  question: string;
  go(): Promise<void>;
}

const UNCHANGED = 'Nothing was changed.';

async function deployment(shell: Shell, site: Site, options: DeployOptions): Promise<Proposal> {
  const plan = await planDeployment(site, shell.env, options);
  async function go(): Promise<void> {
    const outputs = await carryOut(site, plan);
    await checkDeployed(shell, outputs.HttpApiUrl ?? '', plan.options.eks);
    shell.terminal.print(nextSteps(site, plan.options, outputs));
  }
  const unfinished = await unfinishedLines(shell, plan.live?.outputs.HttpApiUrl, plan.dropped);
  return {
    lines: [...deploymentLines(site, plan), ...unfinished],
    warnings: plan.warnings,
    question: 'Deploy?',
    go,
  };
}

async function removal(shell: Shell, site: Site, options: DeployOptions): Promise<Proposal> {
  const plan = await planRemoval(site, options);
  const unfinished = await unfinishedLines(shell, plan.live.outputs.HttpApiUrl, plan.clusters);
  async function go(): Promise<void> {
    await remove(site, plan);
    shell.terminal.print(removedLines(site, plan));
  }
  const lines = [...removalLines(site, plan), ...unfinished];
  return { lines, warnings: plan.warnings, question: `Remove ${site.stack}?`, go };
}

async function agrees({ terminal, stdin }: Shell, question: string): Promise<boolean> {
  if (!terminal.interactive)
    throw new Error(`there is no terminal to ask in; add --yes to go ahead\n${UNCHANGED}`);
  terminal.emit(`${question} [y/N] `);
  for await (const line of stdin) return /^y(es)?$/i.test(Buffer.from(line).toString().trim());
  return false;
}

export async function deploy(shell: Shell, options: DeployOptions): Promise<number> {
  const { terminal, clock } = shell;
  const { stage, region } = options;
  const { lines, warnings, question, go } = await siteOf({
    stage,
    region,
    clock,
    say: (line) => terminal.print([line]),
    warn: (text) => terminal.note([warningOf(text)]),
  })
    .then((site) => (options.remove ? removal : deployment)(shell, site, options))
    .catch((cause) => {
      throw new Error(`${messageOf(cause)}\n${UNCHANGED}`, { cause });
    });
  terminal.print([...lines, '']);
  terminal.note(warnings.map(warningOf));
  if (options.dryRun || !(options.yes || (await agrees(shell, question)))) {
    terminal.print([UNCHANGED]);
    return options.dryRun ? EXIT.ok : EXIT.failed;
  }
  await go();
  return EXIT.ok;
}
