/*
 * The collector is the one thread that owns the profile. It takes requests from the mailbox, lets the source do its
 * work, and answers each query as soon as the names that it needs have been read.
 */
#pragma once

#include "src/profile/loaded_profile.h"
#include "src/source/mailbox.h"
#include "src/source/source.h"

struct collector;

/* Starts the source too. That and the baseline, which may be NULL, are the collector's alone until it is destroyed. */
struct collector *collector_start(struct source *source, struct loaded_profile *baseline, struct mailbox *mailbox,
                                  const struct query *first, struct error *error);

void collector_destroy(struct collector *collector);
