// Runs inside the user's Worker, under `duebell dev` and the Vite plugin only. It stands in front of the default export,
// and answers the requests that carry its secret: those run a tick or a query. So neither tool needs a route of the
// runtime's, or one of the app's. The build copies this file as it is, so it imports nothing.

type Bindings = Record<string, unknown>;

type Order =
  | { run: "describe" }
  | { run: "query"; binding: string; sql: string; params: string[] }
  | { run: "tick"; cron: string; scheduledTime: number };

/** Where duebell's tables are. Without `binding`, no database has them. */
interface Description {
  binding?: string;
  tablePrefix: string;
  basePath: string;
}

interface App {
  fetch?(request: Request, env?: Bindings, context?: ExecutionContext): Response | Promise<Response>;
  scheduled?(controller: ScheduledController, env?: Bindings, context?: ExecutionContext): unknown;
}

type AppClass = new (context: ExecutionContext, env: Bindings) => App & { env: Bindings };

const SETTINGS = Symbol.for("duebell.settings");

/** The report puts these better. */
const ROUTINE =
  /^((tick|drain|job)\.completed|tick\.skipped|delivery\.(failed|succeeded)|notification\.dead_lettered|occurrence\.skipped)$/;

for (const level of ["info", "warn"] as const) {
  const print = console[level];
  console[level] = (...args: [{ event?: string }?]) => ROUTINE.test(args[0]?.event ?? "") || print(...args);
}

/** `vars` are for a tool that cannot bind its settings. An order may bring newer ones. */
export function controlled(app: App | AppClass, secret: string, vars?: Bindings): App | AppClass {
  Reflect.set(globalThis, SETTINGS, vars);
  const isOrder = (request: Request) => request.headers.get("duebell-control") === secret;
  const placement = Reflect.get(app, Symbol.for("duebell.placement")) ?? {};

  async function answer(request: Request, env: Bindings, tick: (controller: ScheduledController) => unknown) {
    const { vars, ...order } = await request.json<Order & { vars?: Bindings }>();
    Reflect.set(globalThis, SETTINGS, vars);
    try {
      if (order.run === "describe") return Response.json(await describe(env, placement));
      if (order.run === "tick") await tick({ ...order, noRetry() {} });
      if (order.run !== "query") return Response.json(null);
      const statement = (env[order.binding] as D1Database).prepare(order.sql).bind(...order.params);
      return Response.json((await statement.all()).results);
    } catch (error) {
      return new Response(String(error), { status: 500 });
    }
  }

  if (typeof app === "function") {
    return class extends app {
      override async fetch(request: Request) {
        if (isOrder(request)) return answer(request, this.env, (controller) => this.scheduled?.(controller));
        return super.fetch?.(request) ?? noFetchHandler();
      }
    };
  }
  const fetch = async (request: Request, env: Bindings, context: ExecutionContext) =>
    isOrder(request)
      ? answer(request, env, (controller) => app.scheduled?.(controller, env, context))
      : (app.fetch?.(request, env, context) ?? noFetchHandler());
  return Object.assign(Object.create(Object.getPrototypeOf(app)), app, { fetch });
}

/** A default export that was written by hand has no placement, so the databases are asked which is duebell's. */
async function describe(
  env: Bindings,
  placement: { basePath?: string; database?(env: Bindings): unknown },
): Promise<Description> {
  const { basePath = "", database } = placement;
  const likeliest = database ? database(env) : env.NOTIFICATIONS_DB;
  for (const [binding, d1] of Object.entries(env)) {
    if (d1?.constructor?.name !== "D1Database" || (likeliest && d1 !== likeliest)) continue;
    const table = await (d1 as D1Database)
      .prepare("SELECT tbl_name FROM sqlite_master WHERE name = 'duebell_due'")
      .first<string>("tbl_name");
    if (table) return { binding, tablePrefix: table.replace(/notifications$/, ""), basePath };
  }
  return { tablePrefix: "", basePath };
}

function noFetchHandler(): Response {
  return new Response("This Worker has no fetch handler.", { status: 404 });
}
