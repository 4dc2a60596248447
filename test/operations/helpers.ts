import { status } from "../support/world.ts";

export const failing = (part, code) => (request, proceed) => (request.url.includes(part) ? status(code) : proceed());
export const ids = (rows) => rows.map(({ id }) => id);
