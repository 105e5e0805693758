import { unlessAborted } from '../abandon.ts';
import { lazily } from '../aws-call.ts';
import { connect } from '../client.ts';
import type { Clock } from '../clock.ts';
import type { Cluster } from '../cluster.ts';
import { codeOf } from '../failures.ts';
import { homeInArn } from '../home.ts';
import type { ApiReply, ApiRequest, Transport } from '../transport.ts';
import type { EksAddress } from './address.ts';

/** A cluster that was made again under the same name has a new endpoint and certificate. */
const MOVED = /ENOTFOUND|ECONNREFUSED|CERT|SELF_SIGNED|UNABLE_TO_VERIFY/;

/** Makes no request, and loads no SDK, until it is used. */
export function eksCluster(address: EksAddress, clock: Clock): Cluster {
  const open = async (): Promise<Transport> => (await import('./session.ts')).eksSession(address, clock);
  let session = lazily(open);
  const transport: Transport = {
    home: { ...homeInArn(address.arn), roleArn: address.roleArn },
    async send(request: ApiRequest): Promise<ApiReply> {
      const current = await unlessAborted(session(), request.signal);
      return current.send(request).catch((error) => {
        if (MOVED.test(codeOf(error))) session = lazily(open);
        throw error;
      });
    },
    async *lines(request: ApiRequest): AsyncIterable<string> {
      yield* (await unlessAborted(session(), request.signal)).lines(request);
    },
  };
  return connect(address.alias, transport, clock);
}
