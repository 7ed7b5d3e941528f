// Confirmations, selections and the focus. Every form also works without them.

const all = (selector) => [...document.querySelectorAll(selector)];
const boxes = () => all('input[type="checkbox"][name^="job-"]');

document.addEventListener("submit", (event) => {
  const button = event.submitter;
  if (!button || event.target.method !== "post") return;
  const question = button.dataset.confirm;
  // A second click would push or run a second job.
  if (button.hasAttribute("aria-busy") || (question && !confirm(question))) {
    event.preventDefault();
  } else {
    button.setAttribute("aria-busy", "true");
    keepFocus(button);
    // Deleting a job leads back to the list as it was last shown in this tab.
    const list = event.target.querySelector('[type="hidden"][name="list"]');
    if (list) list.value = sessionStorage.getItem("queuety-list") ?? "";
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-reload-with]")) reloadWith(target);
  if (target.matches("[data-select-all]")) {
    for (const box of boxes()) box.checked = target.checked;
  }
  showSelection();
});

// This also fires when the browser's Back button brings the page back as it was left.
addEventListener("pageshow", () => {
  for (const button of all("[aria-busy]")) button.removeAttribute("aria-busy");
  // The page was drawn for the choice that it was loaded with, not for the one that led away.
  for (const option of all("[data-reload-with] option")) option.selected = option.defaultSelected;
  if (document.querySelector("[data-list]")) sessionStorage.setItem("queuety-list", location.search);
  // Scroll a wide drawing sideways to what matters most in it.
  for (const box of all(".scroll:has([data-reveal])")) {
    const left = box.querySelector("[data-reveal]").getBoundingClientRect().left;
    box.scrollLeft += left - box.getBoundingClientRect().left - box.clientWidth / 3;
  }
  showSelection();
  const focused = sessionStorage.getItem("queuety-focus");
  sessionStorage.removeItem("queuety-focus");
  if (focused) document.getElementById(focused)?.focus();
});

// Loads the form for another choice, and takes along the fields that every choice has.
function reloadWith(select) {
  const values = new FormData(select.form);
  const names = [select.name, ...select.dataset.reloadWith.split(" ")];
  const query = new URLSearchParams(names.map((name) => [name, values.get(name)]).filter(([, value]) => value));
  keepFocus(select);
  location.assign(`${select.form.action}?${query}`);
}

// A control with an id has the focus again after the reload that it causes.
function keepFocus(control) {
  sessionStorage.setItem("queuety-focus", control.id);
}

function showSelection() {
  const count = boxes().filter((box) => box.checked).length;
  for (const label of all("[data-selected]")) label.textContent = `${count} selected`;
  for (const button of all("[data-needs-selection]")) button.disabled = !count;
  for (const box of all("[data-select-all]")) {
    box.checked = count === boxes().length;
    box.indeterminate = count > 0 && !box.checked;
  }
}
