import { join, resolve } from 'node:path';

/** The code under test, from a build: the project's own, or a copy with one rule taken out. */
export function loadProduct(build) {
  const load = (file) => require(join(resolve(build), file));
  return {
    prepare: load('activities/prepare').prepare,
    advance: load('activities/advance').advance,
    firstPass: load('activities/first-pass').firstPass,
    act: load('activities/act').act,
    takeReport: load('delivery/take-report').takeReport,
    createIntake: load('activities/read-mailbox').createIntake,
    eraseDelivery: load('activities/erasure').eraseDelivery,
    readBatchLog: load('store/batch-log').readBatchLog,
    controlBatch: load('store/batch-log').controlBatch,
    Checkpoints: load('store/checkpoints').Checkpoints,
    acceptRestore: load('store/accept-restore').acceptRestore,
    packRows: load('store/lost-deliveries').packRows,
    digestOf: (command) =>
      load('protocol/command').commandDigest(load('protocol/command').parseCommand(command)),
    pinStore: load('store/identity').pinStore,
    workflowIdOf: load('protocol/identity').workflowIdOf,
    loadDelivery: load('delivery/load').loadDelivery,
    makeStatus: load('delivery/load').makeStatus,
    makeRow: load('delivery/index/rows').makeRow,
    overallState: load('protocol/states').overallState,
    failedSteps: load('apps/service/batches/retry').failedSteps,
    IDENTITY_KEY: load('store/layout').IDENTITY_KEY,
  };
}
