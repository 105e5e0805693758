// osls loads only CommonJS, so this hands it the TypeScript in lib/deploy/stack/.
const { stackOf } = require('tsx/cjs/api').require('../lib/deploy/stack/stack.ts', __filename);

/** @type {(osls: {resolveVariable(name: string): Promise<string>}) => Promise<object>} */
module.exports = async ({ resolveVariable }) => {
  const region = await resolveVariable('self:provider.region');
  try {
    return stackOf(process.env, region);
  } catch (error) {
    // If it were thrown, osls would repeat it for each variable that this file gives.
    console.error(error.message);
    return process.exit(1);
  }
};
