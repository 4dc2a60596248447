// Two things that drizzle cannot express are elsewhere: the triggers and views, in rules/, and WITHOUT ROWID, in the migrations.
export * from "./actions.ts";
export * from "./deliveries.ts";
export * from "./jobs.ts";
export * from "./lanes.ts";
export * from "./notifications.ts";
export * from "./places.ts";
export * from "./runs.ts";
export * from "./sends.ts";
export * from "./sent.ts";
export * from "./suppressions.ts";
export * from "./tenants.ts";
