/* What a group is called. */
#pragma once

#include "src/profile/aggregate/aggregate.h"

/* One of the fields of its keys. Text is borrowed, from the profile or from the buffer. */
union label entry_label(struct aggregate *aggregate, struct aggregate_entry *entry, enum field field,
                        struct label_buffer *buffer);
