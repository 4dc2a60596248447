export const mend = (world) => (world.onFetch = (_, proceed) => proceed());
