import { html } from "hono/html";
import { type Arrivals, renderArrivals } from "./arrivals.ts";

export function renderDocument(arrivals: Arrivals, most?: number) {
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>duebell inbox</title>
        <link rel="icon" href="data:," />
        <link rel="stylesheet" href="/inbox.css" />
        <script type="module" src="/refresh.js"></script>
      </head>
      <body>
        <header class="masthead">
          <h1>duebell inbox</h1>
          <p>Stands in for Slack, Resend and a webhook receiver. It forgets everything when it stops.</p>
          <output id="connection">Live</output>
        </header>
        <button id="news" hidden></button>
        <main>${renderArrivals(arrivals, most)}</main>
      </body>
    </html>`;
}
