/*
 * Parsers are the helper processes that read what is in targets' files. Each runs in a sandbox (sandbox.h), takes one
 * call at a time, and sees only the files of one owner. A parser may have been taken over by a file, so all that it
 * answers is untrusted: check it with channel_require. Workers only.
 */
#pragma once

#include "src/base/clock.h"
#include "symbols/helpers/held_file.h"

/* The CPU time for one call. No table within the stated limits takes nearly as long. */
#define PARSER_CPU_LIMIT_NS (20 * SECOND)

/* Starts a call with one or two files, which may be NULL, and returns its channel. */
struct channel *parser_begin(helper_function *function, const struct held_file *first, const struct held_file *second);

/* Gives the parser this much CPU time from now on. */
void parser_allow(struct channel *channel, uint64_t cpu_ns);

/*
 * Ends the call. Returns false with errno set if its channel has failed, and the parser is then killed. Otherwise errno
 * is left as it is.
 */
bool parser_end(struct channel *channel);

/* Ends a call whose parser is still in it, and so gives back all its memory. It never waits. */
void parser_kill(struct channel *channel);

/* Returns what the parsers' sandbox lacks, as the text of a notice to free, or NULL. Any thread may call it. */
char *parser_explain_sandbox(void);
