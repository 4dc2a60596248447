import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { LOOPBACK } from "../inbox/server.ts";

/** The usual port if it is free, and otherwise one that the system picks. */
export function freePort(usual: number): Promise<number> {
  return tryPort(usual).catch(() => tryPort(0));
}

async function tryPort(port: number): Promise<number> {
  const probe = createServer().listen(port, LOOPBACK);
  await once(probe, "listening");
  const address = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return address.port;
}
