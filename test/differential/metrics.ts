import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

const FIXED = {
  '/datadog/api/v1/query': { series: [{ pointlist: [[1000, 0.25]] }] },
  '/datadog/api/v2/query/scalar': { data: { attributes: { columns: [{ type: 'number', values: [0.25] }] } } },
  '/graphql': { data: { actor: { account: { nrql: { results: [{ rate: 0.25 }] } } } } },
  '/influxdb/api/v2/query':
    '#datatype,string,long,double\n#group,false,false,false\n#default,_result,,\n,result,table,_value\n,,0,0.25\n,,0,2\n',
  '/render': [
    {
      target: 'errors',
      datapoints: [
        [0.25, 1],
        [null, 2],
        [2, 3],
      ],
    },
  ],
};

/** What the cases' analyses call. An answer depends on the request alone, so both controllers get the same. */
function answerOf({ method, headers }, { pathname, searchParams }: URL, body: string) {
  const [, path, value] = pathname.split('/');
  if (path === 'value') return { value: JSON.parse(decodeURIComponent(value)) };
  if (path === 'token') return { access_token: 'granted', token_type: 'Bearer', expires_in: 3600 };
  if (path === 'echo') return { value: [method, headers['x-team'], headers.authorization, body].join(' ') };
  if (path !== 'api') return FIXED[pathname];
  // A Prometheus query is its own answer: `[1, 2]` gives two series.
  const asked = JSON.parse(searchParams.get('query') ?? new URLSearchParams(body).get('query'));
  const ranged = pathname.endsWith('query_range');
  const result = asked.map((sample, index) => ({
    metric: { index: `${index}` },
    ...(ranged ? { values: [[1, `${sample}`]] } : { value: [1, `${sample}`] }),
  }));
  return { status: 'success', data: { resultType: ranged ? 'matrix' : 'vector', result } };
}

export async function serveMetrics() {
  const server = createServer(async (request, response) => {
    const answer = answerOf(request, new URL(request.url, 'http://127.0.0.1'), await text(request));
    response.writeHead(answer ? 200 : 500, { 'content-type': 'application/json', connection: 'close' });
    response.end(typeof answer === 'string' ? answer : JSON.stringify(answer));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close() };
}
