// Opens a statement at one of its lines.

/** How many lines are drawn on each side of that one. A generated statement can have a hundred thousand. */
const CONTEXT_LINES = 1000;

/** A button that opens `place`, or only its name if the page does not have its statement. */
function placeLink(place, step) {
  if (!place.statement) return titled(place.file, element("span", "site", place.label));
  return titled(
    `Show the SQL of ${place.file}`,
    button("site link", () => openSql(place, step), place.label),
  );
}

function openSql({ file, line, statement }, step) {
  const lines = statement.text.split(/\r\n?|\n/);
  const at = line - statement.firstLine;
  const [start, end] = [Math.max(0, at - CONTEXT_LINES), Math.min(lines.length, at + CONTEXT_LINES + 1)];
  const drawLine = (text, index) => {
    const drawn = element("div", start + index === at ? "line here" : "line", element("code", "", text));
    drawn.dataset.number = statement.firstLine + start + index;
    return drawn;
  };
  const leftOut = (count) => count > 0 && element("p", "note", counted(count, "more line"));
  const drawn = [leftOut(start), ...lines.slice(start, end).map(drawLine), leftOut(lines.length - end)];
  byId("sql-lines").replaceChildren(...drawn.filter(Boolean));
  byId("sql-title").textContent = `${file}:${line}`;
  byId("sql-step").textContent = step && !step.routine ? step.sql : "";
  // The body of a routine in quotes is one string, so a mask takes all its lines.
  byId("sql-masked").hidden = lines[at].trim() !== "";
  byId("sql").showModal();
  byId("sql-lines").focus();
  byId("sql-lines").querySelector(".here").scrollIntoView({ block: "center" });
}

function setUpSql() {
  const dialog = byId("sql");
  byId("sql-close").addEventListener("click", () => dialog.close());
  // Only a click on the backdrop has the dialog itself as its target. The second of a double click opened it.
  dialog.addEventListener("click", ({ target, detail }) => target === dialog && detail === 1 && dialog.close());
  dialog.addEventListener("keydown", (event) => event.stopPropagation());
}
