// Loads one bundle, as Lambda's runtime does, and invokes it for the parent process.
const { handler } = await import(process.argv[2]);

process.on('disconnect', () => process.exit());
process.on('message', async ({ id, event, timeoutMs }) => {
  const endAt = Date.now() + timeoutMs;
  try {
    const context = { awsRequestId: String(id), getRemainingTimeInMillis: () => endAt - Date.now() };
    process.send({ id, result: await handler(event, context) });
  } catch (error) {
    process.send({ id, error: error.stack });
  }
});
process.send({ version: process.version });
