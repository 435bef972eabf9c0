/* Chooses how large the rings are, and how full they get before their readers are woken. */
#pragma once

#include "events/event.h"
#include "events/probe/features.h"

/* Returns the pages of each ring, for a user who has given no -m. */
size_t ring_pages_for(const event_vector *events, const struct features *features, size_t cpu_count);

/* Returns the watermark: how many bytes a ring of `ring_pages` pages collects before its reader is woken. */
size_t ring_wake_bytes(const event_vector *events, size_t ring_pages);
