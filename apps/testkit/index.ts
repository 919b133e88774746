// `z29c/testing`: test your service against Z29C, or your destination or store against its promises, with any runner.

export type { Store } from '../../store/store';
export type { ConformanceCase } from './case';
export { type Cut, CuttingProxy, type Passage } from './cutting-proxy';
export { destinationConformance } from './destination-conformance';
export type { Capability, DestinationRig } from './destination-rig';
export { Rehearsal, samplePdf } from './rehearsal';
export { sandboxDestinations } from './sandbox/config';
export type { Answer, Fault } from './sandbox/faults';
export { Sandbox, type SandboxOptions } from './sandbox/sandbox';
export {
  type RunningSandbox,
  type SandboxEffect,
  type StartSandboxOptions,
  startSandbox,
} from './sandbox/start-sandbox';
export { type StoreRig, storeConformance } from './store-conformance';
