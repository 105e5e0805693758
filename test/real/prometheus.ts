import { once } from 'node:events';
import { createServer } from 'node:http';

/** A Prometheus on loopback that answers every query with one number, which a test may change. */
export async function loopbackPrometheus() {
  const source = { value: 0.99, address: '' };
  const server = createServer((_, response) => {
    const result = [{ metric: {}, value: [0, `${source.value}`] }];
    response.end(JSON.stringify({ status: 'success', data: { resultType: 'vector', result } }));
  });
  // A run may go on measuring after its test, so the server lasts as long as the process.
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  source.address = `http://127.0.0.1:${server.address().port}`;
  return source;
}
