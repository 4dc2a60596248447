import { createWorker } from "duebell";
import { Hono } from "hono";
import { basicAuth } from "hono/basic-auth";
import { type PostmarkEnv, postmark, toReport } from "./postmark.ts";

type AppEnv = PostmarkEnv & { POSTMARK_WEBHOOK_PASSWORD: string };

export const duebell = createWorker<AppEnv>({ email: postmark });

/** Give Postmark the webhook `https://postmark:<the password>@<your Worker>/postmark`. */
const app = new Hono<{ Bindings: AppEnv }>().post(
  "/postmark",
  (c, next) => basicAuth({ username: "postmark", password: c.env.POSTMARK_WEBHOOK_PASSWORD })(c, next),
  async (c) => {
    const report = toReport(await c.req.json());
    if (report) await duebell.reportEmail(c.env, report);
    return c.body(null, 204);
  },
);

export default duebell.wrap(app);
