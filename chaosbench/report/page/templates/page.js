"use strict";

for (const button of document.querySelectorAll(".command button")) {
  const label = button.textContent;
  button.addEventListener("click", () => {
    const code = button.previousElementSibling;
    getSelection().selectAllChildren(code); // where the clipboard is refused, the reader can still copy it
    navigator.clipboard?.writeText(code.textContent).then(() => {
      button.textContent = button.dataset.copied;
      setTimeout(() => (button.textContent = label), 1500);
    }, () => {});
  });
}

const form = document.querySelector(".filters");
if (form) {
  const PAGE = 20;
  const episodes = [...document.querySelectorAll(".episode")];
  const { text, task, level, outcome, rule, count } = form.elements;
  let most = PAGE;

  const matches = (episode) =>
    [task, level, outcome].every((field) => !field.value || episode.dataset[field.name] === field.value) &&
    (!rule.value || episode.dataset.rule.split("\n").includes(rule.value)) &&
    (!text.value || episode.textContent.toLowerCase().includes(text.value.trim().toLowerCase()));

  const show = (limit) => {
    most = limit;
    const found = episodes.filter(matches);
    const visible = new Set(found.slice(0, most));
    for (const episode of episodes) episode.hidden = !visible.has(episode);
    count.textContent = `${found.length} / ${episodes.length}`;
    document.getElementById("no-match").hidden = found.length > 0;
    document.getElementById("more").hidden = found.length <= most;
  };

  const filterBy = (values) => {
    for (const field of [text, task, level, outcome, rule]) field.value = values[field.name] ?? "";
    show(PAGE);
  };

  const reveal = (hash) => {
    const episode = document.getElementById(hash.slice(1));
    if (!episodes.includes(episode)) return;
    filterBy({ text: episode.querySelector("summary > code").textContent });
    episode.hidden = false;
    episode.open = true;
    episode.scrollIntoView();
  };

  form.addEventListener("input", () => show(PAGE));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", () => filterBy({}));
  document.getElementById("more").addEventListener("click", () => show(most + 5 * PAGE));
  for (const cell of document.querySelectorAll(".heat button")) {
    cell.addEventListener("click", () => {
      filterBy({ task: cell.closest("tr").cells[0].textContent, level: cell.value });
      form.scrollIntoView();
    });
  }
  for (const link of document.querySelectorAll(".groups a")) link.addEventListener("click", () => reveal(link.hash));
  show(PAGE);
  reveal(location.hash);
}
