// When one of several concurrent tests ends, jest takes all to have ended, and refuses each later
// `require`: that of a library which loads a module on first use, too. This turns the check off.
require('jest-runtime').default.prototype.leaveTestCode = () => {};

module.exports = require('jest-environment-node').TestEnvironment;
