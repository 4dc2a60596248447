import { createWorker } from "duebell";

const TOPICS = new Map([["our newsletter", "unseren Newsletter"]]);

export default createWorker({
  unsubscribePage({ state, topic }, { request }) {
    if (!request.headers.get("accept-language")?.startsWith("de")) return undefined;
    const mails = TOPICS.get(topic ?? "") ?? "diese E-Mails";
    const body = {
      subscribed: `<h1>Möchten Sie ${mails} abbestellen?</h1>
        <form method="post"><button>Abbestellen</button></form>`,
      unsubscribed: `<h1>Sie haben ${mails} abbestellt</h1>
        <form method="post"><input type="hidden" name="undo" value="1"><button>Rückgängig</button></form>`,
      blocked: "<h1>Diese E-Mails bleiben gesperrt</h1>",
      invalid: "<h1>Dieser Link funktioniert nicht</h1>",
    }[state];
    return `<!doctype html><html lang="de"><title>Abbestellen</title>${body}</html>`;
  },
});
