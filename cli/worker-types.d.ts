// The commands are made from the list of operations, whose types name these. Node has no such globals.

import type * as workers from "@cloudflare/workers-types";

declare global {
  type D1Database = workers.D1Database;
  type D1PreparedStatement = workers.D1PreparedStatement;
  type Queue<Body = unknown> = workers.Queue<Body>;
}
