// Loaded into the CLI. The stack's address is under amazonaws.com, so this sends its requests, as they were signed, to
// the emulator. Any other address is refused.
const send = globalThis.fetch;

globalThis.fetch = async (url, init) => {
  const { hostname, pathname, search } = new URL(url);
  const [, id] = /^(\w+)\.execute-api\.[\w-]+\.amazonaws\.com$/.exec(hostname) ?? [];
  if (!id) throw new Error(`${hostname} is not the stack's API`);
  return send(`${process.env.AWS_ENDPOINT_URL}/_aws/execute-api/${id}/$default${pathname}${search}`, init);
};
