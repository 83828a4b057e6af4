"use strict";

// `tree` is built by tree_data.py and `form` by form_data.py. Either may be null.
const { tree, form } = JSON.parse(document.getElementById("data").textContent);

function getElement(id) {
  return document.getElementById(id);
}

/** Create an element. Strings in `children` become text nodes, so the model's text is never parsed as markup. */
function createElement(tag, className, children = [], style = {}) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  Object.assign(element.style, style);
  return element;
}

function sumValues(values) {
  return values.reduce((total, value) => total + value, 0);
}

// Tree explorer. A node's children are in the DOM only while it is expanded, so a large tree costs little.

const ROOT_ID = 0;
const MAX_RENDERED_NODES = 3000; // from this count on, only the user expands further nodes, one at a time
const MAX_INITIAL_DEPTH = 12;
const MIN_EDGE_WIDTH = 2; // pixels
const EDGE_WIDTH_RANGE = 10; // pixels
const MAX_HISTOGRAM_BAR_PERCENT = 99;
const MIN_ZOOM = 0.1;
const MAX_ZOOM = 3;
const ZOOM_STEP = 1.25;
const WHEEL_ZOOM_STEP = 1.1;
const FIT_VIEWPORT_FRACTION = 0.98;
const PATH_END_MARGIN = 40; // pixels from the last node of the decision path to the right side of the viewport

const elementByNodeId = new Map(); // the box of each rendered node
let selectedNodeId = ROOT_ID;
let pathNodeIds = new Set(); // the decision path of the row in the form
let zoom = 1;

function getNodeId(nodeElement) {
  return Number(nodeElement.dataset.nodeId);
}

/** Return a node's level: 1 for the root, 2 for its children, and so on. */
function getLevel(nodeElement) {
  return Number(nodeElement.ariaLevel);
}

// A leaf has no aria-expanded attribute, so it is neither expanded nor collapsed.
function isExpanded(nodeElement) {
  return nodeElement.ariaExpanded === "true";
}

function isCollapsed(nodeElement) {
  return nodeElement.ariaExpanded === "false";
}

/** Create the box of a node, in the collapsed state. */
function createNodeElement(nodeId, level) {
  const node = tree.nodes[nodeId];
  const title = createElement("b", "", [node.title]);
  const lines = node.lines.map((line) => createElement("div", "", [line]));
  const barSegments = node.bar.map(([start, stop, color]) =>
    createElement("i", "", [], { left: `${100 * start}%`, width: `${100 * (stop - start)}%`, background: color }),
  );
  const bar = createElement("div", "bar", barSegments);

  const nodeElement = createElement("div", "node", [title, ...lines, bar], { background: node.fill });
  nodeElement.role = "treeitem";
  nodeElement.tabIndex = -1;
  nodeElement.ariaLevel = level;
  nodeElement.ariaLabel = [node.edgeLabel, node.title, ...node.lines].filter(Boolean).join(", ");
  nodeElement.dataset.nodeId = nodeId;
  if (node.children.length > 0) {
    nodeElement.ariaExpanded = "false";
    nodeElement.append(createElement("span", "toggle"));
  }
  return nodeElement;
}

function createEdgeElement(node) {
  const label = createElement("span", node.isDefault ? "default-branch" : "", [node.edgeLabel]);
  const edge = createElement("div", "edge", [label]);
  edge.style.setProperty("--edge-width", `${MIN_EDGE_WIDTH + EDGE_WIDTH_RANGE * node.fraction}px`);
  return edge;
}

/** Create the list item with a node's incoming edge and its box, and register the box in `elementByNodeId`. */
function createListItem(nodeId, level) {
  const nodeElement = createNodeElement(nodeId, level);
  elementByNodeId.set(nodeId, nodeElement);
  const children = nodeId === ROOT_ID ? [nodeElement] : [createEdgeElement(tree.nodes[nodeId]), nodeElement];
  const listItem = createElement("li", pathNodeIds.has(nodeId) ? "on-path" : "", children);
  listItem.role = "none";
  return listItem;
}

/** Render a node's children. Do nothing unless the node is rendered and collapsed. */
function expandNode(nodeId) {
  const nodeElement = elementByNodeId.get(nodeId);
  if (!nodeElement || !isCollapsed(nodeElement)) return;
  nodeElement.ariaExpanded = "true";
  const childLevel = getLevel(nodeElement) + 1;
  const listItems = tree.nodes[nodeId].children.map((childId) => createListItem(childId, childLevel));
  const childList = createElement("ul", "", listItems);
  childList.role = "group";
  nodeElement.after(childList);
}

/** Remove the descendants of an expanded node. If one of them was selected, select the node. */
function collapseNode(nodeId) {
  const nodeElement = elementByNodeId.get(nodeId);
  nodeElement.ariaExpanded = "false";
  const childList = nodeElement.nextSibling;
  for (const descendant of childList.querySelectorAll(".node")) elementByNodeId.delete(getNodeId(descendant));
  childList.remove();
  if (!elementByNodeId.has(selectedNodeId)) selectNode(nodeId);
}

function toggleNode(nodeId) {
  if (isExpanded(elementByNodeId.get(nodeId))) collapseNode(nodeId);
  else expandNode(nodeId);
}

/** Expand the shallowest collapsed nodes. */
function expandLevel() {
  const collapsedElements = [...elementByNodeId.values()].filter(isCollapsed);
  const minLevel = Math.min(...collapsedElements.map(getLevel));
  for (const nodeElement of collapsedElements) {
    if (getLevel(nodeElement) === minLevel && elementByNodeId.size < MAX_RENDERED_NODES) {
      expandNode(getNodeId(nodeElement));
    }
  }
}

/** Collapse the deepest expanded nodes. */
function collapseLevel() {
  const expandedElements = [...elementByNodeId.values()].filter(isExpanded);
  const maxLevel = Math.max(...expandedElements.map(getLevel));
  for (const nodeElement of expandedElements) {
    if (getLevel(nodeElement) === maxLevel) collapseNode(getNodeId(nodeElement));
  }
}

function selectNode(nodeId) {
  const previousElement = elementByNodeId.get(selectedNodeId);
  if (previousElement) Object.assign(previousElement, { tabIndex: -1, ariaSelected: "false" });
  selectedNodeId = nodeId;
  Object.assign(elementByNodeId.get(nodeId), { tabIndex: 0, ariaSelected: "true" });
  renderDetails(nodeId);
}

/** Fill the details panel with a node's statistics, histogram and surrogate splits. */
function renderDetails(nodeId) {
  const node = tree.nodes[nodeId];
  const elements = [
    createElement("h3", "", [`Node ${nodeId}: ${node.title}`]),
    createElement("p", "", [node.tooltip]),
  ];
  if (node.histogram) {
    elements.push(createElement("h3", "", [`Rows by ${node.feature}`]));
    elements.push(createHistogramTable(node.histogram));
  }
  if (node.surrogates) {
    elements.push(createElement("h3", "", [`Surrogates for ${node.primarySplit}`]));
    elements.push(createSurrogateTable(node.surrogates));
  }
  getElement("details").replaceChildren(...elements);
}

function createTableRow(header, cells) {
  return createElement("tr", "", [createElement("th", "", [header]), ...cells]);
}

/** Create a table with a stacked bar for each [label, weight per class] in `bins`. */
function createHistogramTable(bins) {
  const binTotals = bins.map(([, weights]) => sumValues(weights));
  const maxTotal = Math.max(...binTotals);
  const rows = bins.map(([label, weights], binIndex) => {
    const segments = weights.map((weight, classIndex) => {
      const width = `${(MAX_HISTOGRAM_BAR_PERCENT * weight) / maxTotal}%`;
      return createElement("i", "", [], { width, background: tree.histogramColors[classIndex] });
    });
    const totalCell = createElement("td", "", [binTotals[binIndex].toLocaleString("en")]);
    return createTableRow(label, [totalCell, createElement("td", "bar-cell", segments)]);
  });
  return createElement("table", "", rows);
}

function createSurrogateTable(surrogates) {
  const rows = surrogates.map(([condition, agreement]) =>
    createTableRow(condition, [createElement("td", "", [`agrees ${agreement}`])]),
  );
  return createElement("table", "", rows);
}

function setZoom(requestedZoom) {
  zoom = Math.min(Math.max(requestedZoom, MIN_ZOOM), MAX_ZOOM);
  getElement("tree").style.zoom = zoom;
}

function zoomIn() {
  setZoom(zoom * ZOOM_STEP);
}

function zoomOut() {
  setZoom(zoom / ZOOM_STEP);
}

/** Zoom so that all rendered nodes are in the viewport, but not above 100%. */
function zoomToFit() {
  const viewport = getElement("viewport");
  const { width, height } = getElement("tree").getBoundingClientRect();
  const scale = Math.min(viewport.clientWidth / width, viewport.clientHeight / height);
  setZoom(Math.min(FIT_VIEWPORT_FRACTION * zoom * scale, 1));
}

function handleTreeKeyDown(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const currentElement = elementByNodeId.get(selectedNodeId);
  const nodeElements = [...getElement("tree").querySelectorAll(".node")]; // in preorder
  const currentIndex = nodeElements.indexOf(currentElement);

  let nextElement = null; // the selection stays if there is none
  switch (event.key) {
    case "ArrowDown":
      nextElement = nodeElements[currentIndex + 1];
      break;
    case "ArrowUp":
      nextElement = nodeElements[currentIndex - 1];
      break;
    case "ArrowRight":
      if (isExpanded(currentElement)) nextElement = nodeElements[currentIndex + 1];
      else expandNode(selectedNodeId);
      break;
    case "ArrowLeft":
      if (isExpanded(currentElement)) collapseNode(selectedNodeId);
      else nextElement = currentElement.closest("ul").previousElementSibling; // the parent node
      break;
    case "Home":
      nextElement = nodeElements[0];
      break;
    case "End":
      nextElement = nodeElements.at(-1);
      break;
    case "Enter":
    case " ":
      toggleNode(selectedNodeId);
      break;
    case "+":
      zoomIn();
      break;
    case "-":
      zoomOut();
      break;
    default:
      return;
  }
  event.preventDefault();
  nextElement ??= currentElement;
  selectNode(getNodeId(nextElement));
  nextElement.focus();
}

function handleTreeClick(event) {
  const nodeElement = event.target.closest(".node");
  if (!nodeElement) return;
  selectNode(getNodeId(nodeElement));
  if (event.target.className === "toggle") toggleNode(selectedNodeId);
}

function handleViewportPointerMove(event) {
  const isMouseDrag = event.buttons === 1 && event.pointerType === "mouse";
  if (isMouseDrag) getElement("viewport").scrollBy(-event.movementX, -event.movementY);
}

function handleViewportWheel(event) {
  if (!event.ctrlKey) return;
  event.preventDefault();
  const factor = event.deltaY < 0 ? WHEEL_ZOOM_STEP : 1 / WHEEL_ZOOM_STEP;
  setZoom(zoom * factor);
}

function isTreeWithinViewport() {
  const treeElement = getElement("tree");
  const viewport = getElement("viewport");
  return treeElement.offsetWidth <= viewport.clientWidth && treeElement.offsetHeight <= viewport.clientHeight;
}

/** Expand as many levels as fit in the viewport. The first expanded level stays even if it overflows. */
function expandInitialLevels() {
  let depth = 0;
  while (depth < MAX_INITIAL_DEPTH && isTreeWithinViewport()) {
    expandLevel();
    depth++;
  }
  if (depth > 1 && !isTreeWithinViewport()) collapseLevel();
}

function initializeExplorer() {
  for (const [color, text] of tree.legend) {
    const swatch = createElement("i", "", [], { background: color });
    getElement("legend").append(createElement("span", "", [swatch, text]));
  }

  const treeElement = getElement("tree");
  const viewport = getElement("viewport");
  treeElement.append(createListItem(ROOT_ID, 1));
  expandInitialLevels();
  selectNode(ROOT_ID);
  viewport.scrollTop = (viewport.scrollHeight - viewport.clientHeight) / 2;

  treeElement.onkeydown = handleTreeKeyDown;
  treeElement.onclick = handleTreeClick;
  viewport.onpointermove = handleViewportPointerMove;
  viewport.onwheel = handleViewportWheel;
  getElement("zoom-in").onclick = zoomIn;
  getElement("zoom-out").onclick = zoomOut;
  getElement("zoom-to-fit").onclick = zoomToFit;
  getElement("expand-level").onclick = expandLevel;
  getElement("collapse-level").onclick = collapseLevel;
}

/** Expand and highlight the nodes in `visitedIndices`, and scroll to the last one that is rendered. */
function highlightDecisionPath(visitedIndices) {
  // The first instructions are the nodes of the first tree, so their indices are node ids. Parents have lower ids.
  const nodeIds = [...visitedIndices].filter((index) => index in tree.nodes);
  nodeIds.sort((first, second) => first - second);
  pathNodeIds = new Set(nodeIds);
  for (const nodeId of nodeIds) {
    if (elementByNodeId.size < MAX_RENDERED_NODES) expandNode(nodeId);
  }
  for (const [nodeId, nodeElement] of elementByNodeId) {
    nodeElement.parentElement.classList.toggle("on-path", pathNodeIds.has(nodeId));
  }

  const lastNodeId = nodeIds.findLast((nodeId) => elementByNodeId.has(nodeId));
  const nodeRect = elementByNodeId.get(lastNodeId).getBoundingClientRect();
  const viewport = getElement("viewport");
  const viewportRect = viewport.getBoundingClientRect();
  const offsetX = nodeRect.right - viewportRect.right + PATH_END_MARGIN;
  const offsetY = (nodeRect.top + nodeRect.bottom - viewportRect.top - viewportRect.bottom) / 2;
  viewport.scrollBy(offsetX, offsetY);
}

// Prediction form. It interprets the same instructions as the Python export.

const INPUT_TYPE_BY_KIND = { number: "number", date: "date", datetime: "datetime-local", time: "time" };
const MILLISECONDS_PER_SECOND = 1000;
const MICROSECONDS_PER_MILLISECOND = 1000;
const PREDICTION_DIGITS = 12;
const MAX_LISTED_CLASSES = 6;

/**
 * Evaluate every tree or rule list on `values`, which has one number per field, or NaN for a missing value.
 * Return the raw predictions, and the indices of the instructions that ran.
 */
function runInstructions(values) {
  const rawPredictions = [...form.baselinePrediction];
  const visitedIndices = new Set();
  const stack = form.entryPoints.map((index) => [index, 1]).reverse(); // [instruction index, weight of the row]
  while (stack.length > 0) {
    const [index, weight] = stack.pop();
    const [opcode, ...operands] = form.instructions[index];
    visitedIndices.add(index);
    if (opcode === "leaf") {
      const [firstOutput, leafValues] = operands;
      leafValues.forEach((leafValue, offset) => {
        rawPredictions[firstOutput + offset] += weight * leafValue;
      });
    } else if (opcode === "both") {
      const [firstTarget, firstFraction, secondTarget, secondFraction] = operands;
      stack.push([secondTarget, weight * secondFraction]);
      stack.push([firstTarget, weight * firstFraction]);
    } else if (opcode === "in") {
      stack.push([evaluateMatch(operands, values), weight]);
    } else {
      stack.push([evaluateComparison(operands, values), weight]);
    }
  }
  return { rawPredictions, visitedIndices };
}

/** Return the index of the instruction that follows a categorical split. */
function evaluateMatch([fieldIndex, targetByCode, defaultTarget, missingTarget], values) {
  const code = values[fieldIndex];
  if (Number.isNaN(code)) return missingTarget;
  return targetByCode[code] ?? defaultTarget;
}

/** Return the index of the instruction that follows a threshold split. A null threshold stands for infinity. */
function evaluateComparison([fieldIndex, threshold, leftTarget, rightTarget, missingTarget], values) {
  const value = values[fieldIndex];
  if (Number.isNaN(value)) return missingTarget;
  return value <= (threshold ?? Infinity) ? leftTarget : rightTarget;
}

/** Return the class probabilities, or an array with the one predicted value of a regression model. */
function applyInverseLink(rawPredictions) {
  if (form.link === "identity") return rawPredictions;
  if (form.link === "mean") return rawPredictions.map((sum) => sum / form.entryPoints.length);
  if (form.link === "log") {
    const exponent = Math.min(Math.max(rawPredictions[0], -form.maxExponent), form.maxExponent);
    return [Math.exp(exponent)];
  }
  const logits = form.link === "logit" ? [0, ...rawPredictions] : rawPredictions;
  const maxLogit = Math.max(...logits);
  const exponentials = logits.map((logit) => Math.exp(logit - maxLogit));
  const total = sumValues(exponentials);
  return exponentials.map((exponential) => exponential / total);
}

/** Return the first class whose probability, or negative expected cost, is within the tie tolerance of the best. */
function selectClass(probabilities) {
  let scores = probabilities;
  if (form.negativeCosts) {
    scores = form.negativeCosts.map((costRow) =>
      sumValues(costRow.map((negativeCost, classIndex) => negativeCost * probabilities[classIndex])),
    );
  }
  const minTiedScore = Math.max(...scores) - form.tieTolerance;
  return form.classes[scores.findIndex((score) => score >= minTiedScore)];
}

/** Return the most probable classes with their percentages, or "" for a regression model. */
function formatProbabilities(probabilities) {
  return form.classes
    .map((name, classIndex) => ({ name, probability: probabilities[classIndex] }))
    .filter(({ probability }) => probability)
    .sort((first, second) => second.probability - first.probability)
    .slice(0, MAX_LISTED_CLASSES)
    .map(({ name, probability }) => `${name} ${(100 * probability).toFixed(1)}%`)
    .join(", ");
}

/** Return the value of an input as the model encodes it: a number, a category code, microseconds, or NaN if empty. */
function readInputValue(input, field) {
  if (input.value === "") return field.missingCode ?? NaN;
  if (field.kind === "time") return input.valueAsNumber / MILLISECONDS_PER_SECOND;
  if (field.kind.startsWith("date")) return input.valueAsNumber * MICROSECONDS_PER_MILLISECOND;
  const value = Number(input.value);
  for (const [alias, replacement] of field.aliases) {
    if (alias === value) return replacement;
  }
  return value;
}

/** Display the prediction for the row in the form, and return the indices of the instructions that ran. */
function updatePrediction() {
  const inputs = [...getElement("prediction-form").querySelectorAll("input, select")];
  const values = inputs.map((input, fieldIndex) => readInputValue(input, form.fields[fieldIndex]));
  const { rawPredictions, visitedIndices } = runInstructions(values);
  const outputs = applyInverseLink(rawPredictions);

  // A regression model has no classes, so `selectClass` returns undefined.
  getElement("prediction").value = selectClass(outputs) ?? Number(outputs[0].toPrecision(PREDICTION_DIGITS));
  const probabilityText = formatProbabilities(outputs);
  const hint = "An empty field counts as missing.";
  getElement("probabilities").textContent = probabilityText ? `(${probabilityText}) ${hint}` : hint;
  return visitedIndices;
}

function createInput(field) {
  const type = INPUT_TYPE_BY_KIND[field.kind];
  if (type) return Object.assign(createElement("input"), { type, step: "any" });
  const options = field.categories.map((category, code) => new Option(category, code));
  return createElement("select", "", [new Option("", ""), ...options]);
}

function initializeForm() {
  const formElement = getElement("prediction-form");
  for (const field of form.fields) {
    formElement.append(createElement("label", "", [field.label, createInput(field)]));
  }
  formElement.oninput = () => {
    const visitedIndices = updatePrediction();
    if (tree) highlightDecisionPath(visitedIndices);
  };
  formElement.onsubmit = (event) => event.preventDefault();
  updatePrediction();
}

if (tree) initializeExplorer();
if (form) initializeForm();
