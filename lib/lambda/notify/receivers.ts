import { type Env, flagOf } from '../env.ts';

/** Throws if the value is unfit. Being a function, it also stays out of anything that prints the settings. */
export type Secret = () => string;

export interface Receivers {
  slackToken?: Secret;
  slackApi?: Secret;
  slackChannels: string[];
  slackWebhook?: Secret;
  /** With `record`, it also gets each entry of the record. */
  webhook?: { url: Secret; secret: Secret; record?: boolean };
}

const MIN_KEY_BYTES = 24;
/** CloudFormation puts the secret's value in place of this, so that it is never in a template. */
const REFERENCE = /^\{\{resolve:secretsmanager:\S+\}\}$/;

export const keyOf = (secret: string): Buffer => Buffer.from(secret.replace(/^whsec_/, ''), 'base64');

function isUrl(text: string): boolean {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return url !== undefined && /^https?:$/.test(url.protocol) && !url.username && !url.password;
}

const FORMS = {
  url: { fits: isUrl, expected: 'an http or https URL without a user name' },
  token: { fits: (text: string): boolean => /^[\w.-]+$/.test(text), expected: 'a Slack token' },
  key: {
    fits: (text: string): boolean =>
      /^(whsec_)?[A-Za-z0-9+/]+={0,2}$/.test(text) && keyOf(text).length >= MIN_KEY_BYTES,
    expected: `${MIN_KEY_BYTES} or more bytes in base64; make it with: openssl rand -base64 32`,
  },
};

function secretOf(env: Env, name: string, form: keyof typeof FORMS): Secret | undefined {
  const text = env[name]?.trim();
  if (!text) return undefined;
  const { fits, expected } = FORMS[form];
  const secret = (): string => {
    if (!fits(text)) throw new Error(`${name} is not ${expected}`);
    return text;
  };
  // On Lambda the value may come from a reference that no deploy has seen. It must not stop the functions.
  if (!REFERENCE.test(text) && !env.AWS_LAMBDA_RUNTIME_API) secret();
  return secret;
}

/** Throws an error that names the variable at fault, and never its value. */
export function receiversOf(env: Env, slackChannels: string[]): Receivers {
  const slackToken = secretOf(env, 'SLUICE_SLACK_TOKEN', 'token');
  const url = secretOf(env, 'SLUICE_WEBHOOK_URL', 'url');
  const secret = secretOf(env, 'SLUICE_WEBHOOK_SECRET', 'key');
  if (slackChannels.length > 0 && !slackToken)
    throw new Error('SLUICE_SLACK_CHANNELS needs SLUICE_SLACK_TOKEN');
  if (!url !== !secret) throw new Error('set both SLUICE_WEBHOOK_URL and SLUICE_WEBHOOK_SECRET, or neither');
  return {
    slackToken,
    slackApi: secretOf(env, 'SLUICE_SLACK_API', 'url'),
    slackChannels,
    slackWebhook: secretOf(env, 'SLUICE_SLACK_WEBHOOK_URL', 'url'),
    webhook: url && secret && { url, secret, record: flagOf(env, 'SLUICE_WEBHOOK_RECORD') },
  };
}
