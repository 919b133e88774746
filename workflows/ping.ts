/** Ends at once. Only a live worker can answer a query of its run, and asking writes nothing. */
export async function ping(): Promise<void> {}
