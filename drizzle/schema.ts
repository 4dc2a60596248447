// Two things that drizzle cannot express live in the migrations alone: the triggers, and WITHOUT ROWID on every table.
export * from "./deliveries.ts";
export * from "./jobs.ts";
export * from "./lanes.ts";
export * from "./notifications.ts";
export * from "./runs.ts";
export * from "./suppressions.ts";
