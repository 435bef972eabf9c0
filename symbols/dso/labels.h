/* What the user is told of a DSO: the names of its code, and why some has no names or lines. It must be canonical. */
#pragma once

#include <string.h>

#include "symbols/dso/dso.h"

/* Room for a label that has to be put together. */
struct label_buffer {
	char text[320];
};

/* These are valid while the DSO's symbols and the buffer are. Code without a name gets a label in brackets. */
const char *dso_symbol_label(struct dso *dso, const struct sym_location *sym, struct label_buffer *buffer);
const char *dso_label(const struct dso *dso, const struct sym_location *sym, struct label_buffer *buffer);

/* The other functions that the linker has folded into the same code, one on each line, to free; NULL for none. */
char *dso_aliases(struct dso *dso, const struct sym_location *sym);

/* Why code of this DSO has no name, with the remedy, to free; NULL if there is nothing to say. */
char *dso_explain(const struct dso *dso);

/* How to get lines for this code, as a sentence to free. */
char *dso_lines_remedy(const struct dso *dso, const struct sym_location *sym);

/* `alias` is each line of what dso_aliases has given in turn. It changes the text. */
#define for_each_alias(alias, aliases) for (char *rest_ = (aliases), *alias; (alias = strsep(&rest_, "\n"));)
