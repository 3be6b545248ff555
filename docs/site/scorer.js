// A reader who searches wants the study's pages before the library's reference.
Scorer.score = ([page, , , , score]) =>
  score + (page.startsWith("api/") ? -100 : page.startsWith("reports/") ? 10 : 0);
