// As text, so that it is part of the bundled command.

export const SCRIPT = `
const main = document.querySelector("main");
const connection = document.querySelector("#connection");
const news = document.querySelector("#news");
/** Each card's markup as it came, since a reader may have opened or resized a part of it. */
const drawn = new Map([...main.querySelectorAll("article")].map((card) => [card.id, card.outerHTML]));
let latest;

function fit(frame) {
  // An e-mail with no doctype scrolls its body, and any other its root.
  const page = frame.contentDocument?.scrollingElement;
  if (!page) return;
  frame.style.height = "0";
  const scrollbar = page.scrollWidth > page.clientWidth ? 16 : 0;
  frame.style.height = page.scrollHeight + frame.offsetHeight + scrollbar + "px";
}

/** A card that has not changed stays in the page, because an e-mail's frame loads again if it is moved. */
function draw() {
  for (const [index, section] of [...latest.children].entries()) {
    const column = main.children[index];
    const parts = [...section.children];
    const isKept = (part) => part.id && parts.some((one) => one.id === part.id && one.outerHTML === drawn.get(one.id));
    for (const part of [...column.children]) if (!isKept(part)) part.remove();
    for (const [place, part] of parts.entries()) {
      if (part.id && column.children[place]?.id === part.id) continue;
      if (part.id) document.getElementById(part.id)?.remove();
      column.insertBefore(part.cloneNode(true), column.children[place] ?? null);
      if (part.id) drawn.set(part.id, part.outerHTML);
    }
  }
  news.hidden = true;
}

async function refresh() {
  const response = await fetch("/arrivals" + location.search).catch(() => undefined);
  connection.textContent = response?.ok ? "Live" : "Stopped";
  connection.classList.toggle("bad", !response?.ok);
  if (!response?.ok) return;

  latest = new DOMParser().parseFromString(await response.text(), "text/html").body;
  const fresh = [...latest.querySelectorAll("article")].filter((card) => drawn.get(card.id) !== card.outerHTML);
  if (fresh.length === 0) return;
  // New cards go at the top, which would move whatever is being read. They then wait behind a button.
  const isReading = drawn.size > 0 && (scrollY > 0 || main.matches(":hover") || !getSelection().isCollapsed);
  if (!isReading) return draw();
  news.textContent = "Show " + fresh.length + " new";
  news.hidden = false;
}

news.addEventListener("click", () => {
  draw();
  scrollTo(0, 0);
});
main.addEventListener("load", ({ target }) => fit(target), true);
for (const frame of main.querySelectorAll("iframe")) fit(frame);
setInterval(refresh, 1500);
`;
