const main = document.querySelector("main");
const connection = document.querySelector("#connection");
let shown;

async function refresh() {
  const response = await fetch("/arrivals").catch(() => undefined);
  connection.textContent = response?.ok ? "Live" : "Stopped";
  connection.classList.toggle("bad", !response?.ok);

  // Redrawing only on a change leaves a reader's selection alone.
  const latest = response?.ok ? await response.text() : shown;
  if (latest !== shown) main.innerHTML = latest;
  shown = latest;
}

setInterval(refresh, 1500);
