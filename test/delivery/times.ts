import { hook } from "../support/world.ts";

export const iso = (time) => new Date(time).toISOString();
export const timestamps = (world) => world.receiver.requests.map(({ body }) => body.timestamp);

export const HOOK = JSON.stringify([hook()]);
