/* What a group is called. */
#pragma once

#include "src/profile/groups.h"

/* One of the fields of its keys. Text is borrowed, from the profile or from the buffer. */
union label group_label(struct groups *groups, struct group *group, enum field field, struct label_buffer *buffer);
