export { deliverBatch } from './deliver-batch';
export { deliverDocument } from './deliver-document';
export { sendNotice } from './notices';
export { ping } from './ping';
export { readMailbox } from './read-mailbox';
export { sweepStore } from './sweep-store';
