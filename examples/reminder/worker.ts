import { createWorker, type Env } from "duebell";

export const duebell = createWorker();

export default duebell.wrap({
  async fetch(request: Request, env: Env) {
    if (new URL(request.url).pathname !== "/remind") return new Response("Hello");
    await duebell.client(env).schedule({
      title: "Your call starts in an hour",
      channels: [{ type: "email", to: "ada@example.com" }],
    });
    return new Response("Scheduled");
  },
});
