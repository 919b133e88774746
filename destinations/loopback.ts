export { isLoopback } from '../config/loopback';
