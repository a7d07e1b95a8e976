const searchInput = document.getElementById("search");
const labelSelect = document.getElementById("label");
const diffs = [...document.querySelectorAll(".diff")].map((element) => ({
  element,
  text: element.textContent.toLowerCase().replace(/\s+/g, " "),
}));

function filterDiffs() {
  const words = searchInput.value.toLowerCase().split(/\s+/);
  for (const { element, text } of diffs) {
    const hasLabel = !labelSelect.value || element.dataset.label === labelSelect.value;
    element.hidden = !(hasLabel && words.every((word) => text.includes(word)));
  }
  const matchCount = diffs.filter(({ element }) => !element.hidden).length;
  document.getElementById("match-count").textContent = `${matchCount} of ${diffs.length}`;
}

searchInput.addEventListener("input", filterDiffs);
labelSelect.addEventListener("change", filterDiffs);
filterDiffs();
