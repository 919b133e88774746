// The control: a delivery as one would first write it on Temporal, with the default retry policy.
import { proxyActivities } from '@temporalio/workflow';

const { send } = proxyActivities({ startToCloseTimeout: '10s' });

export const deliver = (request) => send(request);
