// The addresses of the pages that name something.

export const deliveryPath = (workflowId: string): string => `/deliveries/${workflowId}`;
export const operationPath = (key: string): string => `/operations/${encodeURIComponent(key)}`;
export const searchPath = (text: string): string => `/?${new URLSearchParams({ q: text })}`;
export const formPath = (formId: string): string => `/send?form=${formId}`;
export const batchPath = ({ name, run }: { name: string; run?: number }): string =>
  `/batches/show?${new URLSearchParams({ name, ...(run !== undefined && { run: String(run) }) })}`;
export const mendPath = (name: string): string => `/batches/new?${new URLSearchParams({ mend: name })}`;
