/*
 * The one table of options. The command line parser, --help, the configuration file and the test of the manual page all
 * read it. Each option is one row and one function.
 */
#pragma once

#include <argp.h>

#include "src/cli/options.h"

struct option_spec {
	struct argp_option argp; /* `key` is the short option or 0; a row without a name is a heading in --help */
	const char *alias;       /* a second long name, or NULL */

	/* Checks the value and stores it. The value is trimmed, and empty for an option that takes none. */
	bool (*apply)(struct options *options, const char *value, struct error *error);
	enum setting setting;
};

extern const struct option_spec option_specs[];
extern const size_t option_spec_count;
