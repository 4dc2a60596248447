import { Hono } from "hono";
import { html } from "hono/html";
import { SUPPRESSION_REASONS } from "../../../drizzle/suppressions.ts";
import { workerChannels } from "../../api/worker-client.ts";
import { InvalidInput } from "../../input/invalid-input.ts";
import { withAsciiDomain } from "../../notification/recipient.ts";
import { applies, isLive } from "../../notification/suppression.ts";
import { asStoredAddress } from "../../operations/input/suppression.ts";
import type { Notice } from "../../store/console-state.ts";
import { findSuppressions, listSuppressions, type Suppressed, type SuppressionRow } from "../../store/suppressions.ts";
import { actionPath, actOnce } from "../actions.ts";
import { type ConsoleContext, type ConsoleEnv, formFields, mayWrite, operate, Refusal } from "../context.ts";
import { ago, badge, card, emptyState, type Html, heading, nextPage, table } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { question } from "../parts/question.ts";
import { pathTo } from "../paths.ts";

const PAGE_SIZE = 50;

export function suppressionRoutes() {
  return new Hono<ConsoleEnv>()
    .post("/", async (c) => {
      const { address = "", channel, topic, tenant } = await formFields(c);
      const suppression = { address, channel: channel || undefined, topic, tenant: tenant?.trim() };
      try {
        return await actOnce(c, pathTo("/suppressions", { q: address.trim() }), async () => {
          await operate(c, "suppress", [suppression]);
          return { tone: "good", text: "Suppressed. The suppression applies from the next attempt on." };
        });
      } catch (error) {
        if (!(error instanceof InvalidInput)) throw error;
        const advice = `The ${error.field} ${error.problem}.`;
        throw new Refusal(400, "Nothing was suppressed", advice, pathTo("/suppressions"));
      }
    })
    .get("/lift", (c) => {
      const which = readKey(c);
      const body = question(c, {
        title: `Send to ${which.address} again?`,
        effects: [
          `This lifts its suppression for ${which.topic.trim() || "everything"}${which.tenant && ` from ${which.tenant}`}, whose reason is “${which.reason}”. What was skipped stays unsent.`,
          "Sending to somebody who has complained or unsubscribed, or to an address that bounces, harms your reputation with mail providers.",
        ],
        confirm: { label: "Lift the suppression", action: actionPath("/suppressions/lift", which) },
        back: pathTo("/suppressions", { q: which.address }),
      });
      return show(c, { title: "Lift a suppression", section: "Suppressions", body });
    })
    .post("/lift", (c) => actOnce(c, pathTo("/suppressions", { q: readKey(c).address }), () => lift(c, readKey(c))));
}

async function lift(c: ConsoleContext, which: Suppressed): Promise<Notice> {
  const wasThere = await operate(c, "unsuppress", [which]);
  const left = await c.var.db.run(findSuppressions([which.address]));
  const done = wasThere ? "Lifted" : "The suppression had been lifted already";
  const others = left.filter((one) => one.channel === which.channel && isLive(one, Date.now()));
  if (others.some((one) => applies(one, which.channel, which, Date.now()))) {
    return { tone: "warn", text: `${done}, but the address is still blocked by another suppression, which is below.` };
  }
  if (others.length > 0) {
    return { tone: "warn", text: `${done}. The address is still suppressed for other topics or tenants, as below.` };
  }
  return { tone: wasThere ? "good" : "warn", text: `${done}.` };
}

function readKey(c: ConsoleContext): Suppressed {
  const { address = "", channel = "", topic = "", tenant = "" } = c.req.query();
  const reason = SUPPRESSION_REASONS.find((one) => one === c.req.query("reason")) ?? "manual";
  return { address, channel, topic, tenant, reason };
}

export async function showSuppressions(c: ConsoleContext): Promise<Response> {
  const q = c.req.query("q")?.trim() || undefined;
  const { tenant } = c.var;
  const { address, channel = "", topic = "", of = "" } = c.req.query();
  const rows = await c.var.db.run(
    listSuppressions(
      { containing: q && withAsciiDomain(asStoredAddress(q)), tenant },
      PAGE_SIZE + 1,
      address ? [address, channel, topic, of] : undefined,
    ),
  );
  const shown = rows.slice(0, PAGE_SIZE);
  const last = shown.at(-1);
  const list = last
    ? [
        suppressionTable(shown, mayWrite(c), Date.now()),
        rows.length > PAGE_SIZE && nextPage(pathTo("/suppressions", { q, ...keyOf(last), tenant, of: last.tenant })),
      ]
    : emptyState(
        q ? "No suppressed address contains that" : "Nobody is suppressed",
        tenant
          ? "This list leaves out the suppressions that are for every tenant."
          : "Bounces, complaints and unsubscribes add to this list.",
      );
  const body = [
    heading("Suppressions", "Recipients who are left out of every attempt, retries and replays included."),
    card(q ? `Containing “${q}”` : "By address", [
      html`<form class="fields" action="${pathTo("/suppressions")}">
        <label>An address, or part of one <input name="q" value="${q}" autocapitalize="off" spellcheck="false"></label>
        <label>Tenant <input name="tenant" value="${tenant}" autocapitalize="off" spellcheck="false"></label>
        <button class="button">Find</button>
      </form>`,
      list,
    ]),
    mayWrite(c) &&
      card("Suppress a recipient", addForm([...workerChannels(c.env, c.var.options).keys()], c.var.formToken)),
  ];
  return show(c, { title: "Suppressions", section: "Suppressions", body });
}

function keyOf({ address, channel, topic, tenant, reason }: Suppressed): Suppressed {
  return { address, channel, topic, tenant, reason };
}

function suppressionTable(rows: SuppressionRow[], mayLift: boolean, now: number): Html {
  const lines = rows.map((row) => [
    html`<a href="${pathTo("/search", { q: row.address, wide: 1 })}">${row.address}</a><small>${row.channel}</small>`,
    [row.topic || "Everything", row.tenant && html`<small>from ${row.tenant}</small>`],
    isLive(row, now)
      ? [badge("warn", row.reason), html`<small>${ago(row.created_at, now)}</small>`]
      : [badge("quiet", "Expired"), html`<small>was ${row.reason}; no longer applies</small>`],
    row.expires_at === null ? "Never" : ago(row.expires_at, now),
    ...(mayLift ? [isLive(row, now) && liftLink(row)] : []),
  ]);
  return table(["Recipient", "Topic", "Reason", "Expires", ...(mayLift ? ["Actions"] : [])], lines);
}

function liftLink(row: SuppressionRow): Html {
  return html`<div class="actions"><a class="button" href="${pathTo("/suppressions/lift", keyOf(row))}" aria-label="Lift for ${row.address}">Lift…</a></div>`;
}

function addForm(types: string[], formToken: string): Html {
  return html`<form class="fields" method="post" action="${actionPath("/suppressions", {})}">
    <input type="hidden" name="form_token" value="${formToken}">
    <label>Address <input name="address" required autocapitalize="off" spellcheck="false"></label>
    <label>Channel <select name="channel">${types.map((type) => html`<option ${type === "email" && "selected"}>${type}</option>`)}</select></label>
    <label>Topic, if not everything <input name="topic" autocapitalize="off"></label>
    <label>Tenant, if not all <input name="tenant" autocapitalize="off"></label>
    <button class="button primary">Suppress</button>
  </form>`;
}
