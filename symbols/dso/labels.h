/*
 * The text that the user sees for a DSO: the labels of its functions, and the explanations of missing names and lines.
 * Every DSO that is passed here must be canonical.
 */
#pragma once

#include <string.h>

#include "symbols/dso/dso.h"

/* Room for a label that has to be put together. */
struct label_buffer {
	char text[320];
};

/*
 * These return the text of the symbol column and of the DSO column. It is valid while the DSO's symbols and the buffer
 * are. Code without a name gets a label in brackets.
 */
const char *dso_symbol_label(struct dso *dso, const struct sym_location *sym, struct label_buffer *buffer);
const char *dso_label(const struct dso *dso, const struct sym_location *sym, struct label_buffer *buffer);

/* Returns the other functions that the linker has folded into the same code, one a line, to free; NULL for none. */
char *dso_aliases(struct dso *dso, const struct sym_location *sym);

/* Returns why code of this DSO has no name, with the remedy, to free; NULL if there is nothing to say. */
char *dso_explain(const struct dso *dso);

/* Returns how to get lines for this code, as a sentence to free. */
char *dso_lines_remedy(const struct dso *dso, const struct sym_location *sym);

/* Sets `alias` to each line of a text from dso_aliases in turn. It overwrites the line ends in the text. */
#define for_each_alias(alias, aliases) for (char *rest_ = (aliases), *alias; (alias = strsep(&rest_, "\n"));)
