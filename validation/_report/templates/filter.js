const form = document.getElementById("filter");
const rows = [...document.querySelectorAll("#grid tbody tr")];
function apply() {
  const words = form.elements.words.value.toLowerCase().split(/\s+/);
  const verdict = form.elements.verdict.value;
  let shown = 0;
  rows.forEach((row, index) => {
    const text = row.textContent.toLowerCase() + " " + row.dataset.family;
    const own = row.dataset.verdict;
    const fits = verdict === "all" || own === verdict || (verdict === "trouble" && own !== "pass");
    row.hidden = !(fits && words.every((word) => text.includes(word)));
    const section = document.getElementById(`case-${index + 1}`);
    if (section) section.hidden = row.hidden;
    shown += !row.hidden;
  });
  form.elements.count.value = `${shown} of ${rows.length}`;
}
form.addEventListener("input", apply);
form.addEventListener("submit", (event) => event.preventDefault());
form.hidden = false;
apply();
