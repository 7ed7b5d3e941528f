// Loaded before the page is drawn, so that the wrong theme never flashes.
{
  const root = document.documentElement;
  root.dataset.theme = localStorage.getItem("queuety-theme") ?? "";

  document.addEventListener("click", (event) => {
    if (!event.target.closest("#theme")) return;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    root.dataset.theme = next === system ? "" : next;
    localStorage.setItem("queuety-theme", root.dataset.theme);
  });
}
