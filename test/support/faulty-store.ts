import type { Dependencies } from '../../activities/dependencies';

type Put = { key: string; type?: string; write(): Promise<boolean> };

/** Lets a test stand between a worker and its store. Pass `adapt` to `startWorker`. */
export function faultyStore() {
  const rules = new Map<string, (put: Put) => Promise<boolean>>();
  const control = {
    down: false,
    /** Takes over the puts of one delivery. `type` is that of a journal entry. */
    onPut: (workflowId: string, rule: (put: Put) => Promise<boolean>) => void rules.set(workflowId, rule),
    adapt({ store, ...rest }: Dependencies): Dependencies {
      const check = () => {
        if (control.down) throw new Error('the disk is away');
      };
      return {
        ...rest,
        store: {
          list: (prefix) => store.list(prefix),
          delete: (key) => store.delete(key),
          async get(key) {
            check();
            return store.get(key);
          },
          async putIfAbsent(key, bytes) {
            check();
            const write = () => store.putIfAbsent(key, bytes);
            const rule = rules.get(/delivery-\w+/.exec(key)?.[0] ?? '');
            const type = /\.\d{6}\.json$/.test(key)
              ? JSON.parse(Buffer.from(bytes).toString()).type
              : undefined;
            return rule ? rule({ key, type, write }) : write();
          },
        },
      };
    },
  };
  return control;
}
