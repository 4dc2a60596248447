import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";

export const LOOPBACK = "127.0.0.1";

export interface Listener {
  url: string;
  close(): void;
}

/** Each listener has a port of its own, and so is a lane of its own. */
export async function listen(handle: RequestListener): Promise<Listener> {
  // A connection that the server closes just as it is reused would show up as a failed send.
  const server = createServer({ keepAliveTimeout: 0 }, handle).listen(0, LOOPBACK);
  await once(server, "listening");
  return {
    url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}
