/* Parses the command line with argp, and applies it to the options on top of the configuration file. */
#pragma once

#include "src/cli/options.h"

/*
 * Fills options that options_init has prepared. They then point into `argv`. If argp rejects an option, it prints the
 * message itself, and the error's message is empty or only advice.
 */
MUST_CHECK bool command_line_parse(struct options *options, int argc, char **argv, struct error *error);

void command_line_write_help(FILE *out);
