/* Shortens a command line to the words that tell one process from its siblings. */
#pragma once

#include <stdint.h>

/*
 * Keeps, as far as they fit and in this order: the program without its folder, the first source file or script, the
 * other operands, and the options. A title such as "postgres: shop [local] SELECT" keeps its end. The text must be
 * escaped. The caller frees the result.
 */
char *ellipsize_command(const char *text, int32_t width, const char *ellipsis);
