/* Says what to type for an option of perf, top, strace or py-spy that ptop does not have. */
#pragma once

/* Returns a sentence, or NULL. `word` is the option as it was typed, with or without "=VALUE". */
const char *foreign_options_advise(const char *word);
