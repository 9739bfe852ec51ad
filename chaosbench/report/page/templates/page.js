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
  const fields = [text, task, level, outcome, rule];
  const cells = [...document.querySelectorAll(".heat button")];
  const taskOf = (cell) => cell.closest("tr").cells[0].textContent;
  let most = PAGE;

  const matches = (episode) =>
    [task, level, outcome].every((field) => !field.value || episode.dataset[field.name] === field.value) &&
    (!rule.value || episode.dataset.rule.split("\n").includes(rule.value)) &&
    (!text.value || episode.textContent.toLowerCase().includes(text.value.trim().toLowerCase()));

  // How many there are in the run is known for no filter and for one cell. Other filters count this page's.
  const countText = (found) => {
    const cell = cells.find((cell) => taskOf(cell) === task.value && cell.value === level.value);
    const isNarrower = text.value || outcome.value || rule.value || (!cell && (task.value || level.value));
    const [words, whole] = isNarrower
      ? [count.dataset.part, episodes.length]
      : [count.dataset.whole, (cell ?? count).dataset.bad];
    return words.replace("{0}", found).replace("{1}", whole);
  };

  const show = (limit) => {
    most = limit;
    const found = episodes.filter(matches);
    const visible = new Set(found.slice(0, most));
    for (const episode of episodes) episode.hidden = !visible.has(episode);
    count.textContent = countText(found.length);
    document.getElementById("no-match").hidden = found.length > 0;
    document.getElementById("more").hidden = found.length <= most;
    // Kept with this entry of the history, so that Back returns to the same list.
    history.replaceState({ ...Object.fromEntries(fields.map((field) => [field.name, field.value])), most }, "");
    return found;
  };

  const filterBy = (values) => {
    for (const field of fields) field.value = values[field.name] ?? "";
    return show(values.most ?? PAGE);
  };

  const focusOn = (episode) => episode?.querySelector("summary").focus({ preventScroll: true });

  const restore = () => {
    const linked = document.getElementById(location.hash.slice(1));
    if (history.state) filterBy(history.state);
    else if (!episodes.includes(linked)) show(most);
    else {
      filterBy({ text: linked.querySelector("summary > code").textContent });
      linked.hidden = false;
      linked.open = true;
      linked.scrollIntoView();
      focusOn(linked);
    }
  };

  form.addEventListener("input", () => show(PAGE));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", () => filterBy({}));
  document.getElementById("more").addEventListener("click", () => {
    const shown = most;
    focusOn(show(most + 5 * PAGE)[shown]);
  });
  for (const cell of cells) {
    cell.addEventListener("click", () => {
      history.pushState(null, "", "#episodes");
      const [first] = filterBy({ task: taskOf(cell), level: cell.value });
      form.scrollIntoView();
      focusOn(first);
    });
  }
  for (const link of document.querySelectorAll('a[href^="#episode-"]')) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      history.pushState(null, "", link.hash);
      restore();
    });
  }
  addEventListener("popstate", restore);
  restore();
}
