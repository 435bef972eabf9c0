/* Finds the source line of an address, and the functions inlined there. Parsers only. */
#pragma once

#include "src/base/intern.h"
#include "symbols/dwarf/debug_file.h"

struct srcline {
	const char *file;    /* NULL if the address has no line */
	const char *inlined; /* the innermost inlined function, or NULL */
	const char *chain;   /* all inlined functions, outermost first, one a line; or NULL */
	uint32_t line;
};

struct line_reader;

/* Returns NULL if the file has no debug information that can be read. The finder must outlive the reader. */
struct line_reader *line_reader_open(int fd, const struct debug_finder *finder);

/*
 * Lets a reader also use the .gopclntab of a program, if it has one. `reader` may be NULL, and so may the result if
 * there is no such table either.
 */
struct line_reader *line_reader_add_go(struct line_reader *reader, int fd);

void line_reader_close(struct line_reader *reader);

/* The text of the result is interned in `strings`. */
struct srcline line_reader_find(struct line_reader *reader, uint64_t address, struct strings *strings);

/* Whether the reader holds copies of .dwo files. Close such a reader after use, as a program may have thousands. */
bool line_reader_has_copies(const struct line_reader *reader);
