import { createWorker, type Env } from "duebell";
import { createClient } from "duebell/client";

const duebell = createWorker();

export default {
  ...duebell,
  async fetch(request: Request, env: Env, ctx: ExecutionContext) {
    if (new URL(request.url).pathname !== "/remind") return duebell.fetch(request, env, ctx);
    await createClient(env.NOTIFICATIONS_DB).schedule({
      title: "Your call starts in an hour",
      channels: [{ type: "email", to: "ada@example.com" }],
    });
    return new Response("Scheduled");
  },
};
