// Z29C's own worker, with the activities named in LOCAL run as local activities. For measurement only.
const { readFileSync } = require('node:fs');
const { Worker } = require('@temporalio/worker');
const { startWorker } = require('z29c/worker');

const CALL = 'const activities = (options) => (0, workflow_1.proxyActivities)(';
const LOCAL_CALL = `const activities = (options) => ((all) => new Proxy({}, { get: (_, name) =>
  (${JSON.stringify(process.env.LOCAL.split(','))}.includes(name)
    ? workflow_1.proxyLocalActivities({ startToCloseTimeout: '1m', summary: all.summary })
    : workflow_1.proxyActivities(all))[name] }))(`;

const create = Worker.create.bind(Worker);
Worker.create = ({ workflowBundle, ...options }) => {
  if (!workflowBundle) return create(options);
  const code = readFileSync(workflowBundle.codePath, 'utf8');
  if (!code.includes(CALL)) throw new Error('workflows/tasks.ts has changed; update CALL');
  return create({ ...options, workflowBundle: { code: code.replace(CALL, LOCAL_CALL) } });
};
startWorker().then(() => console.log('worker ready'));
