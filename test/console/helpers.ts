import { hook } from "../support/world.ts";
import { signIn } from "./visitor.ts";

export const GONE = [hook("status/410")];
export const fail = (world, host, answer) =>
  Object.assign(world, { onFetch: (request, proceed) => (request.url.includes(host) ? answer() : proceed()) });
export const timeline = async (world, id) => (await (await signIn(world)).timeline(id)).text;
