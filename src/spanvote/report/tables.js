
// A click on a column's heading sorts its table.
for (const heading of document.querySelectorAll(".sortable thead th")) {
  const button = element("button", "sort", ...heading.childNodes);
  heading.append(button);
  button.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const isNumber = heading.matches(".share, .count");
    const before = heading.getAttribute("aria-sort");
    const descends = before ? before === "ascending" : isNumber;
    const text = (row) => row.cells[heading.cellIndex].textContent;
    const number = (row) => parseFloat(text(row).replaceAll(",", ""));
    const lacks = (row) => Number(isNumber && Number.isNaN(number(row)));
    const order = (a, b) => (isNumber ? number(a) - number(b) : text(a).localeCompare(text(b)));
    body.append(...[...body.rows].sort((a, b) => lacks(a) - lacks(b) || order(a, b) * (descends ? -1 : 1)));
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descends ? "descending" : "ascending");
  });
}
