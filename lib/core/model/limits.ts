/** Well above what users bring. Below them, the cost of a step is linear in each. */
export const MAX_STEPS = 1000;
export const MAX_REPLICAS = 10_000;
