// A name from the library leads to its entry, and a term to its definition. Any other search wants
// the study's pages first.
function isAskedFor(fullName) {
  const typed = new URLSearchParams(location.search).get("q") ?? "";
  const query = typed.trim().replace(/\(\)$/, "");
  // Capitals tell the class Perception from the word. With a dot or an underscore, it is no word.
  if (/[._]/.test(query)) return `.${fullName}`.toLowerCase().endsWith(`.${query.toLowerCase()}`);
  return fullName.endsWith(`.${query}`);
}

Scorer.score = ([page, title, , , score, , kind]) => {
  if (kind === "object" && isAskedFor(title)) return score + 1000;
  if (page === "docs/glossary" && kind === "title") return score + 100;
  if (page.startsWith("api/")) return score - 100;
  return page.startsWith("reports/") ? score + 10 : score;
};
