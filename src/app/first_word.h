/*
 * Without "--", the first word that is not an option starts the command. This module recognizes a word that was meant
 * as something else, such as a pid, a profile or a subcommand of perf, and says what to type.
 */
#pragma once

#include "src/cli/options.h"

/* `argv` is the one that the options were parsed from. */
MUST_CHECK bool first_word_check(const struct options *options, char *const *argv, struct error *error);
