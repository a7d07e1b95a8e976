// A prediction in plain words. The user's text enters the document only as text nodes.

const getElement = (id) => document.getElementById(id);
const formatPercent = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 }).format;

export function renderPrediction(prediction, title) {
  const passages = prediction.spans;
  renderDecision(prediction, passages);
  renderMetrics(prediction, passages);
  renderDocument(prediction.text, passages);
  getElement("document-title").textContent = title;
}

function renderDecision({ flagged, reason, machine_fraction: fraction }, passages) {
  const [decision, explanation] =
    flagged === null
      ? ["No decision", `The detector cannot decide: ${reason}.`]
      : flagged
        ? ["Flagged: likely contains machine text", "The score is above the detector's threshold."]
        : ["Not flagged", "The score is not above the threshold. That does not prove that a person wrote it."];
  getElement("summary").dataset.flagged = flagged;
  getElement("decision").textContent = decision;
  getElement("explanation").textContent = explanation;
  getElement("caveat").hidden = !flagged;
  getElement("legend").textContent = describeHighlights(flagged, fraction, passages);
}

function describeHighlights(flagged, fraction, passages) {
  if (passages.length && flagged) return "Numbered, underlined passages are likely machine text.";
  if (passages.length) return "Numbered, underlined passages resemble machine text, at an unknown error rate.";
  if (fraction === null && flagged !== null) return "This detector scores whole texts, and does not locate passages.";
  return "No passage is highlighted.";
}

function renderMetrics({ flag_score: score, threshold, fpr, machine_fraction: fraction }, passages) {
  const setMetric = (name, isDefined, formatTexts) => {
    getElement(`${name}-item`).hidden = !isDefined;
    if (isDefined) [getElement(name).textContent, getElement(`${name}-note`).textContent] = formatTexts();
  };
  setMetric("score", score !== null, () => {
    // Scores cluster near 0 and 1, so digits are added until the score differs from the threshold.
    const digits = [2, 3, 4, 5].find((count) => score.toFixed(count) !== threshold.toFixed(count)) ?? 6;
    return [score.toFixed(digits), `The threshold is ${threshold.toFixed(digits)}.`];
  });
  setMetric("fraction", passages.length > 0, () => [
    formatPercent(fraction),
    `of the text, in ${passages.length} ${passages.length === 1 ? "passage" : "passages"}.`,
  ]);
  setMetric("rate", score !== null, () => {
    if (fpr === null) return ["Unknown", "The threshold was set manually."];
    const total = [100, 1000, 10_000, 100_000].find((n) => Number.isInteger(+(fpr * n).toFixed(6))) ?? 1e6;
    const odds = `${Math.round(fpr * total)} in ${total.toLocaleString("en")}`;
    return [formatPercent(fpr), `Set to flag at most ${odds} human texts by mistake.`];
  });
}

function renderDocument(text, passages) {
  // Offsets count code points, whereas a JavaScript string is indexed by UTF-16 code units.
  const codePoints = Array.from(text);
  const sliceText = (start, end) => codePoints.slice(start, end).join("");
  const nodes = [];
  const items = [];
  let offset = 0;
  for (const [index, { start, end, score }] of passages.entries()) {
    const number = index + 1;
    const mark = createElement("mark", { id: `passage-${number}`, textContent: sliceText(start, end) });
    mark.dataset.number = number;
    nodes.push(sliceText(offset, start), mark);
    const link = createElement("a", { href: `#${mark.id}`, textContent: `Passage ${number}: score ${score.toFixed(2)}` });
    items.push(createElement("li", {}, link));
    offset = end;
  }
  getElement("document").replaceChildren(...nodes, sliceText(offset));
  getElement("passages").replaceChildren(...items);
}

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}
