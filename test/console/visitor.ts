import { PLACEMENT } from "../support/database.ts";

const ORIGIN = "https://bell.example.com";
const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', "#39": "'" };
const decode = (html) => html.replace(/&(amp|lt|gt|quot|#39);/g, (_, name) => ENTITIES[name]);

/** What a browser does over HTTP: it keeps the cookie, follows redirects, and says where a form came from. */
export function visit(world, origin = ORIGIN) {
  const visitor = {
    cookie: "",

    async request(path, init = {}) {
      const request = new Request(origin + path.replace(/^(?=\/console)/, PLACEMENT.basePath), {
        ...init,
        headers: { cookie: visitor.cookie, ...init.headers },
      });
      const response = await world.time.until(
        world.start((env, context) => world.worker.fetch(request, env, context)).done,
      );
      visitor.cookie = response.headers.get("set-cookie")?.split(";")[0] ?? visitor.cookie;
      return response;
    },

    async open(path, init) {
      const response = await visitor.request(path, init);
      if (response.status === 303) return visitor.open(response.headers.get("location"));
      const html = await response.text();
      const text = decode(html.replace(/.*<main/s, "<").replace(/<[^>]*>/g, "")).replace(/\s+/g, " ");
      const address = (attribute, part) =>
        Array.from(html.matchAll(new RegExp(`${attribute}="([^"]*)"`, "g")), ([, value]) => decode(value)).find(
          (value) => value.includes(part),
        );
      const form_token = /name="form_token" value="([^"]*)"/.exec(html)?.[1];
      return {
        path,
        status: response.status,
        headers: response.headers,
        html,
        text,
        form_token,
        link: (part) => address("href", part),
        follow: (part) => visitor.open(address("href", part)),
        submit: (part, fields = { form_token }) => visitor.post(address("action", part), fields),
      };
    },

    post: (path, fields, headers = { origin }) =>
      visitor.open(path, { method: "POST", body: new URLSearchParams(fields), headers }),
    timeline: (id) => visitor.open(`/console/notification?${new URLSearchParams({ id })}`),
    search: (q) => visitor.open(`/console/search?${new URLSearchParams({ q })}`),
  };
  return visitor;
}

export async function signIn(world) {
  const visitor = visit(world);
  await visitor.post("/console/sign-in", { token: world.env.API_TOKEN });
  return visitor;
}
