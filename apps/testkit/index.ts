// `z29c/testing`: hold your own destination or store to Z29C's promises, with any test runner.

export type { Store } from '../../store/store';
export type { ConformanceCase } from './case';
export { type Cut, CuttingProxy, type Passage } from './cutting-proxy';
export { destinationConformance } from './destination-conformance';
export type { Capability, DestinationRig } from './destination-rig';
export { Rehearsal, samplePdf } from './rehearsal';
export { sandboxDestinations } from './sandbox/config';
export type { Answer, Fault } from './sandbox/faults';
export { Sandbox, type SandboxOptions } from './sandbox/sandbox';
export { type StoreRig, storeConformance } from './store-conformance';
