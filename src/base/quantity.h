/*
 * Parses numbers with units, as users type them. Units take any letter case, and white space may surround them. Each
 * function fails for a value that does not fit 64 bits.
 */
#pragma once

#include "src/base/util.h"

/* Parses seconds, or a time in ns, us, ms, s, m, h or d. Several may follow each other, as in 1m30s. */
MUST_CHECK bool quantity_parse_time(const char *text, uint64_t *ns);

/* Parses a whole number, with an optional k, M or G (powers of 1000). A lower-case m is ambiguous, and refused. */
MUST_CHECK bool quantity_parse_count(const char *text, uint64_t *count);

/* Parses a count that Hz may follow. */
MUST_CHECK bool quantity_parse_rate(const char *text, uint64_t *hertz);

/* Parses bytes, with an optional K, M, G or T (powers of 1024) and B or iB. A part of a byte is rounded. */
MUST_CHECK bool quantity_parse_size(const char *text, uint64_t *bytes);

/* Returns a sentence, with ". " before it, on why a count or a rate was refused. It is empty if there is none. */
const char *quantity_explain_count(const char *text);
