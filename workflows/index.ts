export { deliverBatch } from './deliver-batch';
export { deliverDocument } from './deliver-document';
export { sendNotice } from './notices';
export { sweepStore } from './sweep-store';
