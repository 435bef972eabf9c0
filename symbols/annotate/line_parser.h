/*
 * A parser that keeps one file's debug information open, and finds source lines in it. It ends when it is closed, which
 * gives back all the memory that the DWARF took. One worker at a time may use it.
 */
#pragma once

#include "symbols/dwarf/lines.h"
#include "symbols/find/debug_search.h"

struct line_parser;

/*
 * `debug` has the DWARF, and `go_program` may have a .gopclntab. Either may be NULL. Returns NULL if there are no
 * lines, and then sets errno if the parser has failed.
 */
struct line_parser *line_parser_open(struct held_file *debug, const struct held_file *go_program,
                                     const struct debug_search *search);

/* It never waits, so the collector may call it. `parser` may be NULL. */
void line_parser_close(struct line_parser *parser);

/*
 * Sets a srcline for each address, with its text interned in `strings`. Sorted addresses are quickest. Returns false
 * with errno set if the parser has failed; the srclines are then empty.
 */
bool line_parser_find(struct line_parser *parser, const uint64_t *addresses, size_t count, struct strings *strings,
                      struct srcline *srclines);

/* Whether it should be opened anew: it has died, its file has been written to, or it holds copies of .dwo files, of
 * which there may be thousands. */
bool line_parser_is_spent(const struct line_parser *parser);
