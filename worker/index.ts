// `z29c/worker`: run a worker inside your own process.
export type { Dependencies } from '../activities/dependencies';
export { type Erasure, eraseDelivery, eraseSubject } from '../activities/erasure';
export { Config, loadConfig } from '../config/config';
export { openStore, storeSettings } from '../store/open-store';
export type { Store } from '../store/store';
export { type RunningWorker, type StartWorkerOptions, startWorker } from './start-worker';
